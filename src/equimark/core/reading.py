"""The record of how a table was read, which `check` and the reports show."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LeftOut:
    """A row, or one cell of it, that holds nothing usable. `row` is the number that a spreadsheet shows."""

    row: int | None
    reason: str


@dataclass(frozen=True)
class Reading:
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
