"""Which columns of a table hold ratings, and which only look as if they did: totals, word counts, keys."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from equimark.core.errors import DataError
from equimark.core.messages import Remedy
from equimark.files.layout import evidence
from equimark.files.layout.roles import Picker, joined
from equimark.files.options import use_column
from equimark.files.table import uncalculated
from equimark.files.values import vocabulary
from equimark.files.values.headers import ID_ROLES, Meaning, key, meaning, mentions_summary
from equimark.files.values.marks import Kind
from equimark.files.values.times import day_and_month

SCORES = ("score", "overall", "grade", "summary")
_MAY_HOLD_MARKS = ("", "criterion", "language", "maybe_summary", "teacher", "writer", *SCORES)
_NOT_MARKS = ("background", "remark", "time", "id", "essay_id", "writer_id", "name", "summary")
_NAME_THEM = Remedy("; if that is wrong, ", use_column("score", form="A+B+C"), ", naming all columns of marks")
_BY_CHANCE, _DOUBTFUL, _IF_NAMED = 1e-4, 2e-2, 0.3
"""The `Formula.chance` under which a column is set aside; or doubted; or set aside if its header suggests it."""


def mark_columns(picker: Picker) -> list[int]:
    """The free columns whose header and cells both could be those of marks."""
    columns = []
    for column in picker.free():
        header, about = picker.sheet.headers[column], picker.meanings[column]
        if not _may_hold_marks(picker, column):
            continue
        numbers = picker.shares(column).get(Kind.NUMBER, 0)
        if numbers > 0.5 and _is_a_key(picker, column):
            picker.aside[column] = "holds IDs or numbers the rows"
        elif (about.names_rater and not about.rest and numbers > 0) or (
            header.name and (picker.holds_marks(column) or _became_dates(picker, column))
        ):
            columns.append(column)
        elif about.kind != "writer" and numbers > 0.1 and not picker.counts_rows(column):
            picker.aside[column] = "has too many cells that are not marks" if header.name else "has no header"
    lettered = [c for c in columns if picker.shares(c)[Kind.LETTER] > picker.shares(c)[Kind.NUMBER]]
    return lettered if len(lettered) > len(columns) / 2 else [c for c in columns if c not in lettered]


def _may_hold_marks(picker: Picker, column: int) -> bool:
    """Whether the header allows it."""
    header, about = picker.sheet.headers[column], picker.meanings[column]
    if about.kind not in _MAY_HOLD_MARKS or column in picker.kept.values():
        return False
    if (about.slot and about.rest_kind in _NOT_MARKS) or (header.top and meaning(header.text).kind in _NOT_MARKS):
        return False
    words = about.rest.split()
    others = " ".join(word for word in words if word not in vocabulary.OTHER_MARKS)
    is_other_mark = others != about.rest and (not others or meaning(others).kind in SCORES or words[0] == "ks")
    return not is_other_mark and words[-1:] not in (["id"], ["predictionid"])


def _is_a_key(picker: Picker, column: int) -> bool:
    """Marks don't have five digits or count up from row to row, and a hundred whole ones are never all different."""
    numbers = picker.numbers([column])[:, 0]
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or np.any(numbers % 1):
        return False
    counts = len(numbers) >= 8 and bool(np.all(np.diff(numbers) == 1)) and not picker.meanings[column].names_rater
    is_long = np.median(numbers) > max(9_999, picker.asked.options.max_levels)
    return bool(counts or is_long or (len(numbers) > 100 and picker.is_unique(column)))


def _became_dates(picker: Picker, column: int) -> bool:
    """Whether a spreadsheet has made dates of marks: of all, such as 3/5 and 4/5, or of those such as 3.5."""
    cells = [cell for cell in picker.table.columns[column].values[:50] if cell.strip()]
    dates = [date for date in map(day_and_month, cells) if date]
    if len(dates) < 2 or picker.meanings[column].kind == "writer":
        return False
    out_of = any(len(set(tops)) == 1 and max(own) <= tops[0] for own, tops in _both_ways(dates))
    return picker.shares(column)[Kind.NUMBER] > 0.1 or (out_of and len(set(dates)) > 1)


def _both_ways(dates: list[tuple[int, int]]) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    days, months = zip(*dates, strict=True)
    return [(days, months), (months, days)]


def check_calculated(picker: Picker) -> None:
    """Refuse a workbook in which marks, or the names beside them, are formulas that have no stored value."""
    rows = set(picker.table.rows[picker.table.filled()].tolist()) if picker.sheet.notes.formulas else set()
    for column, places in picker.sheet.notes.formulas.items():
        name, kind = picker.sheet.headers[column].name, picker.meanings[column].kind
        is_total = kind in ("summary", "maybe_summary") or mentions_summary(name)
        needed = "score" not in picker.roles and name and not is_total and _may_hold_marks(picker, column)
        if (needed or column in picker.taken) and (inside := [row for row in places if row in rows]):
            raise DataError(uncalculated([places[row] for row in inside]), picker.sheet.source, inside[0])


def reclaim_marks(picker: Picker) -> None:
    """Disbelieve a header whose cells are like the marks beside it: a rater called ID, a criterion called Topic."""
    kinds = (*ID_ROLES, "prompt", "task", "item", "time", "background", "remark", "text")
    suspects = [c for c in picker.free(*kinds) if picker.shares(c).get(Kind.NUMBER, 0) > 0.9]
    if not suspects or "score" in picker.roles:
        return
    marks = [c for c in mark_columns(picker) if picker.meanings[c].kind not in (*SCORES, "writer")]
    for column in sorted(suspects, reverse=True):
        beside = [c for c in marks if abs(c - column) == 1]
        if not beside or column in picker.kept.values():
            continue
        label, is_late_id = picker.labels([column]), picker.meanings[column].kind == "id" and column > min(marks)
        if _are_marks(picker, column, beside):
            picker.meanings[column] = Meaning()
            marks.append(column)
            picker.sheet.notes.warn(f"{label} is read as marks, since its cells are like those beside it", _NAME_THEM)
        elif is_late_id and evidence.on_one_scale(picker.numbers([column])[:, 0], picker.numbers(beside)):
            picker.sheet.notes.warn(f"{label} is not read as marks, though it is like those beside it", _NAME_THEM)


def _are_marks(picker: Picker, column: int, beside: list[int]) -> bool:
    own, marks = picker.numbers([column])[:, 0], picker.numbers(beside)
    ids = picker.roles.get("id") or next((own for own in picker.id_candidates() if column not in own), (0,))
    name, kind, cells = picker.sheet.label(column), picker.meanings[column].kind, picker.table.columns[column]
    is_short = bool(re.fullmatch("[A-Z]{1,2}|Sid", name))
    fits = any(evidence.on_one_scale(own, one) for one in marks.T) or (
        is_short and len(own) < 5 and len(cells.values) == 1
    )
    if column <= ids[0] or evidence.counts_up(own) or not fits:
        return False
    rows = pd.DataFrame({"id": joined(picker.table, ids).codes, "own": cells.codes})
    repeats = rows["id"].duplicated().mean()
    if repeats > 0.2:  # a fact about the essay is the same in each of its rows, and a facet tells rows apart
        keys = [c for c in picker.free("rater", "rater_name", "teacher", "item", "task") if c != column]
        for other in (*keys, *picker.roles.get("rater", ())):
            rows[other] = picker.table.columns[other].codes
        if rows[["id", "own"]].duplicated().mean() == repeats or rows.drop(columns="own").duplicated().mean() > 0.1:
            return False
    agrees, between = evidence.agrees(own, marks), len(beside) == 2
    are_initials = is_short and (agrees or not picker.is_unique(column))
    is_topic = kind == "prompt" and key(name) not in ("prompt", "essayset") and name.isalpha()
    by_criterion = any(names_criterion(picker.meanings[c]) for c in beside)
    if repeats > 0.2:
        return bool(are_initials or agrees or between or is_topic)
    return bool(are_initials or (agrees and (between or (by_criterion and is_topic))) or (between and is_topic))


def names_criterion(about: Meaning) -> bool:
    """Whether a header is such as `Style`, `Task 2` or `Q3`."""
    numbered = about.slot and (about.rest == "q" or about.rest_kind in ("item", "task", "essay", "criterion"))
    return about.kind == "criterion" or bool(numbered and not about.names_rater)


def without_computed(picker: Picker, columns: list[int]) -> list[int]:
    """The columns that are no formula of the others. A header such as `Max` or `Score` only lowers the bar."""
    about, left = picker.meanings, sorted(columns)
    suspects = [c for c in left if about[c].kind in ("maybe_summary", "overall", "score")]
    while len(left) > 2:
        found: dict[tuple[int, ...], dict[int, evidence.Formula]] = defaultdict(dict)
        doubtful, plain = {}, tuple(c for c in left if c not in suspects)
        for column, formula in evidence.formulas(dict(zip(left, picker.numbers(left).T, strict=True)), suspects):
            is_named = column in suspects and formula.inputs == plain
            if about[column].kind in ("overall", "score"):  # which may be a judgement of its own, near the mean
                sure = formula.is_foreign and formula.chance < (_IF_NAMED if is_named else _BY_CHANCE)
                sure = sure or (is_named and formula.name in ("sum", "mean") and formula.is_exact)
            else:
                sure = formula.chance < (_IF_NAMED if is_named else _BY_CHANCE)
            in_series = about[column].slot and about[column].rest == about[formula.inputs[0]].rest  # AO1, AO2, AO3
            is_criterion = about[column].kind == "criterion" and not formula.is_foreign
            if about[column].names_rater or (not formula.is_exact and in_series) or is_criterion:
                continue
            if not is_named and _is_picked_across_scales(picker, column, formula):
                continue
            if sure and (is_named or len(picker.table) > (2 if len(left) < 7 else 5)):
                found[formula.inputs].setdefault(column, formula)
            elif formula.chance < _DOUBTFUL and column not in suspects and len(picker.table) > 4:
                doubtful[column] = formula
        if not found:
            for column, formula in doubtful.items():
                words = _in_words(picker, formula)
                picker.sheet.notes.warn(f"{picker.labels([column])} is read as marks, but may be {words}", _NAME_THEM)
            break
        # Where Total is A + B, A is also the range of B and Total.
        best = max(found.values(), key=lambda own: (len(own), not any(formula.is_spread for formula in own.values())))
        picker.aside |= {column: f"is {_in_words(picker, formula)}" for column, formula in best.items()}
        left = [column for column in left if column not in best]
    return left


def _is_picked_across_scales(picker: Picker, column: int, formula: evidence.Formula) -> bool:
    """Beside a column on another scale, any marks are the least or the middle ones."""
    own, inputs = picker.numbers([column])[:, 0], picker.numbers(formula.inputs).T
    is_picked = formula.name in ("median", "maximum", "minimum")
    return is_picked and not all(evidence.on_one_scale(own, one) for one in inputs)


def _in_words(picker: Picker, formula: evidence.Formula) -> str:
    return f"the {formula.name} of {picker.labels(formula.inputs, 4)}"


def without_summaries(picker: Picker, columns: list[int], *, raters: bool = False) -> list[int]:
    """The columns that are neither totals nor averages, nor far from the other marks. `raters` share one scale."""
    left = [column for column in columns if picker.meanings[column].kind != "summary"]
    plain = [column for column in left if not mentions_summary(picker.sheet.headers[column].text)]
    left = without_computed(picker, plain if len(plain) > 1 else left)
    strangers = [column for column in left if len(left) > 2 and _is_a_stranger(picker, column, left, raters)]
    picker.aside |= dict.fromkeys(strangers, "lies far from the other marks")
    return [column for column in left if column not in strangers] or columns


def _is_a_stranger(picker: Picker, column: int, columns: list[int], raters: bool) -> bool:
    """Whether a column, under a header that says little, lies far from the marks, as word counts do."""
    about = picker.meanings[column]
    if about.kind not in ("", "maybe_summary") or about.names_rater or about.high is not None:
        return False
    near = sorted((c for c in columns if c != column), key=lambda c: abs(c - column))[:8]
    own, others = picker.numbers([column])[:, 0], picker.numbers(near)
    if not raters and not about.kind and _varies_within_essays(picker, column) and evidence.agrees(own, others):
        return False  # a criterion on a longer scale
    if raters and not about.kind and evidence.is_near(own, others):
        return False  # a rater who had only the best essays
    own, others = own[~np.isnan(own)], others[:, ~np.isnan(others).all(axis=0)]
    if not len(own) or others.shape[1] < 2:
        return False
    if about.kind:
        return len(own) > 2 and not evidence.on_one_scale(own, others)
    tops = np.sort(np.nanmax(others, axis=0))
    is_above = raters and len(own) >= 8 and own.min() > 1.25 * tops[1] + 1
    return bool(len(np.unique(own)) > 2 and (np.median(own) > 2 * np.median([*tops, own.max()]) + 2 or is_above))


def _varies_within_essays(picker: Picker, column: int) -> bool:
    ids = joined(picker.table, picker.roles.get("id") or (column,)).codes
    own = picker.numbers([column])[:, 0]
    return bool(pd.Series(own).groupby(ids[: len(own)]).nunique().gt(1).mean() > 0.2)


def tell_of_unread(picker: Picker) -> None:
    """Warn of each column of numbers that has no role, unless the user has named the columns of marks."""
    reasons = defaultdict(list)
    for column in picker.free() if "score" not in picker.roles else ():
        kind = picker.meanings[column].kind
        is_index = picker.counts_rows(column) and not picker.sheet.headers[column].name
        is_index = is_index or picker.meanings[column].rest.endswith(" id")
        is_label = kind in (*ID_ROLES, "rater", "time") or is_index or column in picker.kept.values()
        if not is_label and (column in picker.aside or picker.shares(column).get(Kind.NUMBER, 0) > 0.5):
            reasons[picker.aside.get(column)].append(column)
    for reason, columns in reasons.items():
        if reason:
            each = "the column" if len(columns) == 1 else "each of"
            picker.sheet.notes.warn(f"{each} {picker.labels(columns)} {reason}, so it is not read", _NAME_THEM)
        else:
            picker.sheet.notes.warn(f"the numbers in {picker.labels(columns)} are not read as marks")
