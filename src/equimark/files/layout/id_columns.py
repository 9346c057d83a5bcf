"""Which columns of a table of marks name the essays, and which name other writers as their raters."""

import re

import numpy as np
import pandas as pd

from equimark.core.messages import Hint, Message, Remedy
from equimark.files.layout import evidence
from equimark.files.layout.mark_columns import SCORES, mark_columns
from equimark.files.layout.roles import Columns, Picker, joined
from equimark.files.options import use_column, use_setting
from equimark.files.table import Cells, Header, shown
from equimark.files.values.headers import ID_ROLES, Meaning, meaning
from equimark.files.values.marks import Kind


def find_ids(picker: Picker) -> None:
    """Give out the role `id`: by the headers, or else to the first columns, or else to the rows' numbers."""
    if "id" not in picker.roles:
        candidates = picker.id_candidates()
        ids = candidates[0] if candidates else _first_columns(picker)
        if ids and (
            raters := picker.rater_columns() or [c for c in picker.free("teacher") if not picker.holds_marks(c)]
        ):
            ids = _repeating_instead(picker, ids, raters[0])
        elif ids and picker.roles["item"] and picker.meanings[ids[0]].kind == "counter":
            ids = _repeating_instead(picker, ids, picker.roles["item"][0])
        picker.give("id", *ids)
    if not picker.roles["id"]:
        _number_rows(picker)
    _find_peers(picker)
    _find_numbered_teachers(picker)


def _first_columns(picker: Picker) -> Columns:
    """The IDs where no header names them; none, if the table starts with marks."""
    filled = [column for column in range(len(picker.meanings)) if picker.is_filled(column)]
    names = [picker.sheet.headers[column].name for column in filled]
    if any(picker.asked.marks.parse(name).kind is Kind.NUMBER for name in names) and all(names):
        by_place = Remedy(", or ", use_setting("header", "none"), " and ", Hint("columns", "#1", "id"), " and so on")
        raise _no_ids(picker, Message(". If the table has no header, add one", by_place))
    free = [column for column in filled[:4] if column not in picker.taken]
    if not free:
        raise _no_ids(picker)
    texts = [c for c in picker.free("") if c in filled and not picker.holds_marks(c) and picker.length(c) <= 40]
    elsewhere = tuple(c for c in texts if picker.is_unique(c) and picker.table.columns[c].filled().mean() > 0.9)[:1]
    if _starts_with_marks(picker, free[0]):
        return elsewhere
    labels: list[int] = []
    for column in free:
        if picker.holds_marks(column) and picker.sheet.headers[column].name and (labels or column != free[0]):
            break
        if not picker.meanings[column].kind and not picker.meanings[column].names_rater:
            labels.append(column)
    if not labels or (labels[0] != free[0] and picker.meanings[free[0]].kind != "background"):
        raters = picker.rater_columns()
        if elsewhere := (raters and _repeating(picker, [], raters[0])) or elsewhere:
            return elsewhere
        raise _no_ids(picker)
    if len(labels) > 1 and not picker.sheet.headers[labels[0]].name and picker.counts_rows(labels[0]):
        labels = labels[1:]
    if picker.rater_columns() or picker.roles["item"]:
        return (next((c for c in labels if len(picker.table.columns[c].values) > 1), labels[0]),)
    # A class repeats from row to row; a family name hardly does, and makes the ID together with the given name.
    varied = [c for c in labels if len(picker.table.columns[c].values) > len(picker.table) / 2]
    nameless = [c for c in varied if not picker.sheet.headers[c].name]
    for columns in (nameless, varied[:1], varied, labels):
        if columns and _are_distinct(picker, columns):
            return tuple(columns)
    return (labels[0],)


def _no_ids(picker: Picker, advice: str = "") -> Exception:
    numbered = Message(", or ", Hint("columns", "none", "id"), " to number the rows")
    across = Message("; or, if each row holds one rater's marks, ", use_setting("rows", "rater"))
    return picker.lacks("which column names the essays", use_column("id"), numbered, across, advice)


def _starts_with_marks(picker: Picker, first: int) -> bool:
    about, marks = picker.meanings[first], mark_columns(picker)
    if about.names_rater:
        return True
    others = [column for column in marks if column != first and picker.meanings[column].kind != "summary"]
    if first not in marks or not others or picker.rater_columns() or picker.roles["item"]:
        return False
    if picker.shares(first)[Kind.LETTER] > 0.5:
        return not picker.is_unique(first)
    own, rest = picker.numbers([first])[:, 0], picker.numbers(others[:2])
    is_sorted = bool(np.all(np.diff(own) > 0))
    if evidence.counts_up(own) or evidence.repeats_evenly(own) or not evidence.on_one_scale(own, rest):
        return False
    if not picker.is_unique(first) or np.any(own % 1 > 0) or (evidence.agrees(own, rest) and not is_sorted):
        return True
    if not is_sorted:
        advice = Remedy("; if it holds marks, ", use_column("id", "none"))
        picker.sheet.notes.warn(f"{picker.labels([first])} is taken for the essays' IDs", advice)
    return False


def _number_rows(picker: Picker) -> None:
    sheet, filled = picker.sheet, picker.table.filled()
    if "id" not in picker.asked.columns:
        sheet.notes.warn(
            "no column names the essays, so the rows are numbered from 1", Remedy("; or ", use_column("id"))
        )
    prefix = f"{sheet.name}/" if sheet.source.endswith(f", sheet {shown(sheet.name)}") else ""
    ids = [f"{prefix}{n}" if is_filled else "" for n, is_filled in zip(np.cumsum(filled), filled, strict=True)]
    picker.give("id", picker.add(Header("(the row numbers)"), Cells.of(ids)))


def _are_distinct(picker: Picker, columns: list[int], share: float = 1) -> bool:
    """Whether the columns together tell the filled rows apart, or that share of them."""
    rows = picker.table.columns[columns[-1]].filled()
    codes = pd.DataFrame({column: picker.table.columns[column].codes[rows] for column in columns})
    return bool((~codes.duplicated()).mean() >= share)


def _repeating_instead(picker: Picker, ids: Columns, rater: int) -> Columns:
    """Beside a rater, a column that is new in every row names the rating, if another repeats as essays' IDs do."""
    kind = picker.meanings[ids[0]].kind
    if len(ids) > 1 or kind not in ("", "id", "number", "counter") or not picker.is_unique(ids[0]):
        return ids
    named = [own for own in picker.id_candidates() if own != ids and not picker.is_unique(own[0])]
    if named and kind == "id" and picker.rater_columns():
        return named[0]
    if columns := _repeating(picker, named, rater, ids):
        advice = Remedy("; if that is wrong, ", use_column("id", picker.expression(ids)))
        what = f"{picker.labels(columns)} is taken for the essays, since {picker.labels(ids)} is new in every row"
        picker.sheet.notes.warn(what, advice)
        picker.meanings[ids[0]] = Meaning("counter")
    return columns or ids


def _repeating(picker: Picker, named: list[Columns], rater: int, but: Columns = ()) -> Columns:
    """The first of `named`, or else of the columns without a meaning, whose values recur, once for each rater."""
    facets = [rater, *picker.roles["item"], *picker.roles.get("prompt", ())]
    marks = [column for column in mark_columns(picker) if column not in but]
    unnamed = [(c,) for c in (*picker.free(""), *picker.free("remark")) if c not in but and set(marks) - {c}]
    for columns in named + unnamed:
        column, n_names = columns[0], len(joined(picker.table, columns).values)
        is_label = column not in marks or column < rater or evidence.counts_up(picker.numbers([column])[:, 0])
        # In a few rows, a remark on the marks might tell a rater's rows apart by chance.
        is_like_id = columns in named or (is_label and (column <= marks[0] or n_names > 5))
        if is_like_id and 1 < n_names <= len(picker.table) / 1.5 and _are_distinct(picker, [*facets, *columns], 0.95):
            return columns
    return ()


def _find_numbered_teachers(picker: Picker) -> None:
    """Numbers under `Teacher` name the raters if they are what tells an essay's rows apart."""
    keys = [column for role in ("id", "item", "prompt") for column in picker.roles.get(role, ())]
    if "rater" in picker.roles or picker.rater_columns() or _are_distinct(picker, keys, 0.7):
        return
    for column in picker.free("teacher")[:1]:
        if picker.holds_marks(column) and picker.is_filled(column) and _are_distinct(picker, [*keys, column]):
            picker.meanings[column] = Meaning("rater")


def _find_peers(picker: Picker) -> None:
    """Beside a column of marks, one that holds other rows' IDs, or is headed such as `Peer 1 ID`, names its rater."""
    about = picker.meanings
    n_scores = sum("score" in (own.kind, own.rest_kind) or "grade" in (own.kind, own.rest_kind) for own in about)
    if not n_scores or picker.rater_columns():
        return
    ids, peers = joined(picker.table, picker.roles["id"]), {}
    known = set(ids.values) - {""}
    are_small = any(len(own) < 3 and own.isdecimal() for own in known)  # so that marks are among them by chance
    for column in picker.free("", *ID_ROLES):
        name, cells = picker.sheet.label(column), joined(picker.table, (column,))
        if about[column].rest_kind in SCORES or about[column].names_rater or not any(cells.values):
            continue
        slot, last = re.search(r"\d+", name), about[column].rest.rpartition(" ")[2]
        is_headed = meaning(last).kind in ("id", "number", "name")
        are_ids = cells.where(known.__contains__)[cells.filled()].mean() >= 0.8
        are_ids = are_ids and np.mean(np.array(cells.texts()) == np.array(ids.texts())) <= 0.5
        are_ids = are_ids and (is_headed or not are_small)
        if are_ids or (is_headed and slot and n_scores > 1):
            peers[column] = Meaning("rater", slot[0] if slot else "")
    if len(peers) > 1 or (peers and n_scores == 1):
        for column, own in peers.items():
            about[column] = own
