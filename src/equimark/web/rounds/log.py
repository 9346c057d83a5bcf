"""A file of JSON lines that only grows, and loses nothing that it has confirmed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path

from equimark.web.app.records import Record


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def mend(path: Path) -> None:
    """Cut off a last line that a kill left unfinished."""
    content = path.read_bytes()
    if content and not content.endswith(b"\n"):
        os.truncate(path, content.rfind(b"\n") + 1)


@contextmanager
def appending(path: Path) -> Iterator[FileIO]:
    """The log, which is on the disk once the block ends. A deleted one is not made anew.

    Take the round's lock inside this block, so that writers wait for the disk together and not in turn.
    """
    with path.open("r+b", buffering=0) as file:
        yield file
        os.fsync(file.fileno())


def append(file: FileIO, entry: Record) -> None:
    """Add a line, whole or not at all."""
    line, start = entry.model_dump_json().encode() + b"\n", file.seek(0, os.SEEK_END)
    try:
        while line:
            line = line[file.write(line) :]
    except OSError:
        file.truncate(start)
        raise
