"""Why a program prints NaN where gdviz, which guards against these causes, does not."""

import numpy as np

from gdviz.core.i18n import _, sentences
from gdviz.problems.fit import Fit
from gdviz.problems.objective import Objective
from gdviz.study.checking.printout import Printout
from gdviz.study.diagnosis.data import LOG_OF_ZERO


def nan_in_data(f: Objective) -> str:
    """What in the table would make every number NaN from the first step on, if anything."""
    if not isinstance(f, Fit):
        return ""
    opening, constant = _("Your numbers are NaN from the first step."), np.flatnonzero(np.ptp(f.data.x, axis=0) == 0)
    if f.data.dropped:
        cause = _("The table has empty cells, and one NaN spreads to every sum. Drop those rows or fill them in.")
        return sentences(opening, cause)
    if len(constant):
        cause = _("{name} never varies, so scaling it divides zero by zero. Leave it out.")
        return sentences(opening, cause.format(name=f.data.feature_titles[constant[0]]))
    return ""


def nan_in_loss(f: Objective, printout: Printout) -> str:
    """Why a classifier's loss is NaN though its parameters are not."""
    sound = printout.of_loss or np.isfinite(printout.points).all()
    return _(LOG_OF_ZERO) if isinstance(f, Fit) and f.classifies and printout.broke and sound else ""
