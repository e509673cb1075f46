"""Goals: what a student may change, whether a goal is met, and marking."""

from gdviz.homework.freedom import locked_changes, with_free_values
from gdviz.homework.judging import Judgement, judge
from gdviz.homework.wording import statement

__all__ = ["Judgement", "judge", "locked_changes", "statement", "with_free_values"]
