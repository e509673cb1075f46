"""The page's HTML. Whatever a user wrote passes through `words_html` or `escape`, and never enters a script."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Sequence
from html import escape

from gdviz.core import RESOURCES
from gdviz.core.i18n import Text, _, language, localized, sentences
from gdviz.core.markup import plain
from gdviz.experiment.experiment import Document
from gdviz.experiment.race import Race
from gdviz.export.handout import tiles
from gdviz.export.handout.animation import SINGLE_STEPS, Animation, Film
from gdviz.export.handout.drawing import SIZE
from gdviz.homework import statement
from gdviz.scene.scene import Scene
from gdviz.scene.theme import Theme
from gdviz.views.catalog import VIEWS, view_class
from gdviz.views.paint import marks
from gdviz.views.paint.legend import settings_of
from gdviz.views.paint.styling import racer_color
from gdviz.views.typeset.equations import constraints_of, loss_of
from gdviz.views.typeset.web import words_html

_COLORS = "paper", "panel", "ink", "muted", "line", "accent", "good"
_LANGUAGE_TAGS = {"zh": "zh-Hans"}
_ICONS = {
    "start": "M7 3.5v17L21 12z",
    "pause": "M5 4h5v16H5zM14 4h5v16h-5z",
    "back": "M15.5 4 17.3 5.8 11.1 12l6.2 6.2L15.5 20l-8-8z",
    "forward": "M8.5 4 6.7 5.8 12.9 12l-6.2 6.2L8.5 20l8-8z",
}


def whole(document: Document, indexes: Sequence[int], sections: Sequence[str], theme: Theme) -> str:
    """Its policy lets the browser fetch nothing, and run no script but the player."""
    about, scenes = document.about, document.scenes
    title = _title(document)
    script, style = ((RESOURCES / "handout" / name).read_text("utf-8") for name in ("player.js", "page.css"))
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    colors = "".join(f"--{name}:{getattr(theme, name)};" for name in _COLORS)
    contents = ""
    if len(indexes) > 1:
        links = [
            f'<li><a href="#scene-{at + 1}">{_words(scenes[at].title or _numbered(at))}</a></li>' for at in indexes
        ]
        contents = f"<nav><ol>{''.join(links)}</ol></nav>"
    keys = _("Click a picture to play it, or press Space. Step with ← and →.")
    touch = _("Tap a picture to play it. Step with the buttons under it.")
    unscripted = _("This preview shows still pictures. Open the file in a browser to play them.")
    footer = sentences(_("Made with gdviz."), _("The animations are recorded. To change a set-up, open it in gdviz."))
    body = "\n".join(sections)
    return f"""<!doctype html>
<html lang="{_LANGUAGE_TAGS.get(language(), language())}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="format-detection" content="telephone=no">
<title>{escape(plain(title))}</title>
<style>:root{{{colors}color-scheme:{"dark" if theme.dark else "only light"}}}
{style}</style>
</head>
<body>
<header><div class="text">
{_tag("span", _words(about.course), "label")}
<h1>{_words(title)}</h1>
{_tag("p", _words(about.summary), "summary")}
{contents}
<p class="help keys">{escape(keys)}</p>
<p class="help touch">{escape(touch)}</p>
<p class="help unscripted">{escape(unscripted)}</p>
</div></header>
<main>
{body}
</main>
<footer><div class="text">{escape(footer)}</div></footer>
<script>{script}</script>
</body>
</html>"""


def words(document: Document, index: int, race: Race) -> tuple[str, str]:
    """What goes above a scene's animation, and what goes below it."""
    scene, heading = race.experiment, ""
    if len(document.scenes) > 1:
        heading = f'<h2><span class="number">{index + 1}</span>{_words(scene.title)}</h2>'
    elif localized(scene.title) != _title(document):
        heading = _tag("h2", _words(scene.title))
    above = [heading, _tag("p", _words(scene.notes)), _tag("div", _objective(race), "objective")]
    above.append(_callout("ask goal", _("Goal"), escape(statement(scene))))
    above.append(_callout("ask", _("Question"), _words(scene.question)))
    below = ""
    if localized(scene.answer):
        below = _folded("answer", _("Show the answer"), _tag("p", _words(scene.answer)))
    return "\n".join(above), below


def section(index: int, texts: tuple[str, str], scene: Scene, animation: Animation, note: str) -> str:
    """`texts` are those of `words`. With no script, the first frame stays, and the last is offered under it."""
    above, below = texts
    films = animation.films
    views = "".join(f'<div class="view">{_image(film, film.first)}<canvas></canvas></div>' for film in films)
    ends = "".join(f'<div class="view">{_image(film, film.last)}</div>' for film in films)
    asks = bool(localized(scene.race.experiment.question))
    end = _folded("unscripted", _("The last step"), f'<div class="ends">{ends}</div>', is_open=not asks)
    data = {
        "steps": animation.steps,
        "singleSteps": SINGLE_STEPS,
        "wording": {"play": _("Play"), "pause": _("Pause"), "step": _("step {step}").format(step="#")},
        "grid": {"tile": tiles.TILE, "margin": tiles.MARGIN, "columns": tiles.COLUMNS},
        "views": [{"changes": film.changes, "atlases": list(map(_address, film.atlases))} for film in films],
    }
    return f"""<section id="scene-{index + 1}">
<div class="text">{above}</div>
<figure class="player" tabindex="-1">
{_legend(scene, films)}
<div class="views">{views}</div>
<div class="controls"><div class="text">
{_button("play", _("Play"), "start", "pause")}
{_button("back", _("One step back"), "back")}
{_button("forward", _("One step forward"), "forward")}
<input type="range" min="0" max="{len(animation.steps) - 1}" value="0" autocomplete="off" aria-label="{_("Steps")}">
<output aria-live="off"></output>
</div></div>
{_tag("p", escape(note), "note")}
<script type="application/json">{json.dumps(data, separators=(",", ":"))}</script>
</figure>
<div class="text">{end}{below}</div>
</section>"""


def _title(document: Document) -> str:
    only = document.scenes[0].title if len(document.scenes) == 1 else ""
    return localized(document.about.title) or localized(only) or _("Gradient descent")


def _numbered(index: int) -> str:
    return _("Scene {number}").format(number=index + 1)


def _objective(race: Race) -> str:
    lines = list(map(words_html, loss_of(race)))
    constraints = ", &ensp;".join(map(words_html, constraints_of(race)))
    if constraints:
        lines.append(f"{_tag('span', escape(_('subject to')), 'about')} {constraints}")
    return "".join(_tag("div", line) for line in lines)


def _legend(scene: Scene, films: Sequence[Film]) -> str:
    """One for all views, as text that wraps."""
    race = scene.race
    drawn = {runner for film in films for runner in view_class(film.view, race).runners_drawn(scene)}
    entries = []
    for runner in filter(drawn.__contains__, scene.runners):
        corners = " ".join(f"{corner.x():.2f},{corner.y():.2f}" for corner in marks.shape(runner.color).toList())
        color = racer_color(scene.theme, runner.color).name()
        mark = f'<svg viewBox="-1.4 -1.4 2.8 2.8" aria-hidden="true"><polygon points="{corners}" fill="{color}"/></svg>'
        settings = "" if runner.recorded else settings_of(race, runner.index, runner.label)
        entries.append(f"<li>{mark}{escape(runner.label)} {_tag('span', escape(settings))}</li>")
    return _tag("ul", "".join(entries), "legend")


def _words(text: Text) -> str:
    return words_html(localized(text))


def _tag(name: str, html: str, role: str = "") -> str:
    """Nothing, if it would be empty."""
    if not html:
        return ""
    if role:
        return f'<{name} class="{role}">{html}</{name}>'
    return f"<{name}>{html}</{name}>"


def _callout(role: str, label: str, html: str) -> str:
    return html and _tag("div", _tag("span", escape(label), "label") + _tag("p", html), role)


def _folded(role: str, label: str, html: str, is_open: bool = False) -> str:
    return f'<details class="{role}"{" open" * is_open}><summary>{escape(label)}</summary>{html}</details>'


def _button(role: str, label: str, *icons: str) -> str:
    paths = [f'<svg class="icon-{icon}" viewBox="0 0 24 24"><path d="{_ICONS[icon]}"/></svg>' for icon in icons]
    return f'<button type="button" class="{role}" aria-label="{escape(label)}">{"".join(paths)}</button>'


def _image(film: Film, picture: bytes) -> str:
    size = 'width="{}" height="{}"'.format(*SIZE)
    return f'<img alt="{escape(_(VIEWS[film.view].title))}" {size} src="{_address(picture)}">'


def _address(picture: bytes) -> str:
    return f"data:image/webp;base64,{b64encode(picture).decode()}"
