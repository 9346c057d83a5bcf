"""Rows among the data that are not data: totals, averages, and the header again."""

from functools import cache, partial

import numpy as np

from equimark.core.arrays import Bools
from equimark.core.reading import LeftOut
from equimark.core.wording import listing
from equimark.files import vocabulary
from equimark.files.headers import key, meaning
from equimark.files.names import clean_name
from equimark.files.table import Cells, Sheet, Table, shown


@cache
def _letters() -> frozenset[str]:
    words = (*vocabulary.SUMMARY, *vocabulary.MAYBE_SUMMARY)
    return frozenset(key(word) for word in words)


def _summary_kind(text: str) -> str:
    # Most IDs end in a digit, and looking each of a million up would be slow.
    if len(text) > 40 or not text or text[-1].isdigit():
        return ""
    folded = key(text)
    return meaning(text.strip()).kind if any(word in folded for word in _letters()) else ""


def summary_rows(cells: Cells) -> Bools:
    """`Total` or `Class average` anywhere; `Max` or `Sum`, who may be people, only beside such rows at the end."""
    kinds = [_summary_kind(value) for value in cells.values]
    sure = np.array([kind == "summary" for kind in kinds], bool)[cells.codes]
    maybe = np.array([kind == "maybe_summary" for kind in kinds], bool)[cells.codes]
    ordinary = np.flatnonzero(~sure & ~maybe & cells.filled())
    end = slice(int(ordinary[-1]) + 1 if len(ordinary) else len(cells), None)
    labels = {cells.values[code] for code in np.unique(cells.codes[end][maybe[end]]).tolist()}
    numbered = len(ordinary) > 1 and all(any(map(str.isdigit, cells[at])) for at in ordinary[-20:])
    if sure[end].any() or len(labels) > 1 or numbered:
        sure[end] |= maybe[end]
    return sure


def repeated_headers(sheet: Sheet, table: Table) -> Bools:
    named = [column for column, header in enumerate(sheet.headers) if header.text][:4]
    again = np.full(len(table), len(named) > 1)
    for column in named:
        if again.any():
            again &= table.columns[column].where(partial(_reads_as, sheet.headers[column].text))
    return again


def _reads_as(header: str, cell: str) -> bool:
    return header[0] in cell and len(cell) < 200 and clean_name(cell) == header


def without(sheet: Sheet, table: Table, labels: Cells, summaries: Bools) -> Table:
    """The table without its summaries and its repeated headers, which are noted."""
    headers = repeated_headers(sheet, table)
    sheet.notes.leave_out(table.rows[headers], "the header again")
    for at in np.flatnonzero(summaries & ~headers).tolist():
        sheet.notes.left_out.append(LeftOut(int(table.rows[at]), f"a summary row: {shown(labels[at].strip())}"))
    drop = headers | summaries
    ordinary = np.flatnonzero(~drop & labels.filled())
    if len(ordinary) and summaries[: ordinary[-1]].any():  # at the foot they are what everyone expects
        names = listing(map(shown, labels.take(summaries).values))
        sheet.notes.warn(f"the rows labelled {names} are taken for totals or averages, and left out")
    return table.take(~drop) if drop.any() else table
