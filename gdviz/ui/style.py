"""The look of the window's own widgets, and their icons."""

import html

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from gdviz.core import RESOURCES
from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.styling import racer_color

DIMMED = "#7f8896"
"""Text that is out of use, in either theme."""

_SHEET = """
QMainWindow::separator {{ background: {line}; width: 1px; height: 1px; }}
QDockWidget {{ font-weight: 600; titlebar-close-icon: url("{icons}/dock-close.svg");
    titlebar-normal-icon: url("{icons}/dock-float.svg"); }}
QDockWidget::close-button, QDockWidget::float-button {{ border: none; background: transparent; padding: 0;
    icon-size: 16px; }}
QDockWidget::title {{ padding: 6px 10px 3px; background: {panel}; }}
QScrollArea, QStatusBar::item {{ border: none; }}
QSplitter::handle {{ background: {line}; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="error"] {{ color: {bad}; }}
QLabel[role="warning"] {{ color: {warn}; }}
QLabel[role="strong"] {{ font-weight: 600; }}
QLineEdit, QPlainTextEdit, QListWidget, QTableView, QTextBrowser {{
    border: 1px solid {line}; border-radius: 5px; background: {paper}; }}
QLineEdit {{ padding: 2px 4px; }}
QLineEdit:focus, QPlainTextEdit:focus, QListWidget:focus, QTableView:focus {{ border-color: {accent}; }}
QLineEdit[bad="true"], QPlainTextEdit[bad="true"] {{ border-color: {bad}; }}
QSpinBox {{ border: 1px solid {line}; border-radius: 5px; padding: 2px 4px; background: {paper}; }}
QSpinBox:hover, QSpinBox:focus {{ border-color: {accent}; }}
QSpinBox::up-button, QSpinBox::down-button {{ border: none; width: 18px; }}
QSpinBox::up-arrow {{ image: url("{icons}/raise.svg"); width: 9px; height: 9px; }}
QSpinBox::down-arrow {{ image: url("{icons}/drop.svg"); width: 9px; height: 9px; }}
QAbstractItemView {{ outline: none; }}
QListWidget::item:selected, QTableView::item:selected {{ background: {tint}; color: {ink}; }}
QHeaderView::section {{ background: {paper}; color: {muted}; border: none;
    border-bottom: 1px solid {line}; padding: 2px 3px; }}
QComboBox {{ border: 1px solid {line}; border-radius: 5px; padding: 3px 6px; background: {paper}; combobox-popup: 0; }}
QComboBox:hover, QComboBox:focus {{ border-color: {accent}; }}
QComboBox::drop-down {{ border: none; width: 18px; }}
QComboBox::down-arrow {{ image: url("{icons}/drop.svg"); width: 11px; height: 11px; }}
QComboBox QAbstractItemView {{ background: {paper}; selection-background-color: {tint}; selection-color: {ink}; }}
QCheckBox::indicator, QListWidget::indicator {{ width: 12px; height: 12px; border: 1px solid {muted};
    border-radius: 3px; background: {paper}; }}
QCheckBox::indicator:checked, QListWidget::indicator:checked {{ image: url("{icons}/ticked.svg");
    background: #2f74e0; border-color: #2f74e0; }}
QCheckBox:focus {{ color: {accent}; }}
QPushButton {{ border: 1px solid {line}; border-radius: 5px; padding: 4px 11px; background: {paper}; }}
QPushButton:hover, QPushButton:focus, QToolButton:focus {{ border-color: {accent}; }}
QPushButton:checked, QPushButton:pressed, QToolButton:checked {{ background: {tint}; }}
QPushButton:disabled {{ color: {dimmed}; background: {panel}; }}
QPushButton[role="primary"] {{ background: {accent}; color: {paper}; border-color: {accent}; font-weight: 600; }}
QPushButton[role="primary"]:focus, QPushButton[role="primary"]:hover {{ border-color: {ink}; }}
QPushButton[role="primary"]:disabled {{ background: {line}; border-color: {line}; color: {muted}; }}
QPushButton[role="chip"] {{ padding: 1px 7px; border-radius: 8px; }}
QPushButton[role="chip"]:checked {{ background: {accent}; color: {paper}; border-color: {accent}; }}
QPushButton[role="chip"]:checked:focus {{ border-color: {ink}; }}
QPushButton[role="chip"]:disabled {{ color: {dimmed}; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 2px; }}
QToolButton:hover {{ background: {tint}; }}
QToolButton::menu-indicator {{ image: none; }}
QToolButton[role="fold"] {{ color: {muted}; background: transparent; padding: 1px 0; }}
QTabBar::tab {{ padding: 5px 9px; color: {muted}; border: none;
    border-bottom: 2px solid transparent; background: {panel}; }}
QTabBar::tab:selected {{ color: {ink}; border-bottom-color: {accent}; }}
QTabBar {{ qproperty-drawBase: 0; }}
QSlider {{ min-height: 18px; }}
QSlider::groove:horizontal {{ height: 4px; border-radius: 2px; background: {line}; }}
QSlider::sub-page:horizontal {{ border-radius: 2px; background: {accent}; }}
QSlider::handle:horizontal {{ width: 10px; margin: -5px 0; border: 2px solid {accent};
    border-radius: 7px; background: {paper}; }}
QSlider::handle:horizontal:focus {{ background: {accent}; }}
QScrollBar:vertical {{ width: 9px; background: transparent; }}
QScrollBar:horizontal {{ height: 9px; background: transparent; }}
QScrollBar::handle {{ background: {line}; border-radius: 4px; min-height: 24px; min-width: 24px; }}
QScrollBar::handle:vertical {{ min-width: 0; }}
QScrollBar::handle:horizontal {{ min-height: 0; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QProgressBar {{ border: none; border-radius: 3px; background: {line}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
QFrame[role="card"] {{ background: {paper}; border: 1px solid {line}; border-radius: 6px; }}
QFrame[role="evidence"] {{ border: 2px solid {accent}; border-radius: 6px; background: transparent; }}
QLabel[role="code"] {{ color: {muted}; background: {panel}; padding: 0 4px; }}
QLabel[role="culprit"] {{ background: {tint}; padding: 1px 4px; font-weight: 600; }}
QPlainTextEdit[role="output"] {{ border: none; border-radius: 0; padding-left: 6px; }}
QFrame[role="lesson"] {{ background: {tint}; }}
QFrame[role="goal"] {{ background: {panel}; border-bottom: 1px solid {line}; }}
QLabel[role="badge"] {{ font-weight: 600; padding: 4px 0; color: {muted}; border: 2px solid {line};
    border-radius: 6px; }}
QLabel[state="missed"] {{ color: {warn}; border-color: {warn}; }}
QLabel[state="met"] {{ color: {paper}; background: {good}; border-color: {good}; }}
QLineEdit:disabled, QPlainTextEdit:disabled, QComboBox:disabled {{ background: {panel}; color: {muted};
    border: 1px dashed {line}; }}
QComboBox::down-arrow:disabled {{ image: none; }}
QSlider::sub-page:horizontal:disabled {{ background: {line}; }}
QSlider::handle:horizontal:disabled {{ border-color: {line}; background: {panel}; }}
QCheckBox::indicator:checked:disabled {{ background: {dimmed}; border-color: {dimmed}; }}
QFrame[role="notice"] {{ background: {paper}; border: 1px solid {bad}; border-left-width: 5px; }}
QToolBar {{ border: none; border-top: 1px solid {line}; padding: 3px 8px; spacing: 4px; background: {panel}; }}
QMenu {{ background: {paper}; border: 1px solid {muted}; padding: 3px; }}
QMenu::item:selected {{ background: {tint}; color: {ink}; }}
QMenu::separator {{ height: 1px; margin: 3px 6px; background: {line}; }}
QMenu::item:disabled {{ color: {dimmed}; }}
QFileDialog QToolButton {{ background: #d8dde6; }}
QToolTip {{ color: {ink}; background: {paper}; border: 1px solid {muted}; padding: 4px; }}
"""


def apply_theme(theme: Theme) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    paper, accent = QColor(theme.paper), QColor(theme.accent)
    tint = QColor(*(round(0.87 * a + 0.13 * b) for a, b in zip(paper.getRgb()[:3], accent.getRgb(), strict=False)))  # type: ignore[index, call-overload]
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.panel), QColor(theme.panel))
    for color, roles in (
        (theme.ink, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.paper, (role.Base, role.ToolTipBase, role.HighlightedText)),
        (theme.line if theme.dark else theme.paper, (role.Button,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.panel, (role.AlternateBase,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(DIMMED))
    app.setPalette(palette)
    app.setStyleSheet(
        _SHEET.format(tint=tint.name(), dimmed=DIMMED, icons=(RESOURCES / "icons").as_posix(), **vars(theme))
    )


class _Tinted(QIconEngine):
    """An icon that takes its colour from the palette when it is drawn, so it follows the theme."""

    def __init__(self, svg: str, role: QPalette.ColorRole) -> None:
        super().__init__()
        self._svg, self._role = svg, role
        self._pixmaps: dict[tuple[int, int, str], QPixmap] = {}

    def clone(self) -> "_Tinted":
        return _Tinted(self._svg, self._role)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        if mode == QIcon.Mode.Disabled:
            group = QPalette.ColorGroup.Disabled
        else:
            group = QPalette.ColorGroup.Active
        key = size.width(), size.height(), QApplication.palette().color(group, self._role).name()
        if key not in self._pixmaps:
            self._pixmaps[key] = pixmap = QPixmap(size.expandedTo(QSize(1, 1)))
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                QSvgRenderer(self._svg.replace("currentColor", key[2]).encode()).render(painter, QRectF(pixmap.rect()))
        return self._pixmaps[key]

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        painter.drawPixmap(rect, self.pixmap(rect.size() * painter.device().devicePixelRatioF(), mode, state))


def icon(name: str, role: QPalette.ColorRole = QPalette.ColorRole.WindowText) -> QIcon:
    return QIcon(_Tinted((RESOURCES / "icons" / f"{name}.svg").read_text("utf-8"), role))


def racer_icon(color: int, theme: Theme) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        marks.ball(painter, (24, 24), color, 16, racer_color(theme, color), theme)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def as_tooltip(text: str) -> str:
    """Text that stays text, and wraps."""
    if text:
        return f"<p>{html.escape(text)}</p>"
    return ""
