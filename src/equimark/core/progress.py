"""How the library reports on long work without printing."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Called with a task's label, the units done and the units in all (None if unknown). Raise from it to cancel."""


def silent(label: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""


def track(items: Sequence[T], label: str, progress: Progress) -> Iterator[T]:
    """Yield the items, reporting before each one and after the last."""
    for done, item in enumerate(items):
        progress(label, done, len(items))
        yield item
    progress(label, len(items), len(items))
