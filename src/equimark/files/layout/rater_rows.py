"""A table with a row for each rater and a column for each essay, as a form exports it."""

import re
from dataclasses import replace

import numpy as np

from equimark.core.messages import Message, Remedy
from equimark.files.layout.layouts import RATING_ROLES, rater_evidence
from equimark.files.layout.mark_columns import (
    check_calculated,
    mark_columns,
    tell_of_unread,
    without_summaries,
)
from equimark.files.layout.roles import Instructions, Picker
from equimark.files.options import use_column, use_setting
from equimark.files.table import Cells, Header, Sheet, TextTable
from equimark.files.values import vocabulary
from equimark.files.values.headers import has_title, key, meaning, plain_name

_GRID = re.compile(r"(.*?) ?\[([^\[\]]+)\]")
"""A form's question, and one row of its grid."""
_ESSAY_WORDS = ("essay", "writer", "essay_id", "writer_id")
_FORM_TIMES = frozenset(map(key, vocabulary.FORM_TIME))


def as_long(sheet: Sheet, table: TextTable, asked: Instructions) -> tuple[Sheet, TextTable, Instructions]:
    """The table with a row for each mark, if its rows are raters. Any other comes back as it is."""
    rows = asked.options.rows
    if rows == "essay" or (rows is None and "id" in asked.columns):
        return sheet, table, asked
    picker = Picker(sheet, table, asked, RATING_ROLES)
    names = [*picker.free("teacher"), *(c for own in picker.id_candidates() for c in own), *picker.free("")]
    who = picker.rater_columns() or sorted(filter(picker.is_filled, names), key=picker.holds_marks)[:1]
    if not who or (rows is None and not _rows_are_raters(picker, who[0])):
        return sheet, table, asked
    picker.give("rater", *(picker.roles.get("rater") or who))
    check_calculated(picker)
    marks = list(picker.roles.get("score") or without_summaries(picker, mark_columns(picker), raters=True))
    if not marks:
        raise picker.lacks("which columns hold the essays' marks", use_column("score", form="A+B+C"))
    picker.taken.update(marks)
    tell_of_unread(picker)
    others = [c for c in picker.free("time", "item", "task", "prompt") if c not in picker.kept.values()]
    others += sorted({*(picker.taken - set(marks)), *picker.kept.values()} - set(picker.roles["rater"]))
    places, positions = np.nonzero(np.array([table.columns[column].filled() for column in marks]))
    order = np.argsort(positions, kind="stable")
    places, positions = places[order], positions[order]
    essays, items = (Cells.of(names).take(places) for names in zip(*_essays_and_items(picker, marks), strict=True))
    cells = Cells.concat(table.columns[column] for column in marks).take(places * len(table) + positions)
    made = {
        "essay (the headers)": essays,
        "score": cells,
        **({"item (the headers)": items} if any(items.values) else {}),
    }
    kept = [*picker.roles["rater"], *others]
    headers = [*(sheet.headers[column] for column in kept), *map(Header, made)]
    long = TextTable([*(table.columns[c].take(positions) for c in kept), *made.values()], table.rows[positions])
    roles = {role: "+".join(f"#{kept.index(c) + 1}" for c in own if c in kept) for role, own in picker.roles.items()}
    roles |= {"id": f"#{len(kept) + 1}", "score": f"#{len(kept) + 2}"}
    sheet.notes.formulas.clear()
    return replace(sheet, headers=headers, form=f"{sheet.form}, a row per rater"), long, replace(asked, columns=roles)


def _rows_are_raters(picker: Picker, who: int) -> bool:
    """Whether the headers or the rows' labels show it. A form's export that doesn't is refused."""
    about, label = picker.meanings, picker.sheet.label
    is_headed = who in picker.rater_columns()
    if about[who].slot or (picker.holds_marks(who) and not is_headed):  # `Marker 1` is one of an essay's raters
        return False
    is_headed = is_headed or about[who].kind == "teacher"
    scores = [c for c in picker.free("score", "overall", "grade") if not _GRID.fullmatch(label(c))]
    if scores or (is_headed and picker.id_candidates()):
        return False
    marks = [c for c in mark_columns(picker) if c != who and about[c].kind != "summary"]
    essays = [essay for essay, _ in _essays_and_items(picker, marks)] if marks else []
    if len(marks) < 2 or any(map(rater_evidence, essays)) or any(own.names_rater for own in about):
        return False
    coded = all(map(_is_essay, essays))
    names = [name for name in picker.table.columns[who].values[:50] if name.strip()]
    is_form = any(key(header.name) in _FORM_TIMES for header in picker.sheet.headers[:who])
    is_form = (
        is_form and about[who].kind != "id" and not any(meaning(word).kind == "writer" for word in label(who).split())
    )
    is_form = is_form and not any(about[own[0]].kind in _ESSAY_WORDS for own in picker.id_candidates())
    if is_headed:
        could_be_ids = [c for c in picker.free("") if c not in marks and c != who and picker.is_filled(c)]
        found = not any(c < marks[0] for c in could_be_ids) and (coded or picker.is_unique(who))
    else:
        is_alone = all(who in own for own in picker.id_candidates()) and who < marks[0]
        found = all(meaning(name).names_rater for name in names) and (coded or is_alone)
        found = found or (coded and (is_form or all(map(has_title, names))))
    if found and not (is_headed and coded):
        advice = Remedy("; if each row is an essay, ", use_setting("rows", "essay"))
        picker.sheet.notes.warn(f"each row is taken for a rater, and {picker.labels(marks, 3)} for essays", advice)
    elif is_form and not is_headed:
        either = Message(use_setting("rows", "rater"), " or ", use_setting("rows", "essay"))
        raise picker.lacks(f"whether {picker.labels([who])} names the raters or the essays' writers", either)
    elif coded and not is_headed and len(marks) > len(picker.table):
        advice = Remedy("; if they are essays, and the rows are raters, ", use_setting("rows", "rater"))
        picker.sheet.notes.warn(f"{picker.labels(marks, 3)} are taken for raters", advice)
    return found


def _is_essay(name: str) -> bool:
    """Whether a name is such as `Essay 3`, `E01` or `1042`, and not `R1` or `Q2`."""
    about = meaning(name)
    is_code = re.fullmatch(r"(?![RQCrqc][\W_]?\d)[^\W\d]{0,3}[\W_]?\d+", name)
    return bool(is_code or (about.slot and meaning(about.rest.rpartition(" ")[2]).kind in _ESSAY_WORDS))


def _essays_and_items(picker: Picker, marks: list[int]) -> list[tuple[str, str]]:
    """Each column's essay and criterion, if any: from `Please mark [E01]`, `E01 [Style]` or two header rows."""
    pairs = []
    for header in (picker.sheet.headers[column] for column in marks):
        grid = _GRID.fullmatch(header.text[-300:])
        pairs.append((grid[1], grid[2]) if grid else (header.top, plain_name(header.text)))
    first, second = ([*side] for side in zip(*pairs, strict=True))
    if len(set(first)) == 1 and not _is_essay(first[0]):
        stems, _, ends = zip(*(name.rpartition(" - ") for name in second), strict=True)
        return [(name, "") for name in (ends if len(set(stems)) == 1 else second)]
    if sum(map(_is_essay, second)) > sum(map(_is_essay, first)) or all(rater_evidence(name) < 0 for name in first):
        first, second = second, first
    return [
        (essay or item, item if essay and len(set(second)) > 1 else "")
        for essay, item in zip(first, second, strict=True)
    ]
