"""A table of text as it stands in a file, before any column has a meaning."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import count, islice
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.arrays import Bools, Ints
from equimark.core.messages import Hint, Message
from equimark.core.pupils import Pupil
from equimark.core.reading import LeftOut
from equimark.core.wording import listing
from equimark.files.options import ReadOptions

CHUNK_ROWS = 1024

Row = tuple[int, list[str]]
"""The number that a spreadsheet would show, and the cells."""


def shown(text: str, most: int = 40) -> str:
    """A user's text, quoted and cut short for a message."""
    return repr(text if len(text) <= most else text[:most] + "…")


def uncalculated(cells: list[str]) -> str:
    """What to say of a workbook's cells whose formulas were never calculated."""
    return f"the formulas in {listing(cells)} have no stored values; open the workbook in a spreadsheet and save it"


def _numbering() -> dict[str, int]:
    """A dictionary that gives each new text the next number."""
    return defaultdict(count().__next__)


@dataclass(frozen=True)
class Cells:
    """A column, stored as its distinct values, so that a million marks take five parses."""

    codes: Ints
    values: list[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        numbers = _numbering()
        return cls(np.fromiter(map(numbers.__getitem__, texts), np.int32, len(texts)), list(numbers))

    @classmethod
    def constant(cls, text: str, n: int) -> Self:
        return cls(np.zeros(n, np.int32), [text] if n else [])

    @classmethod
    def concat(cls, parts: Iterable["Cells"]) -> "Cells":
        growing = _GrowingColumn()
        for part in parts:
            growing.add(part)
        return growing.cells()

    def take(self, rows: ArrayLike) -> "Cells":
        taken = self.codes[np.asarray(rows)]
        if np.array_equal(taken, self.codes):
            return self
        codes, used = pd.factorize(taken)
        return Cells(codes.astype(np.int32), [self.values[code] for code in used.tolist()])

    def map(self, change: Callable[[str], str]) -> "Cells":
        values = [change(value) for value in self.values]
        if values == self.values:
            return self
        changed = Cells.of(values)
        return Cells(changed.codes[self.codes], changed.values)

    def where(self, test: Callable[[str], object]) -> Bools:
        return np.array([bool(test(value)) for value in self.values], dtype=bool)[self.codes]

    def filled(self) -> Bools:
        return self._filled_values[self.codes]

    @cached_property
    def _filled_values(self) -> Bools:
        return np.fromiter(map(bool, map(str.strip, self.values)), bool, len(self.values))

    def join(self, other: "Cells", separator: str) -> "Cells":
        width = max(len(other.values), 1)
        codes, pairs = pd.factorize(self.codes.astype(np.int64) * width + other.codes)
        parts = [(self.values[pair // width], other.values[pair % width]) for pair in pairs.tolist()]
        joined = Cells.of([separator.join(filter(None, part)) for part in parts])
        return Cells(joined.codes[codes], joined.values)

    def texts(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]

    def series(self) -> "pd.Series[str]":
        return pd.Series(pd.Series(self.values, dtype=str).array.take(self.codes), dtype=str)

    def __getitem__(self, position: int | np.integer) -> str:
        return self.values[int(self.codes[position])]

    def __len__(self) -> int:
        return len(self.codes)


class _GrowingColumn:
    """A column that grows, keeping one copy of each value."""

    def __init__(self) -> None:
        self._index = _numbering()
        self._codes: list[Ints] = [np.zeros(0, np.int32)]

    def add(self, part: Cells) -> None:
        numbers = np.fromiter(map(self._index.__getitem__, part.values), np.int32, len(part.values))
        self._codes.append(numbers[part.codes])

    def cells(self) -> Cells:
        return Cells(np.concatenate(self._codes), list(self._index))


@dataclass(frozen=True)
class Header:
    """The name over a column."""

    text: str
    top: str = ""
    """The heading above it, where the header has two rows."""
    alias: str = ""
    """Another name by which the user may call the column."""

    @property
    def name(self) -> str:
        return f"{self.top} {self.text}".strip()


@dataclass(frozen=True)
class TextTable:
    """Columns of text, and the number that a spreadsheet shows for each row."""

    columns: list[Cells]
    rows: Ints

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """From rows of equal length."""
        columns = zip(*(cells for _, cells in rows), strict=True)
        return cls([Cells.of(column) for column in columns], np.array([number for number, _ in rows], np.int64))

    def take(self, rows: ArrayLike) -> "TextTable":
        return TextTable([column.take(rows) for column in self.columns], self.rows[np.asarray(rows)])

    def filled(self) -> Bools:
        """Whether each row has any cell that is not blank."""
        return reduce(np.logical_or, (cells.filled() for cells in self.columns))

    def __len__(self) -> int:
        return len(self.rows)


def in_chunks(rows: Iterator[Row]) -> Iterator[TextTable]:
    """Rows of equal length, as tables of a size that is quick to work on."""
    while chunk := list(islice(rows, CHUNK_ROWS)):
        yield TextTable.of(chunk)


@dataclass
class Notes:
    """What a reader has to tell, gathered as it goes."""

    left_out: list[LeftOut] = field(default_factory=list)
    warnings: dict[str, bool] = field(default_factory=dict)
    """Each once, in order, with whether it names its own file."""
    pupils: dict[str, Pupil] = field(default_factory=dict)
    """By ID, in a platform's grade sheet."""
    formulas: dict[int, dict[int, str]] = field(default_factory=dict)
    """By column and row, the addresses of a workbook's formulas that have no stored value."""

    def warn(self, *parts: str | Hint, placed: bool = False) -> None:
        """Note a warning. One that is `placed` begins with the file's name already."""
        self.warnings[Message(*parts)] = placed

    def take_warnings(self, source: str) -> tuple[str, ...]:
        """The warnings since the last call, each with the name of its file."""
        taken, self.warnings = self.warnings, {}
        return tuple(text if placed else f"{source}: " + text for text, placed in taken.items())

    def leave_out(self, rows: Ints, reason: str) -> None:
        self.left_out.extend(LeftOut(row, reason) for row in rows.tolist())


@dataclass(frozen=True)
class RowsOnDisk:
    """A file in which a line feed ends each row, so that it can be read from any row on."""

    path: Path
    quoted: bool
    """Whether a line feed between quotes is part of a cell."""
    parse: Callable[[bytes, int], TextTable | None]
    """Some lines, and the number of their first row, as one chunk. None if the rows before them might matter."""


@dataclass(frozen=True)
class Sheet:
    """An open table. Its rows can be gone through once."""

    source: str
    form: str
    headers: list[Header]
    chunks: Iterator[TextTable]
    notes: Notes
    name: str = ""
    """Its name in a workbook."""
    header_row: int = 0
    kind: Literal["table", "delimited", "frame", "files"] = "table"
    """With `files`, each row is a file of a folder or zip."""
    on_disk: RowsOnDisk | None = None

    def label(self, column: int) -> str:
        """How messages and the user name a column."""
        return self.headers[column].name or f"#{column + 1}"

    def whole(self, options: ReadOptions) -> TextTable:
        """All of the rows that are left, as one table."""
        columns, rows, n = [_GrowingColumn() for _ in self.headers], [np.zeros(0, np.int64)], 0
        for chunk in self.chunks:
            n += len(chunk)
            if n * len(columns) > options.max_cells:
                raise options.refusal("max_cells", f"it has {n * len(columns):,} cells or more", self.source)
            rows.append(chunk.rows.astype(np.int64))
            for growing, column in zip(columns, chunk.columns, strict=True):
                growing.add(column)
        return TextTable([growing.cells() for growing in columns], np.concatenate(rows))
