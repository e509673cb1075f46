"""SVG and PDF files of exactly a page's size, from what paints its sheet."""

import math
import re
from collections.abc import Callable

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRectF, QSize, QSizeF
from PySide6.QtGui import QFont, QFontInfo, QPageSize, QPainter, QPdfWriter, QPicture
from PySide6.QtSvg import QSvgGenerator

from gdviz.export.figures.page import Page
from gdviz.export.figures.sizes import POINTS_PER_INCH
from gdviz.views.display import CHINESE_FONTS

Paint = Callable[[QPainter], None]

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_IN_A_NAME = re.compile(r"""['"<>&\\]""")
_PAGE_BOX = re.compile(rb"^(/(?:Media|Crop|Bleed|Trim|Art)Box \[)([-\d. ]+)\]", re.MULTILINE)


def svg(page: Page, paint: Paint, font: QFont) -> bytes:
    """Its text asks for `font`, and then for whatever has the missing characters."""
    buffer, device = _buffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    device.setOutputDevice(buffer)
    device.setResolution(_dots_per_inch())
    device.setTitle("gdviz")
    device.setSize(QSize(*map(math.ceil, page.sheet)))
    device.setViewBox(QRectF(0, 0, *page.sheet))
    with QPainter(device) as painter:
        paint(painter)
    text = _NOT_XML.sub("\ufffd", buffer.data().toStdString())
    size = 'width="{:.6g}pt" height="{:.6g}pt"'.format(*page.points)
    text = re.sub('width="[^"]*mm" height="[^"]*mm"', size, text, count=1)
    # A browser drops the whole list if a name such as Source Sans 3 stands in it without quotes.
    names = dict.fromkeys([QFontInfo(font).family().partition(" [")[0], *CHINESE_FONTS.values()])
    families = "".join(f"'{_NOT_IN_A_NAME.sub('', name)}', " for name in names)
    return re.sub('font-family="[^"]*"', f'font-family="{families}sans-serif"', text).encode()


def pdf(page: Page, paint: Paint) -> bytes:
    """Qt's pages are whole points. So the sheet goes in the lower left of a larger one, which is then cut to size."""
    buffer, (width, height) = _buffer(), page.points
    device = QPdfWriter(buffer)
    device.setCreator("gdviz")
    device.setResolution(_dots_per_inch())
    whole = QSizeF(math.ceil(width), math.ceil(height))
    device.setPageSize(QPageSize(whole, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    device.setPageMargins(QMarginsF())
    dots = _dots_per_inch() / POINTS_PER_INCH
    with QPainter(device) as painter:
        painter.translate(0, (whole.height() - height) * dots)
        painter.scale(page.unit * dots, page.unit * dots)
        paint(painter)
    box = f"0 0 {width:.6g} {height:.6g}".encode()

    def cut(found: re.Match[bytes]) -> bytes:
        """The file's index counts bytes, so the length stays."""
        assert len(box) <= len(found[2])
        return found[1] + box.ljust(len(found[2])) + b"]"

    return _PAGE_BOX.sub(cut, bytes(buffer.data().data()))


def _buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    return buffer


def _dots_per_inch() -> int:
    """pyqtgraph records its axes as pictures, which Qt rescales on a device of any other resolution."""
    return QPicture().logicalDpiX()
