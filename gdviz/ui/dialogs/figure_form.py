"""A control for each of a figure's options, and its preview."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QBrush, QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QLayout, QLineEdit, QScrollArea, QWidget

from gdviz.core.i18n import _
from gdviz.core.numbers import typed
from gdviz.experiment.figure_layout import ALL, FigureLayout
from gdviz.export.figure import PLAIN, Sheet
from gdviz.export.figures.options import FIGURE_OPTIONS, OneOf, TextByView
from gdviz.export.figures.page import with_preset
from gdviz.export.figures.sizes import size_text
from gdviz.export.request import usual_size
from gdviz.ui.fields import Choice, Form
from gdviz.ui.widgets import boxed, check, column, label

_PREVIEW = QSize(600, 460)


class Preview(QLabel):
    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter, wordWrap=True)
        self.setFixedSize(_PREVIEW)
        self.setAccessibleName(_("Preview"))
        self.caption = label("", "muted")
        self.caption.setAlignment(Qt.AlignmentFlag.AlignHCenter)

    def with_caption(self) -> QLayout:
        return column(self, self.caption, None)

    def show_sheet(self, sheet: Sheet, has_pixels: bool, notes: Sequence[str]) -> None:
        """The caption gives its true size. Hatching shows through where it is transparent."""
        ratio, page, theme = self.devicePixelRatioF(), sheet.page, sheet.scene.theme
        sheet.page = page.within((round(_PREVIEW.width() * ratio), round(_PREVIEW.height() * ratio)))
        picture = QPixmap.fromImage(sheet.image())
        if theme.is_clear:
            with QPainter(picture) as painter:
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOver)
                painter.fillRect(picture.rect(), QBrush(theme.line, Qt.BrushStyle.DiagCrossPattern))
                painter.fillRect(picture.rect(), theme.solid_paper)
        picture.setDevicePixelRatio(ratio)
        self.setPixmap(picture)
        self.caption.setText("\n".join([page.described(has_pixels), *notes]))


def scrolled(*parts: QWidget) -> QScrollArea:
    """A column that can unfold without making its dialog taller."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setMinimumWidth(320)
    area.setWidget(boxed(column(*parts, None), (0, 0, 6, 0)))
    return area


class FigureControls:
    """The options that have a text for each view share one row each, which shows that of the view in `target`."""

    def __init__(self, layout: FigureLayout, on_change: Callable[..., None]) -> None:
        self._layout, self._on_change = layout, on_change
        self.controls: dict[str, Any] = {}
        self._forms: dict[str, Form] = {}
        self._texts: dict[str, dict[str, str]] = {}
        self.target = Choice({ALL: _("All views")})
        self.target.picked.connect(self._show_texts)

    def add(self, form: Form, *names: str) -> None:
        """Labels come first, as they are wanted most."""
        for name in sorted(names, key=lambda name: not isinstance(FIGURE_OPTIONS[name], TextByView)):
            option = FIGURE_OPTIONS[name]
            if isinstance(option, TextByView) and not self._texts:
                form.add(_("Labels of"), self.target, _("The view that the labels below are for."))
            control = self._control(name, getattr(self._layout, name))
            self.controls[name] = form.add(_(option.label), control, _(option.help), bool(option.metavar))
            self._forms[name] = form

    def _control(self, name: str, value: Any) -> QWidget:
        option = FIGURE_OPTIONS[name]
        if not option.metavar:
            box = check(_(option.label), self._on_change, _(option.help))
            box.setChecked(value)
            return box
        if isinstance(option, OneOf):
            choices: dict[str | None, str] = {None: _("A screen")} if getattr(PLAIN, name) is None else {}
            choice = Choice(choices | {key: _(words) for key, words in option.choices.items()})
            choice.set_value(value)
            choice.picked.connect(self._on_change)
            return choice
        line = QLineEdit()
        if isinstance(option, TextByView):
            self._texts[name] = dict(value)
            line.setText(value.get(ALL, ""))
            line.textEdited.connect(lambda text: self._texts[name].update({self.target.value(): text}))
        elif value is not None:
            line.setText(value if isinstance(value, str) else typed(value))
        line.textEdited.connect(self._on_change)
        return line

    def _show_texts(self, *_view: object) -> None:
        for name, texts in self._texts.items():
            self.controls[name].setText(texts.get(self.target.value(), ""))

    def offer_views(self, titles: Mapping[str, str]) -> None:
        """Those that are drawn."""
        target = self.target.value()
        self.target.offer({ALL: _("All views"), **titles})
        self.target.set_value(target if target in titles else ALL)
        if self.target.value() != target:
            self._show_texts()

    def reset(self, *names: str) -> None:
        for name in names:
            if isinstance(self.controls[name], Choice):
                self.controls[name].set_value(getattr(PLAIN, name))
            else:
                self.controls[name].clear()

    def suggest(self, size: QLineEdit, kind: str, views: int) -> None:
        """Show faintly what holds while a field is empty, here and in the field for the `size`."""
        usual = with_preset(FigureLayout(preset=self.controls["preset"].value()))
        size.setPlaceholderText(size_text(usual.size or usual_size(kind, views)))
        for name, control in self.controls.items():
            if isinstance(control, QLineEdit):
                value = getattr(usual, name)
                control.setPlaceholderText(str(value) if value else _("Automatic"))
        self.controls["title"].setPlaceholderText(usual.title or _("Text, “auto” or “none”"))

    def show_row(self, name: str, on: bool) -> None:
        self._forms[name].show_row(self.controls[name], on)

    def values(self) -> dict[str, Any]:
        """Those that are not at their defaults, as they were typed."""
        values: dict[str, Any] = {}
        for name in filter(self.controls.__contains__, FIGURE_OPTIONS):
            control = self.controls[name]
            if name in self._texts:
                values[name] = {view: text for view, text in self._texts[name].items() if text.strip()}
            elif isinstance(control, QCheckBox):
                values[name] = control.isChecked()
            elif isinstance(control, Choice):
                values[name] = control.value()
            else:
                values[name] = control.text().strip() or None
        return {name: value for name, value in values.items() if value != getattr(PLAIN, name)}
