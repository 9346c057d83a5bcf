"""What the terminal shows: results on stdout; progress, warnings and errors on stderr.

Users' text is never read as markup, and its control characters never reach the terminal.
"""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from equimark.core.messages import on_command_line, worded
from equimark.core.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from equimark.core.reading import Reading
    from equimark.report.page import Page

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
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


def say_table(frame: "pd.DataFrame", digits: int = 3) -> None:
    say(frame.to_string(index=False, na_rep="", float_format=lambda value: f"{value:z.{digits}f}"))


def say_findings(page: "Page") -> None:
    for finding in page.findings:
        say(f"- {finding.headline}")


def note_reading(reading: "Reading") -> None:
    """Show which column took which role, so that a wrong guess is seen."""
    roles = ", ".join(f"{role}={column}" for role, column in reading.columns.items())
    note(f"read {reading.source}" + (f": {roles}" if roles else ""))
    note_problems(reading)


def note_problems(reading: "Reading") -> None:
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
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def show(label: str, done: int, total: int | None) -> None:
            if total == 0:
                note(label)
                return
            if label not in tasks:
                tasks[label] = bars.add_task(_printable(label), total=total)
            bars.update(tasks[label], completed=done, total=total)
            if total is not None and done >= total:
                bars.remove_task(tasks.pop(label))

        yield show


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
