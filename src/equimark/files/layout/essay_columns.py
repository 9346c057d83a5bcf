"""Which columns of a table of essays hold the text, the ID and the scores."""

import re

from equimark.core.essays import OVERALL
from equimark.core.messages import Hint, Remedy
from equimark.files.layout import online_text
from equimark.files.layout.criterion_columns import total_columns
from equimark.files.layout.roles import MissingColumnError, Picker
from equimark.files.options import use_column, use_setting
from equimark.files.values.headers import ID_ROLES, meaning

ESSAY_ROLES = ("id", "text", "prompt", "writer", "prompt_text")


def plan_essays(picker: Picker, *, scored: bool) -> None:
    """Give out the roles, and, if `scored`, find the column of each trait."""
    if scored:
        picker.traits = _criterion_columns(picker) | {name: picker.find(name, "traits") for name in picker.asked.traits}
        picker.taken.update(picker.traits.values())
    if picker.sheet.kind == "files":
        for role, column in (("id", 0), ("text", 1), ("problem", 2)):
            picker.roles.setdefault(role, (column,))
        return
    if worksheet := online_text.worksheet(picker.sheet, picker.table):
        for role, own in (("id", worksheet.key), ("text", worksheet.text), ("score", worksheet.assignments[0].grade)):
            if role not in picker.roles and own is not None and (role != "score" or (scored and picker.is_filled(own))):
                picker.give(role, own)
    if "text" not in picker.roles:
        picker.give("text", _text_column(picker))
    if not picker.roles["text"]:
        raise picker.lacks("which column holds the essays", use_column("text"))
    if "id" not in picker.roles:
        picker.give("id", *_id_columns(picker))
    picker.guess("writer", "writer_id", "writer")
    picker.guess("prompt", "prompt", "task")
    picker.guess("prompt_text", "prompt_text")
    if not scored:
        return
    if "score" not in picker.roles:
        picker.give("score", *(total_columns(picker) if picker.asked.rubric else _score_column(picker)))
    if len(picker.roles["score"]) > 1:
        advice = Remedy(", or give this table as ", Hint("ratings"))
        raise picker.lacks("the essays' score from several columns", "Name one", advice)
    if picker.roles["score"]:
        picker.traits = {OVERALL: picker.roles["score"][0], **picker.traits}


def _criterion_columns(picker: Picker) -> dict[str, int]:
    """Each criterion's column. A rubric's only criterion may be the essays' score, whatever that is called."""
    names = picker.asked.rubric.names if picker.asked.rubric else ()
    try:
        return {name: picker.find(name, "rubric") for name in names}
    except MissingColumnError:
        if len(names) == 1 and len(score := picker.roles.get("score") or _score_column(picker)) == 1:
            return {names[0]: score[0]}
        raise


def _text_column(picker: Picker) -> int:
    named = sorted(picker.free("text", "essay"), key=lambda column: -picker.length(column))
    unnamed = [c for c in picker.free("", "criterion") if picker.length(c) >= 40 and not picker.holds_marks(c)]
    unnamed.sort(key=lambda column: -picker.length(column))
    if named and picker.holds_marks(named[0]) and picker.meanings[named[0]].kind == "essay":
        named = []  # `essay` holds IDs
    # A short column called `essay` is a title or an ID, if another column is far longer.
    if named and not (unnamed and picker.length(named[0]) < min(40, picker.length(unnamed[0]) / 3)):
        rivals = [c for c in named[1:] if picker.length(c) > picker.length(named[0]) / 2 and picker.length(c) >= 40]
        best = named[0]
    elif unnamed:
        rivals = [column for column in unnamed[1:] if picker.length(column) > picker.length(unnamed[0]) / 3]
        best = unnamed[0]
    else:
        raise picker.lacks("which column holds the essays", use_column("text"))
    if rivals:
        labels = picker.labels(sorted([best, *rivals]))
        raise picker.lacks(f"which of {labels} holds the essays", use_column("text"), " (#N is the Nth column)")
    sheet = picker.sheet
    if sheet.header_row and len(sheet.headers[best].name) > 100 and not any(m.kind for m in picker.meanings):
        advice = Remedy(", or ", use_setting("header", "none"))
        raise picker.lacks("the header from the first essay", "Add a header", advice)
    return best


def _id_columns(picker: Picker) -> tuple[int, ...]:
    candidates = picker.id_candidates()
    if candidates:
        # `Student ID` may repeat where `File` doesn't.
        unique = [columns for columns in candidates if len(columns) > 1 or picker.is_unique(columns[0])]
        of_writer = picker.meanings[candidates[0][0]].kind not in ("essay_id", "id")
        of_essay = [columns for columns in unique if picker.meanings[columns[0]].kind in ("file", "essay")]
        return of_essay[0] if of_writer and candidates[0] not in unique and of_essay else candidates[0]
    for column in picker.free(""):
        # `response_id_2024`, or a form's question such as `Please type your student number`.
        words = set(picker.meanings[column].rest.split())
        hinted = any(meaning(word).kind in ID_ROLES[1:7] for word in words)
        first = not any(map(picker.is_filled, range(column))) and not picker.meanings[column].names_rater
        cells = picker.table.columns[column]
        coded = not picker.holds_marks(column) or picker.counts_rows(column) or len(cells) > 20
        distinct = picker.is_filled(column) and picker.is_unique(column)
        if (hinted or (first and coded)) and distinct and picker.length(column) <= 40:
            return (column,)
    return ()


def _score_column(picker: Picker) -> tuple[int, ...]:
    for kind in ("score", "overall", "summary", "grade"):
        columns = [column for column in picker.free(kind) if picker.is_filled(column)]
        if kind != "score" or len(columns) > 1:
            columns = [column for column in columns if picker.holds_marks(column)] or columns[: kind == "score"]
        if kind == "summary":
            columns = [c for c in columns if not re.search("av|mean|%|平均|평균", picker.sheet.label(c).lower())]
        if len(columns) > 1:
            raise picker.lacks(f"which of {picker.labels(columns)} is the essays' score", use_column("score"))
        if columns:
            return (columns[0],)
    return ()
