"""`gdviz tune`."""

from pathlib import Path

from gdviz.analysis import tune as tuner
from gdviz.cli.output import print_blocks, print_json, progress
from gdviz.cli.running import print_result
from gdviz.cli.setup import JSON, OVERWRITE, SAVE, setup_command
from gdviz.cli.usage import Option
from gdviz.core.i18n import _
from gdviz.diagnosis.results import run_race
from gdviz.experiment.files import saving
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.export.summaries.runs import described_tuning


@setup_command(Option("--seeds", "N", tuner.SEEDS.help, default="1"), SAVE, OVERWRITE, JSON)
def tune(options: Options, seeds: str, save: Path | None, overwrite: bool, json: bool) -> None:
    count = int(tuner.SEEDS.check(seeds))
    save = save and saving.checked_path(save, saving.inputs_of(options))
    with progress(_("Tuning")):
        document, index = options.document()
        race = prepare(document.scenes[index])
        if save:
            saving.rehearse(document, save, overwrite=overwrite, prepared=race)
        tuning = tuner.tune(race, count)
        tuned = prepare(tuning.experiment, race)
        result = run_race(tuned)
        if save:
            saving.save(document.with_scene(index, tuned.experiment), save, overwrite=overwrite, prepared=tuned)
    if json:
        print_json(result.to_json() | {"protocol": tuning.protocol | {"summary": tuning.summary}})
        return
    print_result(result)
    print_blocks(described_tuning(tuning, count))
