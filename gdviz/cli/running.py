"""`gdviz run`."""

import sys
from pathlib import Path

from gdviz.cli.encoding import can_print
from gdviz.cli.output import print_blocks, print_json, progress
from gdviz.cli.setup import JSON, OVERWRITE, SAVE, setup_command
from gdviz.core.i18n import _
from gdviz.core.shell import command_line
from gdviz.diagnosis.results import Result, RunResult, run_race
from gdviz.experiment.files import saving
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.export.summaries.runs import described, verdict_of
from gdviz.homework.judging import as_assigned, judge_attempt


@setup_command(SAVE, OVERWRITE, JSON)
def run(options: Options, save: Path | None, overwrite: bool, json: bool) -> None:
    save = save and saving.checked_path(save, saving.inputs_of(options))
    with progress(_("Running")):
        document, index = options.document()
        race = prepare(document.scenes[index])
        if save:
            saving.save(document, save, overwrite=overwrite, prepared=race)
        result = run_race(race, options)
        assigned = as_assigned(options) if race.experiment.goal else None
        judgement = judge_attempt(assigned, race, result.traces) if assigned else None
    if json:
        with progress(_("Looking for a fix")):
            answer = result.to_json()
        print_json(answer | {"goal": judgement})
        return
    print_result(result)
    if judgement is not None:
        print(*judgement.lines(race.experiment), sep="\n")
    for each in result.runs:
        _print_findings(each)


def _print_findings(run: RunResult) -> None:
    """What is known is sent out before each wait, even into a pipe."""
    sys.stdout.flush()
    with progress(_("Diagnosing")):
        verdict = verdict_of(run)
    print(*verdict.lines(), sep="\n", flush=True)
    with progress(_("Looking for a fix")):
        search = run.search
    if run.fix and search.fix:
        print("  " + _("Fix: {summary}. {outcome}").format(summary=search.fix.summary, outcome=search.fix.outcome))
        line = command_line(["run", *run.fix])
        if not can_print(line):  # With its letters spelt out, it could run another formula.
            line = _("The command has characters that this output's encoding lacks. --json gives it exactly.")
        print("    " + line)
    if search.note:
        print("  " + search.note)


def print_result(result: Result) -> None:
    print_blocks(described(result, _("--json has them all.")))
