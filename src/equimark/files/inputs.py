"""The files that a job has read, which its output must never replace. Whatever opens a user's file notes it here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

RECEIPT = ".equimark.json"
"""The file in an output folder that lists what Equimark wrote there."""

_records: ContextVar[tuple[set[Path], ...]] = ContextVar("records", default=())


def at_home(path: str | os.PathLike[str]) -> Path:
    """The path with a leading `~` spelt out, which a shell leaves alone in quotes and on Windows."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for ~nobody)


def note_read(*paths: Path) -> None:
    """Add files or folders to every record that is being kept."""
    for record in _records.get():
        record.update(path.absolute() for path in paths)


@contextmanager
def files_read() -> Iterator[set[Path]]:
    """A set that gains each file and folder that is read inside the block."""
    record: set[Path] = set()
    token = _records.set((*_records.get(), record))
    try:
        yield record
    finally:
        _records.reset(token)
