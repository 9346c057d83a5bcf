"""What the terminal shows: results on stdout; progress, warnings and errors on stderr.

Users' text is never read as markup, and its control characters never reach the terminal.
"""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from equimark.core.messages import on_command_line, worded
from equimark.core.progress import Progress

if TYPE_CHECKING:
    from equimark.core.reading import Reading

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LOG_LINES = 20
_MOST_REASONS, _LONGEST_LINE = 8, 150


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], worded(text, on_command_line))


def say(text: str = "") -> None:
    sys.stdout.write(_printable(text) + "\n")


def note(text: str) -> None:
    sys.stderr.write(_printable(text) + "\n")


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        note("warning: " + message)


def reading_notes() -> Callable[["Reading"], None]:
    """A listener that shows which column took which role, so that a wrong guess is seen, and what was left out."""
    seen = set()

    def show(reading: "Reading") -> None:
        roles = ", ".join(f"{role}={column}" for role, column in reading.columns.items())
        if (line := f"read {reading.source}" + (f": {roles}" if roles else "")) not in seen:  # as a later batch's is
            seen.add(line)
            note(line)
        _note_problems(reading)

    return show


def _note_problems(reading: "Reading") -> None:
    lines = reading.left_out_lines()
    shown = [line if len(line) <= _LONGEST_LINE else f"{line[:60]} ... {line[-80:]}" for line in lines[:_MOST_REASONS]]
    for line in shown:
        note(f"left out of {reading.source}: {line}")
    if shown != lines:
        note(f"`equimark check` lists all {len(reading.left_out):,} that were left out")
    warn(reading.warnings)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal; elsewhere an occasional line, so that logs stay short."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress as rich
    from rich.console import Console

    label_column = rich.TextColumn("{task.description}", markup=False)
    columns = (label_column, rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn())
    bars = rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[str, rich.TaskID] = {}

    def show(label: str, done: int, total: int | None) -> None:
        if total == 0:
            note(label)
            return
        bars.start()  # only now, since workers can't be forked once its thread runs
        if label not in tasks:
            tasks[label] = bars.add_task(_printable(label), total=total)
        bars.update(tasks[label], completed=done, total=total)
        if total is not None and done >= total:
            bars.remove_task(tasks.pop(label))

    try:
        yield show
    finally:
        bars.stop()


def _progress_lines() -> Progress:
    last_line = time.monotonic()
    started: dict[str, tuple[float, int]] = {}

    def show(label: str, done: int, total: int | None) -> None:
        nonlocal last_line
        now = time.monotonic()
        since, first = started.setdefault(label, (now, done))
        if total == 0:
            note(label)
        if total is not None and done >= total:
            del started[label]
        elif now - last_line >= _SECONDS_BETWEEN_LOG_LINES and done > first:
            last_line = now
            if total is None:
                note(f"{label}: {done:,}")
            elif done - first == 1 and total > 100:  # the first of many small units may have waited for a model to load
                note(f"{label}: {done:,} of {total:,}")
            else:
                minutes = (now - since) / (done - first) * (total - done) / 60
                note(f"{label}: {done:,} of {total:,}, about {minutes:.1f} min left")

    return show
