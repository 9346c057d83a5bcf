"""Frozen settings from plain values, as TOML, JSON or keyword arguments give them, with their types checked."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from equimark.core.errors import UsageError, check_choice

S = TypeVar("S")

_IN_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def settings_from(kind: type[S], values: Mapping[str, Any]) -> S:
    """Make the dataclass `kind`. An unknown name or a value of the wrong type is a `UsageError`."""
    hints = typing.get_type_hints(kind)
    names = [field.name for field in dataclasses.fields(typing.cast(Any, kind))]
    for name in values:
        check_choice("setting", name, names)
    return kind(**{name: _convert(name, value, hints[name]) for name, value in values.items()})


def check_range(settings: object, low: float, high: float, *names: str) -> None:
    """Raise a `UsageError` unless each named setting lies from `low` to `high`."""
    for name in names:
        if not low <= getattr(settings, name) <= high:
            bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise UsageError(f"the setting {name} must be {bounds}, not {getattr(settings, name)!r}")


def _convert(name: str, value: Any, hint: Any) -> Any:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):  # NumPy's numbers too
        value = int(value) if isinstance(value, numbers.Integral) else float(value)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _convert(name, value, arguments[0])
    if origin is Literal:
        check_choice(name, value, arguments)
        return value
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(_convert(name, entry, arguments[0]) for entry in value)
    if origin is Mapping and isinstance(value, Mapping):
        return {key: _convert(f"{name}.{key}", entry, arguments[1]) for key, entry in value.items()}
    if hint is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if hint is Any or (hint is not float and type(value) is hint):
        return value
    wanted = _IN_WORDS.get(hint, "a list" if origin is tuple else "a table")
    raise UsageError(f"the setting {name} must be {wanted}, not {value!r}")
