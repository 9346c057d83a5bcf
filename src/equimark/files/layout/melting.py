"""A table in any layout as one entry per filled mark, with a note of every row that gives none."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import DataError
from equimark.core.reading import LeftOut
from equimark.core.wording import count, listing
from equimark.files.layout.layouts import MarkColumn, MarksLayout
from equimark.files.layout.roles import Columns, Picker, joined
from equimark.files.table import Cells, TextTable, shown
from equimark.files.values.headers import meaning
from equimark.files.values.marks import Kind

_NOUNS = {"id": "essay ID", "rater": "rater", "item": "item", "prompt": "prompt"}
_ARRAYS = ("positions", "rows", "columns", "low", "high")


@dataclass(frozen=True)
class Long:
    """Marks in long form: every field has one entry per mark."""

    names: dict[str, Cells]
    """By role: `id` and `rater`, and perhaps `item`, `prompt` and `time`."""
    marks: Cells
    positions: Ints
    """The place of the mark's row in its table."""
    rows: Ints
    columns: Ints
    low: Floats
    high: Floats
    """The ends of the scale that the mark's header states, or NaN."""

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = {role: Cells.concat(part.names[role] for part in parts) for role in parts[0].names}
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS)
        return cls(names, Cells.concat(part.marks for part in parts), *arrays)

    def take(self, which: Ints | Bools) -> "Long":
        arrays = (getattr(self, name)[which] for name in _ARRAYS)
        return Long({role: cells.take(which) for role, cells in self.names.items()}, self.marks.take(which), *arrays)


def melt(picker: Picker, layout: MarksLayout, table: TextTable) -> Long:
    """The table's marks in long form, in the order of its rows."""
    separators = {"id": picker.id_separator, "time": " "}
    shared = {
        role: joined(table, columns, separators.get(role, "/"))
        for role in ("id", "rater", "item", "prompt", "time")
        if (columns := picker.roles.get(role))
    }
    shared = _filled_down(picker, shared, table)
    marks = layout.marks
    if any(mark.item for mark in marks):  # `rater1` beside `rater1_style` is the overall mark
        marks = [replace(mark, item=mark.item or "score") for mark in marks]
    long = Long.concat([_one_column(picker, mark, table, shared) for mark in marks])
    if len(layout.marks) > 1:
        long = long.take(np.argsort(long.positions, kind="stable"))
    for role in ("id", "item", "prompt", "time"):
        if role in shared:
            of_row = shared[role].take(long.positions)
            long.names[role] = of_row.join(long.names[role], "/") if role in long.names else of_row
    return _without_gaps(picker, long, table, wide=len(layout.marks) > 1)


def _filled_down(picker: Picker, names: dict[str, Cells], table: TextTable) -> dict[str, Cells]:
    """Merged cells, saved as CSV, leave a name in the first of their rows only."""
    filled, roles = dict(names), []
    for role, cells in names.items():
        named = cells.filled()
        heads = cells.codes[named]
        if role != "time" and len(heads) > 1 and named[0] and named.mean() <= 0.7 and np.all(heads[1:] != heads[:-1]):
            filled[role] = cells.take(np.flatnonzero(named)[np.cumsum(named) - 1])
            roles.append(role)
    keys = pd.DataFrame({role: cells.codes for role, cells in filled.items() if role != "time"})
    has_key = np.all([cells.filled() for role, cells in filled.items() if role != "time"], axis=0)
    if not roles or keys[has_key].duplicated().any():
        return names
    labels = picker.labels(column for role in roles for column in picker.roles[role])
    picker.sheet.notes.warn(f"blank cells in {labels} are read as merged with the cell above")
    return filled


def _one_column(picker: Picker, mark: MarkColumn, table: TextTable, shared: dict[str, Cells]) -> Long:
    cells, header = table.columns[mark.column], picker.sheet.headers[mark.column]
    positions = np.flatnonzero(cells.filled())
    n = len(positions)
    if isinstance(mark.rater, str):
        raters = Cells.constant(mark.rater, n)
    else:
        raters = (shared["rater"] if "rater" in shared else joined(table, mark.rater)).take(positions)
    names = {"rater": raters} | ({"item": Cells.constant(mark.item, n)} if mark.item else {})
    stated = next((about for about in map(meaning, (header.text, header.top)) if about.high is not None), meaning(""))
    low, high = (np.broadcast_to(np.nan if end is None else end, n) for end in (stated.low, stated.high))
    return Long(
        names, cells.take(positions), positions, table.rows[positions], np.broadcast_to(mark.column, n), low, high
    )


def _without_gaps(picker: Picker, long: Long, table: TextTable, *, wide: bool) -> Long:
    notes, reader = picker.sheet.notes, picker.asked.marks
    any_cell = table.filled()
    any_cell[long.positions] = False
    notes.leave_out(table.rows[any_cell], "no mark")
    drop = long.marks.where(lambda cell: reader.parse(cell).kind is Kind.MISSING)
    for at in np.flatnonzero(drop).tolist():
        where = f" in {picker.labels([int(long.columns[at])])}" if wide else ""
        notes.left_out.append(LeftOut(int(long.rows[at]), f"no mark{where}: {shown(long.marks[at].strip())}"))
    for role, noun in _NOUNS.items():
        nameless = ~long.names[role].filled() & ~drop if role in long.names else drop[:0]
        if nameless.any():
            rows = np.unique(long.rows[nameless])
            notes.leave_out(rows, f"no {noun}")
            marks = count(int(nameless.sum()), f"mark with no {noun} is", f"marks with no {noun} are")
            notes.warn(f"{marks} left out: {'rows' if len(rows) > 1 else 'row'} {listing(rows.tolist())}")
            drop = drop | nameless
    for role in ("id", "rater"):
        _check_raw_names(picker, picker.roles.get(role, ()), table, role)
    return long.take(~drop) if drop.any() else long


def _check_raw_names(picker: Picker, columns: Columns, table: TextTable, role: str) -> None:
    for column in columns:
        cells = table.columns[column]
        if picker.sheet.kind == "delimited" and "\n" in "".join(cells.values):
            swallowed = cells.where(lambda text: "\n" in text.strip() and any(mark in text for mark in ",;\t"))
            if swallowed.any():
                cause = f'the {_NOUNS[role]} runs over several lines; is a quote (") not closed?'
                raise DataError(cause, picker.sheet.source, int(table.rows[swallowed.argmax()]))
        if role == "rater":
            spellings: dict[str, list[str]] = {}
            for text in cells.values:
                spellings.setdefault(" ".join(text.split()), []).append(text)
            if merged := [group for name, group in spellings.items() if name and len(group) > 1]:
                examples = "; ".join(listing(map(shown, group)) for group in merged[:5])
                picker.sheet.notes.warn(f"some raters differ only by stray spaces, and are read as one: {examples}")
