"""The views of a watched program by name, and what each needs of its room. The window and the exports go by this."""

from gdviz.scene.arrangement import Need
from gdviz.scene.watch.scene import WatchScene
from gdviz.views.watch.layers import GradientPlot, UpdatePlot
from gdviz.views.watch.path import PathView
from gdviz.views.watch.series import LossPlot, RatePlot, SharpnessPlot
from gdviz.views.watch.step_plot import WatchView

WATCH_VIEWS: dict[str, type[WatchView]] = {
    "loss": LossPlot,
    "path": PathView,
    "rate": RatePlot,
    "gradients": GradientPlot,
    "updates": UpdatePlot,
    "sharpness": SharpnessPlot,
}
WATCH_NEEDS = {
    "loss": Need((1.0, 2.6), (170, 110), weight=1.6),
    "path": Need((0.8, 1.4), (140, 110), (100, 80), weight=1.3),
    "rate": Need((0.6, 3.0), (100, 70), weight=0.5),
    "gradients": Need((0.8, 2.6), (130, 110), (130, 80)),
    "updates": Need((0.8, 2.6), (130, 110), (130, 80)),
    "sharpness": Need((0.7, 2.6), (120, 90), weight=0.7),
}


def watch_views(scene: WatchScene) -> list[str]:
    """Those that have something to show."""
    if not scene.runners:
        return ["loss"]
    return [name for name in WATCH_VIEWS if name != "sharpness" or SharpnessPlot.runners_drawn(scene)]
