"""Finding the mistake in a user's own descent, or in a gradient derived by hand."""

from gdviz.study.checking.gradient import check_gradient
from gdviz.study.checking.printout import read_printout
from gdviz.study.checking.result import Check
from gdviz.study.checking.trace import check_trace

__all__ = ["Check", "check_gradient", "check_trace", "read_printout"]
