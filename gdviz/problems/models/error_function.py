"""The C library's erfc over an array. numpy has none, and a call from Python for each number is three times slower."""

import ctypes
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from gdviz.core import Array
from gdviz.formula.machine import Code, c_library, machine

_LOOP = """
define void @each(ptr %numbers, i64 %count, i64 %address) nounwind {
start:
  %erfc = inttoptr i64 %address to ptr
  br label %loop
loop:
  %index = phi i64 [0, %start], [%next, %loop]
  %place = getelementptr double, ptr %numbers, i64 %index
  %number = load double, ptr %place
  %answer = call double %erfc(double %number)
  store double %answer, ptr %place
  %next = add i64 %index, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


@cache
def compiled_erfc() -> Callable[[Array], Array] | None:
    """With the bits of `math.erfc`. None where nothing can be compiled, or the C library does not give those bits."""
    host, function = machine(), getattr(c_library(), "erfc", None)
    if host is None or function is None:
        return None
    code, address = Code(host, _LOOP, ["each"]), ctypes.cast(function, ctypes.c_void_p).value

    def erfc(numbers: Array) -> Array:
        answers = np.array(numbers, float, order="C")
        if answers.size:
            code.functions[0](answers.ctypes.data, answers.size, address)
        return answers

    trials = np.linspace(-6, 27, 1000)  # Beyond these, erfc rounds to 2 or underflows.
    if erfc(trials).tolist() != list(map(math.erfc, trials.tolist())):
        return None
    return erfc
