"""What the curve, the map and the surface share: their notes, and which runners they draw."""

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.scene.scene import Runner, Scene


def landscape_notes(scene: Scene) -> list[str]:
    """Notes on how the picture of the loss is sliced, scaled, clipped or sampled."""
    landscape = scene.landscape
    assert landscape is not None
    plane, notes = landscape.plane, []
    is_running = not scene.withheld and not all(runner.finished for runner in scene.runners)
    if plane.share == 1 and not scene.preview and is_running:
        notes.append(_("provisional slice of {count} parameters, until the runs end").format(count=len(plane.origin)))
    elif plane.share is not None:
        words = _("slice of {count} parameters, with {share:.0%} of the movement")
        notes.append(words.format(count=len(plane.origin), share=plane.share))
    elif plane.is_slice:
        held = [i for i in range(len(plane.origin)) if i not in (plane.parameters or ())]
        if len(held) == 1 and landscape.f.whitened:
            notes.append(_("slice, the third whitened axis held fixed"))
        elif len(held) == 1:
            notes.append(
                _("slice at {name} = {value}").format(
                    name=landscape.f.labels[held[0]], value=show(plane.origin[held[0]])
                )
            )
        else:
            notes.append(_("slice, {count} other parameters held fixed").format(count=len(held)))
    if landscape.heights.soft is not None:
        notes.append(_("log height"))
    if landscape.heights.clipped:
        notes.append(_("extremes cut off"))
    if not landscape.f.total and np.isnan(landscape.level[::4]).any():
        notes.append(_("blank: undefined"))
    if landscape.feasibility and landscape.feasibility.outside:
        notes.append(_("shaded: infeasible"))
    if landscape.sampled_rows:
        notes.append(_("from {count:,} of the rows").format(count=landscape.sampled_rows))
    if any(runner.trace.thinned for runner in scene.visible):
        notes.append(_("paths drawn through some of their steps"))
    if scene.basins:
        notes += [scene.chosen.label, _("colour: the minimum reached; darker: more steps; grey: none")]
    if scene.view.ellipse and len(landscape.box) == 4 and not scene.chosen.hidden:
        notes.append(_("ellipse: the curvature's shape, dashed if it is no bowl"))
    if not landscape.final:
        notes.append(_("refining…"))
    return notes


def landscape_runners(scene: Scene) -> tuple[Runner, ...]:
    """The runners that a landscape shows. Basins are the chosen racer's, even if its path is hidden."""
    if scene.basins:
        return (*scene.visible, scene.chosen)
    return scene.visible
