"""`gdviz list`."""

from itertools import groupby
from typing import Any

from gdviz.cli.output import print_json, print_table
from gdviz.cli.setup import JSON, PLUGIN, load_plugins
from gdviz.cli.usage import command
from gdviz.core.i18n import _, localized
from gdviz.core.markup import plain
from gdviz.core.numbers import show
from gdviz.core.settings import Setting
from gdviz.experiment.files.courses import built_in_lessons
from gdviz.optimizers import FAMILIES, OPTIMIZERS
from gdviz.optimizers.schedules import SCHEDULES
from gdviz.problems.catalogue import functions


@command(JSON, PLUGIN)
def list_all(json: bool, plugin: list[str] | None) -> None:
    load_plugins(plugin)
    families = {name: _(title) for title, names in FAMILIES.items() for name in names}
    families |= {name: _("Your own") for name in OPTIMIZERS if name not in families}
    groups = {
        "lessons": [
            _entry(str(each.source), plain(each.summary), {}) | {"course": each.course} for each in built_in_lessons()
        ],
        "functions": [
            _entry(name, localized(each.teaches), each.settings()) | {"formula": each.formula}
            for name, each in functions().items()
        ],
        "optimizers": [
            _entry(name, _(OPTIMIZERS[name].summary), OPTIMIZERS[name].settings()) | {"family": family}
            for name, family in families.items()
        ],
        "schedules": [_entry(name, _(each.title), each.settings()) for name, each in SCHEDULES.items()],
    }
    if json:
        print_json(groups)
        return
    titles = _("Lessons"), _("Functions"), _("Optimizers"), _("Schedules")
    for title, entries in zip(titles, groups.values(), strict=True):
        rows = []
        for family, members in groupby(entries, lambda each: each.get("family") or each.get("course")):
            if family:
                rows.append(["", f"— {family} —", ""])
            rows += map(_row, members)
        print_table([title, "", _("Settings") if any(row[2] for row in rows) else ""], rows)


def _row(entry: dict[str, Any]) -> list[str]:
    return [entry["name"], entry["about"], " ".join(f"{s['name']}={show(s['default'])}" for s in entry["settings"])]


def _entry(name: str, about: str, settings: dict[str, Setting]) -> dict[str, Any]:
    described = [
        {"name": s.name, "default": s.default, "range": s.interval, "help": _(s.help)} for s in settings.values()
    ]
    return {"name": name, "about": about, "settings": described}
