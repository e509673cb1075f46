"""Numbers as people read them."""

from collections.abc import Iterable


def show(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, with a short exponent: 0.25, 12000, -8.18e150."""
    if 10**digits <= abs(value) < 1e7:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def show_all(values: Iterable[float], digits: int = 4, most: int = 6) -> str:
    """One number as it is, or several in brackets, cut off with an ellipsis after `most`."""
    values = list(values)
    text = ", ".join(show(value, digits) for value in values[:most]) + ", …" * (len(values) > most)
    return text if len(values) == 1 else f"({text})"
