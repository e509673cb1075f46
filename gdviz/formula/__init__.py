"""Formulas as people type them, turned into numpy functions with exact gradients and Hessians.

The text passes through `scanner` (characters), `names` (words), `grammar` (structure) and `phrases` (meaning) into a
`graph`, which `derivatives` extends and `generator` writes out as code.
"""

from gdviz.formula.formula import Formula
from gdviz.formula.reader import parse, parse_list

__all__ = ["Formula", "parse", "parse_list"]
