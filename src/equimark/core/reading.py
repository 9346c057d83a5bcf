"""The record of how a table was read, which `check` and the reports show."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from equimark.core.pupils import Pupil


@dataclass(frozen=True)
class LeftOut:
    """A row, or one cell of it, that holds nothing usable. `row` is the number that a spreadsheet shows."""

    row: int | None
    reason: str


@dataclass(frozen=True)
class Reading:
    """How a table was read: which column took which role, and what was left out."""

    source: str = "table"
    """The file's name as the user gave it."""
    form: str = ""
    """In words: file type, encoding, delimiter, sheet, layout."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For each role, the column or columns that took it."""
    left_out: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    """The filled columns that took no role."""
    files: frozenset[Path] = field(default=frozenset(), repr=False, compare=False)
    """What was opened, so that no output replaces it."""
    pupils: Mapping[str, Pupil] = field(default_factory=dict, repr=False, compare=False)
    """In a platform's grade sheet, what else each ID is known by."""

    def left_out_lines(self) -> list[str]:
        """One line for each reason, such as `rows 3, 7-9: no mark`."""
        rows = defaultdict(list)
        for entry in self.left_out:
            rows[entry.reason].append(entry.row)
        places = {reason: _spans([row for row in numbers if row is not None]) for reason, numbers in rows.items()}
        return [f"{where}: {reason}" if where else reason for reason, where in places.items()]


def _spans(rows: list[int]) -> str:
    spans: list[list[int]] = []
    for row in rows:
        if spans and 0 <= row - spans[-1][1] <= 1:
            spans[-1][1] = row
        else:
            spans.append([row, row])
    text = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)
    return text and f"{'row' if text.isdecimal() else 'rows'} {text}"
