"""Rows among the data that are not data: totals, averages, and the header again."""

from functools import partial
from operator import itemgetter

import numpy as np

from equimark.core.arrays import Bools, Floats
from equimark.core.reading import LeftOut
from equimark.core.wording import listing
from equimark.files.table import Cells, Sheet, TextTable, shown
from equimark.files.values import vocabulary
from equimark.files.values.headers import key, meaning, mentions_summary
from equimark.files.values.marks import MarkReader
from equimark.files.values.names import clean_name

_SUMMARY_WORDS = frozenset(map(key, (*vocabulary.SUMMARY, *vocabulary.MAYBE_SUMMARY)))


def _summary_kind(text: str) -> str:
    if len(text) > 40:
        return ""
    folded = key(text)
    return meaning(text.strip()).kind if any(word in folded for word in _SUMMARY_WORDS) else ""


def summary_rows(cells: Cells) -> Bools:
    """Which labels are summaries: `Total` anywhere; `Max` or `Sum`, who may be people, only at the table's foot."""
    # Most IDs end in a digit, and looking each of a million up would be slow.
    are_codes = all(map(str.isdigit, set(map(itemgetter(slice(-1, None)), cells.values))))
    worded = [] if are_codes else [code for code, value in enumerate(cells.values) if not value[-1:].isdigit()]
    kinds = [_summary_kind(cells.values[code]) for code in worded]
    by_value = np.zeros((2, len(cells.values)), bool)
    by_value[:, worded] = [[kind == wanted for kind in kinds] for wanted in ("summary", "maybe_summary")]
    sure: Bools = by_value[0][cells.codes]
    maybe = by_value[1][cells.codes]
    filled = cells.filled()
    for at in np.flatnonzero(filled)[:-11:-1].tolist():
        if not (sure[at] or maybe[at] or (mentions_summary(cells[at]) and not cells[at].strip()[-1].isdigit())):
            break
        sure[at] |= not maybe[at]
    ordinary = np.flatnonzero(~sure & ~maybe & filled)
    end = slice(int(ordinary[-1]) + 1 if len(ordinary) else len(cells), None)
    labels = {cells.values[code] for code in np.unique(cells.codes[end][maybe[end]]).tolist()}
    numbered = len(ordinary) > 1 and all(any(map(str.isdigit, cells[at])) for at in ordinary[-20:])
    if sure[end].any() or len(labels) > 1 or numbered:
        sure[end] |= maybe[end]
    return sure


def summaries_of(table: TextTable, column: int, reader: MarkReader) -> Bools:
    """`summary_rows` of a column, but for people: a Max or a Min who has several rows, or ordinary marks."""
    labels = table.columns[column]
    found = summary_rows(labels)
    for code in np.unique(labels.codes[found]).tolist():
        if (name := key(labels.values[code])) in ("max", "min"):
            rows, sign = labels.codes == code, 1 if name == "max" else -1
            marks = sign * np.column_stack([reader.numbers(cells) for cells in table.columns])
            is_extreme = not np.any(marks[~found] > np.nan_to_num(marks[rows][0], nan=np.inf))
            found[rows] &= is_extreme and rows.sum() == 1
    return found


def computed_last_row(columns: list[Floats]) -> Bools:
    """Whether the last row holds each column's sum or mean, whatever its label. False for every other row."""
    marks = np.column_stack(columns)
    above, last = marks[:-1], marks[-1]
    found = np.zeros(len(marks), bool)
    counts = np.sum(~np.isnan(above), axis=0)
    if counts.min() >= 3 and counts.sum() >= 6 and not np.isnan(last).any():
        sums = np.nansum(above, axis=0)
        is_sum = np.allclose(last, sums) and np.all(sums > 1.5 * np.nanmax(above)) and np.nanmax(above) > 1
        finer = np.any(last * 2 % 1 != 0) and not np.nansum(above * 2 % 1)
        found[-1] = is_sum or (finer and np.allclose(last, sums / counts, atol=0.051))
    return found


def _repeated_headers(sheet: Sheet, table: TextTable) -> Bools:
    named = [column for column, header in enumerate(sheet.headers) if header.text][:4]
    again = np.full(len(table), len(named) > 1)
    for column in sorted(named, key=lambda column: len(table.columns[column].values)):
        if again.any():
            again &= table.columns[column].where(partial(_reads_as, sheet.headers[column].text))
    return again


def _reads_as(header: str, cell: str) -> bool:
    return header[0] in cell and len(cell) < 200 and clean_name(cell) == header


def without(sheet: Sheet, table: TextTable, labels: Cells, summaries: Bools) -> TextTable:
    """The table without its summaries and its repeated headers, which are noted."""
    headers = _repeated_headers(sheet, table)
    sheet.notes.leave_out(table.rows[headers], "the header again")
    for at in np.flatnonzero(summaries & ~headers).tolist():
        sheet.notes.left_out.append(LeftOut(int(table.rows[at]), f"a summary row: {shown(labels[at].strip())}"))
    drop = headers | summaries
    ordinary = np.flatnonzero(~drop & labels.filled())
    if len(ordinary) and summaries[: ordinary[-1]].any():  # at the foot they are what everyone expects
        names = listing(map(shown, labels.take(summaries).values))
        sheet.notes.warn(f"the rows labelled {names} are taken for totals or averages, and left out")
    return table.take(~drop) if drop.any() else table
