"""Arguments of the Python API are held against their annotations."""

from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from os import PathLike
from reprlib import repr as short_repr
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _

_WORDS: dict[Any, str] = {
    bool: N_("True or False"),
    int: N_("a number"),
    float: N_("a number"),
    str: N_("text"),
    Literal: N_("text"),
    PathLike: N_("a path"),
    Callable: N_("a function"),
    Mapping: N_("a dictionary"),
}
_LISTS = Sequence, tuple, np.ndarray


def check_type(name: str, value: Any, annotation: Any) -> None:
    """Raise `InputError` unless `value` suits `annotation`.

    As on the command line, text may stand for a number or a list. Any array or tensor may stand for a list.
    """
    if _suits(value, annotation):
        return
    words = list(dict.fromkeys(_wanted(each) for each in _alternatives(annotation) if each is not NoneType))
    wanted = words[0]
    if len(words) > 1:
        wanted = _("{first} or {last}").format(first=", ".join(words[:-1]), last=words[-1])
    if isinstance(value, Mapping) and get_origin(annotation) is Mapping:
        for key, each in value.items():
            check_type(f"{name}[{short_repr(key)}]", each, get_args(annotation)[1])
    message = _("{name} must be {wanted}, not {value}.")
    raise InputError(message.format(name=name, wanted=wanted, value=described(value)), name)


def check_arguments(function: Callable[..., Any], **arguments: Any) -> None:
    """`check_type` for some of the arguments of `function`, by their names."""
    for name, value in arguments.items():
        check_type(name, value, function.__annotations__[name])


def described(value: Any) -> str:
    """A value in a few words, for a message."""
    if isinstance(getattr(value, "shape", None), tuple) and not isinstance(value, np.generic):
        return _("an array of shape {shape}").format(shape=tuple(value.shape))
    if isinstance(value, list | tuple) and not all(isinstance(each, Real | str | None) for each in value):
        kinds = ", ".join(type(each).__name__ for each in value[:4]) + ", …" * (len(value) > 4)
        return f"[{kinds}]" if isinstance(value, list) else f"({kinds})"
    if callable(value):
        return _("a function")
    return short_repr(value)


def plain(value: Any) -> Any:
    """An array, a tensor or a series as Python's own numbers and lists. Anything else stays as it is."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def without_tensors(value: Any) -> Any:
    """With numpy's arrays for PyTorch's tensors, also inside lists, tuples and dictionaries."""
    if type(value) in (list, tuple):
        return type(value)(map(without_tensors, value))
    if type(value) is dict:
        return {key: without_tensors(each) for key, each in value.items()}
    if not hasattr(value, "detach") or not hasattr(value, "cpu") or isinstance(value, type):
        return value
    if str(getattr(value, "dtype", "")).endswith("float16"):  # numpy has no bfloat16, and half is read as single.
        value = value.float()
    return value.detach().cpu().numpy()


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _kind(annotation: Any) -> Any:
    """Without its arguments. Newer numpy declares NDArray with a `type` statement, which hides the class."""
    kind = get_origin(annotation) or annotation
    if hasattr(kind, "__value__"):
        return _kind(kind.__value__)
    return kind


def _item(annotation: Any) -> Any:
    """What a list holds."""
    return get_args(annotation)[0] if get_origin(annotation) in (Sequence, tuple) else float


def _wanted(annotation: Any) -> str:
    kind = _kind(annotation)
    if kind not in _LISTS:
        return _(_WORDS[kind])
    return _("a list of numbers") if _item(annotation) in (int, float) else _("a list of strings")


def _suits(value: Any, annotation: Any) -> bool:
    return any(_suits_one(value, each) for each in _alternatives(annotation))


def _suits_one(value: Any, annotation: Any) -> bool:
    kind = _kind(annotation)
    if kind is Any:
        return True
    if kind is bool:
        return isinstance(value, int | np.bool_) and value in (0, 1)
    if kind in (int, float):
        return isinstance(value, str) or _is_number(value)
    if kind is Literal:
        return isinstance(value, str)
    if kind is Mapping:
        keys, values = get_args(annotation)
        return isinstance(value, Mapping) and all(_suits(k, keys) and _suits(v, values) for k, v in value.items())
    if kind in _LISTS:
        return isinstance(value, str) or _is_list(plain(value), _item(annotation))
    return isinstance(value, kind)


def _is_number(value: Any) -> bool:
    item = plain(value)
    if item is not value and isinstance(item, list) and len(item) == 1:
        item = item[0]  # PyTorch's scalars often have shape (1,).
    return isinstance(item, Real | Decimal) and not isinstance(item, bool)


def _is_list(value: Any, item: Any) -> bool:
    if isinstance(value, bytes | Mapping) or not isinstance(value, Collection):
        return False
    return all(_suits(each, item) for each in value)
