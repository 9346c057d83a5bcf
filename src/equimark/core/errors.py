"""The errors and the warning that Equimark raises on purpose."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from equimark.core.messages import Hint, Message


class EquimarkError(Exception):
    """Base of every error that has a message for the user."""

    def __init__(self, *parts: str | Hint) -> None:
        self.message = Message(*parts)
        super().__init__(self.message)


class DataError(EquimarkError, ValueError):
    """An input can't be used. The message names the file, the row and the cause, as far as they are known."""

    def __init__(self, cause: str, source: str | None = None, row: int | None = None) -> None:
        self.cause = cause
        self.source = source
        self.row = row
        place = ", ".join(part for part in (source, None if row is None else f"row {row}") if part)
        super().__init__(f"{place}: " if place else "", cause)


class UsageError(EquimarkError, ValueError):
    """An option or argument is wrong, whatever the data."""


class EquimarkWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise a `UsageError` that lists the valid choices, unless `value` is one."""
    if value not in choices:
        raise UsageError(f"unknown {name} {value!r}; choose from: {', '.join(choices)}")


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into a message that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{feature} needs the [{extra}] extra ({error.name} is missing). "
            f'In the Equimark folder, run: pip install ".[{extra}]"'
        ) from error


def warn_all(messages: Iterable[str]) -> None:
    """Raise a result's warnings. Only public entry points call this; inner code records them in its results."""
    for message in messages:
        warnings.warn(EquimarkWarning(message), stacklevel=3)
