"""How a request declares an option."""

import os
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field
from typing import Any

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]


@dataclass(frozen=True)
class Option:
    """What the faces need to know about a request's field."""

    form: str
    """What a value looks like. `N` is a whole number, and an empty form a switch."""
    help: str
    repeat: bool = False
    path: bool = False
    argument: bool = False
    """Whether the command takes it by position."""
    least: int | None = None
    group: str | None = None


def option(form: str, help: str, default: Any = None, **more: Any) -> Any:
    """A request's field. `more` holds further fields of `Option`; with the default `MISSING` it is required."""
    return field(default=default, metadata={"option": Option(form, help, **more)})


def argument(form: str, help: str, default: Any = MISSING) -> Any:
    """A field that names an input, and that the command takes by position."""
    return option(form, help, default, path=True, argument=True)


def names(given: Names | None) -> list[str]:
    """The values of an option that can be repeated."""
    return [] if given is None else [given] if isinstance(given, str) else list(given)
