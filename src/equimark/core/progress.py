"""How the library reports on long work without printing."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Called with a task's label, the units done and the units in all (None if unknown).

A total of 0 makes the label a one-off remark, such as a time estimate. Raise from the callback to cancel the work.
"""


def silent(label: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""


def within(context: str, progress: Progress) -> Progress:
    """A `Progress` whose labels say which part of a larger job they belong to."""
    return (lambda label, done, total: progress(f"{context}: {label}", done, total)) if context else progress


def track(items: Sequence[T], label: str, progress: Progress) -> Iterator[T]:
    """Yield the items, reporting before each one and after the last."""
    for done, item in enumerate(items):
        progress(label, done, len(items))
        yield item
    if items:
        progress(label, len(items), len(items))
