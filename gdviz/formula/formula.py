"""A formula that is ready to use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.formula import derivatives
from gdviz.formula.generator import Generator, load, operation_count
from gdviz.formula.graph import Node, is_smooth
from gdviz.formula.printing import Written, latex_of

T = TypeVar("T")


class _Lazy(Generic[T]):
    """`functools.cached_property` without the lock that it holds for all instances in Python 3.11.

    A worker may pause in `tick` while it derives, and other threads must not wait for it.
    """

    def __init__(self, compute: Callable[["Formula"], T]) -> None:
        self._compute = compute

    def __get__(self, formula: "Formula | None", owner: type) -> T:
        if formula is None:
            return self  # type: ignore[return-value]
        tick()
        result = vars(formula)[self._compute.__name__] = self._compute(formula)
        return result


@dataclass(frozen=True)
class Formula:
    """A function of `parameters` and of a table's `columns`. `understood` is the text, as it was read.

    `value`, `gradient` and `hessian` take `(theta, data=())`: theta of shape (D, *batch), and one array for each of
    `columns`. With `shape` the broadcast of the batch and the data, they return new arrays of shape (*shape),
    (D, *shape) and (D, D, *shape). Outside the domain they give inf or NaN, so call them under `np.errstate`.
    Each is compiled at first use, and is from then on a plain attribute.
    """

    parameters: tuple[str, ...]
    columns: tuple[str, ...]
    understood: str
    _root: Node = field(repr=False, compare=False)
    constants: tuple[str, ...] = ()
    """The names in it that were replaced by given numbers."""
    written: Written | None = field(default=None, repr=False, compare=False)

    @_Lazy
    def latex(self) -> str:
        """As it was read, without any heading. Empty for one that was derived from another."""
        return latex_of(self.written) if self.written else ""

    @_Lazy
    def value(self) -> Callable[..., Array]:
        return load(self._generator.value(self._root))

    @_Lazy
    def gradient(self) -> Callable[..., Array]:
        return load(self._generator.gradient(self._slopes))

    @_Lazy
    def value_then_slopes(self) -> Callable[..., Iterator[Any]]:
        """Yields `value`, and if asked again the D rows of `gradient`, with what they share worked out once.

        The rows are not broadcast. Nothing that it yields may be overwritten.
        """
        return load(self._generator.value_then_slopes(self._root, self._slopes))

    @_Lazy
    def hessian(self) -> Callable[..., Array]:
        return load(self._generator.hessian(derivatives.hessian(self._slopes)))

    @_Lazy
    def scalar_gradient(self) -> Callable[[tuple[float, ...]], tuple[float, ...]]:
        """`gradient` on Python floats, bit for bit, for a formula without columns.

        It may raise ArithmeticError or ValueError where `gradient` gives inf or NaN.
        """
        if self.columns:
            raise TypeError("a formula with columns has no scalar gradient")
        return load(self._generator.scalar_gradient(self._slopes))

    @property
    def graph(self) -> tuple[Node, ...]:
        """The slope by each parameter, and then the value."""
        return *self._slopes, self._root

    @_Lazy
    def smooth(self) -> bool:
        """False if the parameters can meet a kink or the tip of a cone."""
        return is_smooth(self._root)

    @property
    def total(self) -> bool:
        """True if the form of the formula shows that it is defined for all real input."""
        return self._root.total

    @_Lazy
    def size(self) -> int:
        """The number of operations in one gradient."""
        return operation_count(self._slopes)

    def source(self, hessian: bool = False) -> str:
        """Python that defines `value`, `gradient` and if asked `hessian`, given `np`.

        p0, p1, … are the parameters, and d0, d1, … the data.
        """
        parts = [self._generator.value(self._root), self._generator.gradient(self._slopes)]
        if hessian:
            parts.append(self._generator.hessian(derivatives.hessian(self._slopes)))
        return "\n\n".join(parts)

    @_Lazy
    def _slopes(self) -> list[Node]:
        return derivatives.gradient(self._root, len(self.parameters))

    @property
    def _generator(self) -> Generator:
        return Generator(len(self.parameters), len(self.columns))


def stacked(formulas: Sequence[Formula]) -> Callable[..., Array]:
    """The values of one formula for each parameter, as a function like `Formula.gradient`."""
    return load(formulas[0]._generator.gradient([each._root for each in formulas]))
