"""A finished race, as the scenes that its arrays are read from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.analysis.survey import Survey, survey
from gdviz.diagnosis.staleness import require_unchanged
from gdviz.experiment.experiment import Camera
from gdviz.export.runs import Finished
from gdviz.scene.building import build_scene, runners_of
from gdviz.scene.scene import Scene
from gdviz.scene.theme import PRINT


@dataclass(frozen=True, eq=False)
class Scenes:
    finished: Finished

    def scene(self, **view_changes: Any) -> Scene:
        """With no racer hidden. Nothing is computed, so it knows no minima until it is `surveyed`."""
        race, finished = self.finished.race, self.finished
        experiment = race.experiment.with_view(**view_changes)
        runners = tuple(replace(each, hidden=False) for each in runners_of(experiment, finished.runs, finished.traces))
        unknown = Survey(np.zeros((0, len(race.start))), None, None)
        return build_scene(
            replace(race, experiment=experiment), unknown, None, runners, experiment.view, PRINT, Camera()
        )

    def surveyed(self, scene: Scene) -> Scene:
        """For what evaluates the loss again. Raises `InputError` if the user's code has changed since the run."""
        require_unchanged(self.finished.race, 0, self.finished.traces[0])
        return replace(scene, survey=self._survey)

    @cached_property
    def _survey(self) -> Survey:
        return survey(self.finished.race)
