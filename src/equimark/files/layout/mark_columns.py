"""Which columns of a table hold ratings, and which only look as if they did: totals, word counts, keys."""

import numpy as np

from equimark.core.messages import Hint, Remedy
from equimark.files.layout.roles import Picker
from equimark.files.values.headers import Meaning, meaning, mentions_summary
from equimark.files.values.marks import Kind

SCORES = ("score", "overall", "grade", "summary")
_MAY_HOLD_MARKS = ("", "criterion", "language", "maybe_summary", "teacher", "writer", *SCORES)
_NOT_MARKS = ("background", "remark", "time", "id", "essay_id", "writer_id", "name", "summary")


def mark_columns(picker: Picker) -> list[int]:
    """The free columns whose header and cells both could be those of marks."""
    columns = []
    for column in picker.free():
        header, about = picker.sheet.headers[column], picker.meanings[column]
        lower = meaning(header.text)
        if about.kind not in _MAY_HOLD_MARKS or column in picker.kept.values():
            continue
        if (about.slot and about.rest_kind in _NOT_MARKS) or (header.top and lower.kind in _NOT_MARKS):
            continue
        if about.rest.rpartition(" ")[2] in ("id", "predictionid") or _is_a_key(picker, column):
            continue
        numbers = picker.shares(column).get(Kind.NUMBER, 0)
        if (about.names_rater and not about.rest and numbers > 0) or (header.name and picker.holds_marks(column)):
            columns.append(column)
        elif about.kind != "writer" and numbers > 0.1 and not picker.counts_rows(column):
            why = "too many of its cells are not marks" if header.name else "it has no header"
            picker.sheet.notes.warn(f"the column {picker.labels([column])} holds numbers, but is not read: {why}")
    lettered = [c for c in columns if picker.shares(c)[Kind.LETTER] > picker.shares(c)[Kind.NUMBER]]
    return lettered if len(lettered) > len(columns) / 2 else [c for c in columns if c not in lettered]


def _is_a_key(picker: Picker, column: int) -> bool:
    """A hundred marks are never all different."""
    return len(picker.table.columns[column].values) > 100 and picker.is_unique(column)


def names_criterion(about: Meaning) -> bool:
    """Whether a header is such as `Style`, `Task 2` or `Q3`."""
    numbered = about.slot and (about.rest == "q" or about.rest_kind in ("item", "task", "essay", "criterion"))
    return about.kind == "criterion" or bool(numbered and not about.names_rater)


def is_computed(picker: Picker, column: int, others: list[int], *, named: bool = True) -> bool:
    """Whether a column is the sum or the mean of others, or, if its name suggests so, their maximum or minimum."""
    reader, head = picker.asked.marks, np.arange(min(len(picker.table), 500))
    own = reader.numbers(picker.table.columns[column].take(head))
    rest = np.column_stack([reader.numbers(picker.table.columns[other].take(head)) for other in others])
    rows = ~np.isnan(own) & (np.sum(~np.isnan(rest), axis=1) > 0)
    own, rest = own[rows], rest[rows]
    if not len(own) or (not named and len(own) < 3):
        return False
    formulas = [np.nansum(rest, axis=1)] if np.sum(~np.isnan(rest), axis=1).max() > 1 else []
    if named or np.any(own % 1 != 0):
        formulas.append(np.nanmean(rest, axis=1))
    if picker.meanings[column].kind == "maybe_summary":
        formulas += [np.nanmax(rest, axis=1), np.nanmin(rest, axis=1)]
    return any(np.mean(np.abs(own - formula) <= 0.051) >= 0.9 for formula in formulas)


def without_summaries(picker: Picker, columns: list[int]) -> list[int]:
    """The columns that are neither totals nor averages, nor far from the other marks."""
    kinds = {column: picker.meanings[column].kind for column in columns}
    maybe = [column for column in columns if kinds[column] == "maybe_summary"]
    left = [c for c in columns if kinds[c] != "summary" and not (c in maybe and len(maybe) > 1)]
    plain = [column for column in left if not mentions_summary(picker.sheet.headers[column].text)]
    left = plain if len(plain) > 1 else left
    for column in [c for c in reversed(left) if kinds[c] in ("maybe_summary", "overall", "score") or c == left[-1]]:
        others = [other for other in left if other != column]
        named = kinds[column] in ("maybe_summary", "overall", "score")
        is_rater = picker.meanings[column].names_rater
        if len(others) > 1 and not is_rater and is_computed(picker, column, others, named=named):
            left.remove(column)
            if not named:
                label = picker.labels([column])
                picker.sheet.notes.warn(f"the column {label} is the others' sum or mean, so it is not read")
    return _without_strangers(picker, left) or columns


def _without_strangers(picker: Picker, columns: list[int]) -> list[int]:
    """A column of word counts or seat numbers, under a header that says nothing, lies far from the marks."""
    if len(columns) < 3:
        return columns
    reader, numbers = picker.asked.marks, {}
    for column in columns:
        values = reader.numbers(picker.table.columns[column])
        numbers[column] = values[~np.isnan(values)]
    if not all(map(len, numbers.values())):
        return columns
    top = np.median([values.max() for values in numbers.values()])
    unexplained = [c for c in columns if not picker.meanings[c].kind and not picker.meanings[c].names_rater]
    far = [c for c in unexplained if np.median(numbers[c]) > 2 * top + 2 and len(np.unique(numbers[c])) > 2]
    far = [column for column in far if picker.meanings[column].high is None]
    if far:
        naming = Hint("columns", key="score", form="A+B+C")
        advice = Remedy("; name the columns of marks with ", naming, " if that is wrong")
        picker.sheet.notes.warn(f"{picker.labels(far)} lies far from the other marks, so it is not read", advice)
    return [column for column in columns if column not in far]
