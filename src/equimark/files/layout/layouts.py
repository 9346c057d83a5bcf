"""How a table of marks is laid out: long, wide by rater or by criterion, or in pairs of rater and mark."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from equimark.core.errors import DataError
from equimark.core.messages import Message, Remedy
from equimark.files.layout.id_columns import find_ids
from equimark.files.layout.mark_columns import (
    SCORES,
    check_calculated,
    mark_columns,
    names_criterion,
    reclaim_marks,
    tell_of_unread,
    without_computed,
    without_summaries,
)
from equimark.files.layout.roles import Columns, Picker
from equimark.files.options import use_column, use_setting
from equimark.files.table import shown
from equimark.files.values import vocabulary
from equimark.files.values.headers import has_title, key, meaning, plain_name
from equimark.files.values.marks import Kind

RATING_ROLES = ("id", "rater", "score", "item", "time", "prompt", "facet")
ONE_RATER = "marker"


@dataclass(frozen=True)
class MarkColumn:
    """A column of marks, with who gave them and for which item."""

    column: int
    rater: Columns | str
    """The columns that name the rater in each row, or the rater's name."""
    item: str = ""


@dataclass(frozen=True)
class MarksLayout:
    """Where a table's marks are, and the layout's name in words."""

    name: str
    marks: list[MarkColumn]
    sure: bool = True
    """Whether the headers name raters as such, and don't merely stand over numbers."""


def find_layout(picker: Picker) -> MarksLayout:
    """Where the marks are. The other roles are given out on the way."""
    check_calculated(picker)
    reclaim_marks(picker)
    picker.guess("prompt", "prompt")
    picker.guess("time", "time")
    if "item" not in picker.roles:
        picker.give("item", *[c for c in picker.free("task")[:1] + picker.free("item")[:1] if picker.is_filled(c)])
    find_ids(picker)
    layout = _paired(picker) or _with_rater_column(picker) or _wide(picker)
    picker.taken.update(mark.column for mark in layout.marks)
    tell_of_unread(picker)
    return layout


def _paired(picker: Picker) -> MarksLayout | None:
    """`rater1, score1, rater2, score2`, with one mark or several for each rater."""
    if "rater" in picker.roles:
        return None
    headers, seen, slots, raters = picker.sheet.headers, Counter[str](), {}, list[int]()
    for column in picker.free():
        header = headers[column]
        about = picker.meanings[column] if picker.meanings[column].kind == "rater" else meaning(header.text)
        slots[column] = (header.top, about.slot, seen[header.name])
        seen[header.name] += 1
        named = about.names_rater and (not about.rest or about.rest_kind in ("id", "name", "number"))
        if named or about.kind in ("rater", "teacher") or (about.slot and about.rest_kind in ("rater", "rater_name")):
            is_again = raters[-1:] == [column - 1] and slots[column - 1] == slots[column]  # their name, then number
            raters += [] if is_again else [column]
    if not raters or (len(raters) == 1 and picker.meanings[raters[0]].kind):
        return None
    marks = list(picker.roles.get("score") or (c for c in mark_columns(picker) if c not in raters))
    groups = [[column for column in marks if slots.get(column) == slots[rater]] for rater in raters]
    times = Counter(meaning(headers[column].text).rest for group in groups for column in group)
    if max(times.values(), default=0) > 1:  # a column that only one rater has is a total, or something else
        groups = [[c for c in group if times[meaning(headers[c].text).rest] > 1] for group in groups]
    if "score" in picker.roles or not all(groups):
        marks = [c for c in marks if picker.meanings[c].kind != "summary"]
        ends = pairwise([-1, *raters, len(headers)])
        between = [[c for c in marks if start < c < end] for start, end in ends]
        beside = between[1:] if between[-1] or not between[0] else between[:-1]  # after each rater, or before
        groups = beside if len(set(map(len, beside))) == 1 or not any(groups) else groups
    pairs = [(rater, group) for rater, group in zip(raters, groups, strict=True) if group or picker.is_filled(rater)]
    if not pairs or not all(group for _, group in pairs):
        return None
    kinds = {meaning(headers[c].text).kind or meaning(headers[c].text).rest_kind for _, group in pairs for c in group}
    numeric = any(picker.shares(rater).get(Kind.NUMBER, 0) > 0.5 for rater, _ in pairs)
    # Numbers under `Rater 1` are marks, unless the columns beside it say that they hold the marks.
    if numeric and not kinds & {*SCORES, "criterion"}:
        return None
    if numeric and not kinds & set(SCORES) and all(picker.meanings[c].names_rater for _, group in pairs for c in group):
        advice = Remedy("; if they hold marks, ", use_column("rater", "none"))
        picker.sheet.notes.warn(f"{picker.labels(raters)} are taken for the raters' IDs", advice)
    picker.taken.update(raters)
    if max(len(group) for _, group in pairs) == 1:
        return MarksLayout("pairs of rater and mark", [MarkColumn(group[0], (rater,)) for rater, group in pairs])
    found = [
        MarkColumn(column, (rater,), _without_slot(headers[column].text))
        for rater, group in pairs
        for column in without_summaries(picker, group)
    ]
    return MarksLayout("each rater beside their marks, by criterion", found)


def _without_slot(text: str) -> str:
    """`Cohesion` from `Cohesion_1` or `Rater 1 Cohesion`, in the header's own spelling where it can be found."""
    about = meaning(text)
    if not about.slot:
        return plain_name(text)
    found = re.search(r"[\W_]*".join(map(re.escape, about.rest.split())), text, re.IGNORECASE) if about.rest else None
    return plain_name(found[0]) if found else about.rest


def _with_rater_column(picker: Picker) -> MarksLayout | None:
    if "rater" not in picker.roles:
        marks = mark_columns(picker)
        by_slot = sum(picker.meanings[column].names_rater for column in marks) > 1
        scored = any(picker.meanings[c].kind == "score" or names_criterion(picker.meanings[c]) for c in marks)
        unnamed = [column for column in marks if not picker.meanings[column].kind]
        # Beside raters' columns, `Teacher` is the class's teacher, or one of those raters.
        among_raters = by_slot or (not scored and len(unnamed) > 1 and picker.is_unique(picker.roles["id"][0]))
        teachers = [c for c in picker.free("teacher") if not among_raters and (scored or c not in marks)]
        if among_raters and not by_slot and (idle := [c for c in picker.free("teacher") if c not in marks]):
            advice = Remedy("; if they are criteria, ", use_column("rater", picker.expression(idle[:1])))
            picker.sheet.notes.warn(f"{picker.labels(unnamed, 3)} are taken for raters", advice)
        raters = [c for c in (*picker.free("rater", "rater_name"), *teachers) if picker.is_filled(c)]
        picker.give("rater", *raters[:1])
    return _by_criterion(picker, picker.roles["rater"]) if picker.roles["rater"] else None


def _by_criterion(picker: Picker, rater: Columns | str) -> MarksLayout:
    columns = list(picker.roles.get("score") or _score_or_criteria(picker))
    if len(columns) == 1:
        return MarksLayout("long", [MarkColumn(columns[0], rater)])
    names = _distinct_names(picker, columns, numbered=True)
    return MarksLayout(
        "wide by criterion", [MarkColumn(c, rater, name) for c, name in zip(columns, names, strict=True)]
    )


def _score_or_criteria(picker: Picker) -> list[int]:
    marks, kinds = mark_columns(picker), [about.kind for about in picker.meanings]
    scores = picker.free("score")
    others = [c for c in marks if kinds[c] not in ("score", "grade", "summary", "writer", "teacher")]
    criteria = [column for column in others if kinds[column] == "criterion"]
    if len(scores) > 1:
        scores = [column for column in scores if picker.holds_marks(column)] or scores[:1]
    # Moodle heads every criterion `Score`, which pandas saves again as `Score.1` and so on.
    names = {column: re.sub(r"\.\d+$", "", picker.sheet.label(column)) for column in (*marks, *scores)}
    alike = [column for column in marks if scores and names[column] == names[scores[0]]]
    if len(alike) > 1 and set(without_computed(picker, [*{*alike, *scores}])) <= set(alike):
        picker.sheet.notes.warn(f"the {len(alike)} columns {shown(names[alike[0]])} are taken for criteria, in order")
        return without_computed(picker, alike)
    if len(scores) > 1:
        several = Message(" for one, or ", use_column("score", picker.expression(scores)), " if they are criteria")
        raise picker.lacks(f"which of {picker.labels(scores)} holds the marks", use_column("score"), several)
    if scores and (len(others) < 2 or scores[0] in without_computed(picker, [scores[0], *others])):
        if len(criteria) > 1 and not picker.roles["item"]:
            advice = Remedy("; to use the criteria instead, ", use_column("score", picker.expression(criteria)))
            picker.sheet.notes.warn(f"the marks are taken from {picker.labels(scores)}", advice)
        return scores
    if not criteria and "overall" not in (kinds[column] for column in others):
        others = [column for column in others if kinds[column] != "language"] if len(others) < 3 else others
    if len(others) > 1:
        return without_summaries(picker, others)
    single = [c for c in picker.free("overall", "grade", "summary") if picker.is_filled(c)]
    single = sorted(single, key=lambda column: not picker.holds_marks(column)) or others
    if not single:
        raise picker.lacks("which column holds the marks", use_column("score"))
    return single[:1]


def _distinct_names(picker: Picker, columns: list[int], *, numbered: bool = False) -> list[str]:
    """What the columns are named for. With `numbered`, those that are all called `Score` go by their order."""
    labels = [picker.sheet.label(column) for column in columns]
    names = [plain_name(label) for label in labels]
    if numbered and meaning(names[0]).kind == "score" and len({name.partition(".")[0] for name in names}) == 1:
        return [f"{names[0]} {n}" for n in range(1, len(names) + 1)]
    if not numbered and len(called := [own for own in labels if re.fullmatch(r"\S+ Marks?", own)]) == 1:
        names[labels.index(called[0])] = called[0]  # Tom Marks, beside Ann Lee
    repeated = [name for name, n in Counter(names).items() if n > 1]
    if repeated:
        cause = f"several columns of marks are called {shown(repeated[0])}; give each its own name"
        raise DataError(cause, picker.sheet.source, picker.sheet.header_row or None)
    return names


def _wide(picker: Picker) -> MarksLayout:
    columns = list(picker.roles.get("score") or _rater_columns(picker))
    if len(columns) < 2 and "rater" in picker.asked.columns:
        return _by_criterion(picker, ONE_RATER)
    if len(columns) < 2:
        advice = Message(use_column("rater"), "; or, if each rater has a column, ", use_column("score", form="A+B+C"))
        if picker.sheet.name:
            advice += Message("; or, if each has a sheet, ", use_column("rater", "sheet"))
        advice += Message("; or, if each row holds one rater's marks, ", use_setting("rows", "rater"))
        advice += Message("; or, if one person gave them all, ", use_column("rater", "none"))
        raise picker.lacks("who gave the marks", advice)
    sure = "score" in picker.roles or any(picker.meanings[column].names_rater for column in columns)
    if crossed := _raters_by_criteria(picker, columns):
        return MarksLayout("wide by rater and criterion", crossed, sure)
    names = _distinct_names(picker, columns)
    return MarksLayout("wide by rater", [MarkColumn(c, name) for c, name in zip(columns, names, strict=True)], sure)


def _rater_columns(picker: Picker) -> list[int]:
    about = picker.meanings
    columns = [c for c in mark_columns(picker) if about[c].kind not in ("language", "writer", "summary")]
    columns += [c for c in picker.free("language") if picker.sheet.headers[c].top]
    numbered = [column for column in columns if about[column].names_rater]
    if len(numbered) > 1:
        others = [column for column in columns if column not in numbered]
        unknown = [
            c for c in others if not about[c].kind and about[c].rest_kind not in SCORES and "score" not in about[c].rest
        ]
        unknown = (
            [column for column in without_computed(picker, numbered + unknown) if column in unknown] if unknown else []
        )
        if len(unknown) >= len(numbered) and not any(about[c].rest for c in numbered):
            return without_summaries(picker, sorted(numbered + unknown), raters=True)
        picker.aside |= dict.fromkeys(unknown, "is not taken for a rater")
        return numbered
    if sum(names_criterion(about[column]) for column in columns) >= max(len(columns) / 2, 1):
        return columns if _raters_by_criteria(picker, columns) else []
    facts = [c for c in columns if about[c].rest.rpartition(" ")[2] in vocabulary.NO_RATERS]
    if len(facts) < len(columns) / 2 and not any(picker.sheet.headers[c].top for c in facts):
        picker.aside |= dict.fromkeys(facts, "is not taken for a rater")
        columns = [column for column in columns if column not in facts]
    # A lone `Score` beside the raters is the agreed mark; but Mark may be one of them.
    finals = [c for c in columns if about[c].kind in SCORES and key(picker.sheet.label(c)) != "mark"]
    if len(finals) < len(columns) - 1:
        picker.aside |= dict.fromkeys(finals, "is taken for an agreed mark, not a rater's")
        columns = [column for column in columns if column not in finals]
    elif len({plain_name(picker.sheet.label(column)) for column in finals}) == 1 or not all(
        plain_name(picker.sheet.label(c)) != picker.sheet.label(c) for c in finals
    ):
        return []
    return (
        without_summaries(picker, columns, raters=not any(picker.sheet.headers[c].top for c in columns))
        if len(columns) > 1
        else columns
    )


def _raters_by_criteria(picker: Picker, columns: list[int]) -> list[MarkColumn]:
    """Columns named for a rater and a criterion: in two header rows, as `rater1_style`, or as `Style (Ann)`."""
    headers = [picker.sheet.headers[column] for column in columns]
    if all(header.top for header in headers):
        parts = [(plain_name(header.top), plain_name(header.text)) for header in headers]
    elif all(picker.meanings[column].names_rater for column in columns):
        parts = [(_rater_part(header.name), _without_slot(header.name)) for header in headers]
    else:
        found = [re.fullmatch(r"(.+?) ?(?:[_:(\[/|]| - ) ?(.+?)[)\]]?", plain_name(h.name)[:120]) for h in headers]
        found = found if all(found) else [re.fullmatch(r"(.+)[ .-](\S+)", plain_name(h.name)[:120]) for h in headers]
        parts = [(match[1], match[2]) for match in found if match]
    sides = [{part[side] for part in parts} for side in (0, 1)]
    if len(set(parts)) < len(columns) or not all(1 < len(side) < len(parts) for side in sides):
        if all(header.top for header in headers) and len(sides[1]) == 1 and len(sides[0]) == len(parts):
            return [MarkColumn(column, part[0]) for column, part in zip(columns, parts, strict=True)]
        return []
    evidence = [sum(map(rater_evidence, side)) / len(side) for side in sides]
    top = picker.asked.options.top
    if top is None and evidence[0] == evidence[1]:
        if not headers[0].top and len(parts) < len(sides[0]) * len(sides[1]):
            return []  # first names and surnames, some of them shared
        cause = f"can't tell whether {shown(parts[0][0])} or {shown(parts[0][1])} is a rater"
        advice = Remedy("; ", use_setting("top", "rater"), " if it is the first, or else ", use_setting("top", "item"))
        raise DataError(cause + advice, picker.sheet.source)
    side = int(top == "item" if top else evidence[1] > evidence[0])
    return [MarkColumn(column, part[side], part[1 - side]) for column, part in zip(columns, parts, strict=True)]


def _rater_part(header: str) -> str:
    """`rater1` from `rater1_style`."""
    about = meaning(header)
    rest = re.sub(r"[\W_]*".join(map(re.escape, about.rest.split())), "", header, count=1, flags=re.IGNORECASE)
    name = plain_name(rest).strip(" _-:.,/|()[]")
    return name if meaning(name).names_rater and not meaning(name).rest else f"rater {about.slot}"


def rater_evidence(name: str) -> int:
    """1 for a name such as `Rater 2` or `Dr Lee`, -1 for one such as `Style`, and otherwise 0."""
    about = meaning(name)
    if about.names_rater or has_title(name):
        return 1
    return -int(about.kind in ("criterion", "language", "overall") or about.rest_kind in ("item", "task", "criterion"))
