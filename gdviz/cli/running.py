"""`gdviz run`."""

from pathlib import Path
from typing import Annotated

import typer

from gdviz.cli.output import print_json, print_table, progress
from gdviz.cli.setup import Json
from gdviz.core.i18n import _
from gdviz.core.numbers import show, show_all
from gdviz.core.text import command_line
from gdviz.engine.plan import Status
from gdviz.problems.fit import Fit
from gdviz.problems.fitting import MODELS
from gdviz.problems.typed import FormulaObjective
from gdviz.study import storage
from gdviz.study.options import Options
from gdviz.study.race import prepare
from gdviz.study.results import STATUS_WORDS, Result, data_notes, run_race

Save = Annotated[Path | None, typer.Option(metavar="FILE.toml", help=_("Also save the experiment."))]


def run(
    options: Options,
    save: Save = None,
    json: Json = False,
) -> None:
    with progress(_("Running")):
        document, index = options.document()
        race = prepare(document.scenes[index])
        if save:
            storage.save(document.with_scene(index, race.pinned), save)
        result = run_race(race, options)
    with progress(_("Looking for a fix")):
        answer = result.to_json()
    if json:
        print_json(answer)
    else:
        print_result(result)
        print_findings(result)


def print_findings(result: Result) -> None:
    for run in result.runs:
        print(_("{name}: {text}").format(name=run.name, text=run.verdict))
        for finding in run.findings:
            print("  - " + _("{name}: {text}").format(name=f"{finding.title} [{finding.code}]", text=finding.message))
        if run.diagnosis.hopeless:
            print(f"  {run.diagnosis.hopeless}")
        if run.fix and run.remedy:
            print("  " + _("Fix: {summary}. {outcome}").format(summary=run.remedy.summary, outcome=run.remedy.outcome))
            print("    " + command_line(["run", *run.fix]))


def print_result(result: Result) -> None:
    f, problem = result.race.f, result.race.experiment.problem
    if isinstance(f, FormulaObjective):
        print(f"J({', '.join(f.names)}) = {f.formula.understood}")
    if isinstance(f, Fit):
        line = _("{target} from {features}: {rows:,} rows, model {model}, scaling {scale}.")
        features = ", ".join(f.data.feature_titles)
        model = _(MODELS.get(problem.model, "")).lower() or problem.model
        scale = _("standard") if f.scaled else _("none")
        print(line.format(target=f.data.target_title, features=features, rows=f.rows, model=model, scale=scale))
        print(f.loss.formula, *data_notes(result.race), sep="\n")
    print(_("Start: {start}").format(start=show_all(result.start, 6)))
    words = {status.code: _(STATUS_WORDS[status]) for status in Status}
    header = [_("Optimizer"), _("Rate"), _("Status"), _("Steps"), _("Loss")]
    rows = [[run.name, show(run.lr), words[run.status], str(run.steps), show(run.loss, 8)] for run in result.runs]
    if not isinstance(f, Fit) and len(f.names) <= 3:
        values = [[show(value, 8) for value in run.theta] for run in result.runs]
        print_table([*header, *f.names], [row + more for row, more in zip(rows, values, strict=True)])
        return
    if isinstance(f, Fit):
        header.append(_("Accuracy") if f.classifies else "R²")
        rows = [[*row, show(run.score or 0)] for row, run in zip(rows, result.runs, strict=True)]
    print_table(header, rows)
    columns = {run.name: run.theta for run in result.runs} | (
        {} if result.exact is None else {_("Exact"): result.exact}
    )
    values = [[name, *(show(theta[index], 8) for theta in columns.values())] for index, name in enumerate(f.labels)]
    print_table([_("Parameter"), *columns], values)
