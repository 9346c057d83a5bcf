"""How a table of marks is laid out: long, wide by rater or by criterion, or in pairs of rater and mark."""

import re
from collections import Counter
from dataclasses import dataclass

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.files.layout.mark_columns import SCORES, is_computed, mark_columns, names_criterion, without_summaries
from equimark.files.layout.roles import Columns, Picker
from equimark.files.options import use_column, use_setting
from equimark.files.table import shown
from equimark.files.values.headers import key, meaning, plain_name
from equimark.files.values.marks import Kind

RATING_ROLES = ("id", "rater", "score", "item", "time", "prompt", "facet")
ONE_RATER = "marker"
_IF_IT_IS_ONE = Remedy("; if it is one, ", use_column("score", form="A+B+C"), ", naming them all")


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
    candidates = [] if "id" in picker.roles else picker.id_candidates()
    picker.guess("prompt", "prompt")
    picker.guess("time", "time")
    if "item" not in picker.roles:
        picker.give("item", *[c for c in picker.free("task")[:1] + picker.free("item")[:1] if picker.is_filled(c)])
    if candidates:
        picker.give("id", *candidates[0])
    elif "id" not in picker.roles:
        _first_column_as_id(picker)
    if not picker.roles["id"]:
        raise picker.lacks("which column names the essays", use_column("id"))
    layout = _paired(picker) or _with_rater_column(picker) or _wide(picker)
    picker.taken.update(mark.column for mark in layout.marks)
    repeating = [columns for columns in candidates[1:] if not picker.is_unique(columns[0])]
    first = picker.roles["id"][0]
    if layout.name == "long" and repeating and picker.meanings[first].kind == "id" and picker.is_unique(first):
        picker.taken.discard(first)  # a database's key for the rating, beside the essay's own
        picker.give("id", *repeating[0])
    return layout


def _first_column_as_id(picker: Picker) -> None:
    filled = [column for column in range(len(picker.meanings)) if picker.is_filled(column)]
    names = [picker.sheet.headers[column].name for column in filled]
    if any(picker.asked.marks.parse(name).kind is Kind.NUMBER for name in names) and all(names):
        by_place = Remedy(", or ", use_setting("header", "none"), " and ", Hint("columns", "#1", "id"), " and so on")
        advice = Message(". If the table has no header, add one", by_place)
        raise picker.lacks("which column names the essays", use_column("id"), advice)
    free = [column for column in filled[:2] if column not in picker.taken]
    if len(free) == 2 and not names[0] and picker.counts_rows(free[0]) and not picker.holds_marks(free[1]):
        free = free[1:] if not picker.meanings[free[1]].kind else free
    about = picker.meanings[free[0]] if free else None
    picker.give("id", *(free[:1] if about and not about.kind and not about.names_rater else ()))


def _paired(picker: Picker) -> MarksLayout | None:
    """`rater1, score1, rater2, score2`, with one mark or several for each rater."""
    if "rater" in picker.roles:
        return None
    headers, seen, slots, raters = picker.sheet.headers, Counter[str](), {}, []
    for column in picker.free():
        header = headers[column]
        about = meaning(header.text)
        slots[column] = (header.top, about.slot, seen[header.name])
        seen[header.name] += 1
        named = about.names_rater and (not about.rest or about.rest_kind in ("id", "name", "number"))
        if named or about.kind in ("rater", "teacher") or (about.slot and about.rest_kind in ("rater", "rater_name")):
            raters.append(column)
    if not raters or (len(raters) == 1 and picker.meanings[raters[0]].kind):
        return None
    marks = list(picker.roles.get("score") or (c for c in mark_columns(picker) if c not in raters))
    groups = [[column for column in marks if slots.get(column) == slots[rater]] for rater in raters]
    times = Counter(meaning(headers[column].text).rest for group in groups for column in group)
    if max(times.values(), default=0) > 1:  # a column that only one rater has is a total, or something else
        groups = [[c for c in group if times[meaning(headers[c].text).rest] > 1] for group in groups]
    if "score" in picker.roles or not all(groups):
        marks = [c for c in marks if picker.meanings[c].kind != "summary"]
        ends = [*raters[1:], len(headers)]
        following = [[c for c in marks if rater < c < end] for rater, end in zip(raters, ends, strict=True)]
        groups = following if len(set(map(len, following))) == 1 or not any(groups) else groups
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
    names = _distinct_names(picker, columns)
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
    if len(scores) > 1:
        several = Message(" for one, or ", use_column("score", picker.expression(scores)), " if they are criteria")
        raise picker.lacks(f"which of {picker.labels(scores)} holds the marks", use_column("score"), several)
    if scores and not (len(others) > 1 and is_computed(picker, scores[0], others)):
        if len(criteria) > 1 and not picker.roles["item"]:
            advice = Remedy("; to use the criteria instead, ", use_column("score", picker.expression(criteria)))
            picker.sheet.notes.warn(f"the marks are taken from {picker.labels(scores)}", advice)
        return scores
    if not criteria and "overall" not in (kinds[column] for column in others):
        others = [column for column in others if kinds[column] != "language"] if len(others) < 3 else others
    for column in picker.free("background"):
        if key(picker.sheet.label(column)) in ("form", "length") and picker.holds_marks(column) and others:
            picker.sheet.notes.warn(f"{picker.labels([column])} is not taken for a criterion", _IF_IT_IS_ONE)
    if len(others) > 1:
        return without_summaries(picker, others)
    single = [c for c in picker.free("overall", "grade", "summary") if picker.is_filled(c)]
    single = sorted(single, key=lambda column: not picker.holds_marks(column)) or others
    if not single:
        raise picker.lacks("which column holds the marks", use_column("score"))
    return single[:1]


def _distinct_names(picker: Picker, columns: list[int]) -> list[str]:
    names = [plain_name(picker.sheet.label(column)) for column in columns]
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
        unknown = [column for column in unknown if not is_computed(picker, column, numbered)]
        if len(unknown) >= len(numbered) and not any(about[c].rest for c in numbered):
            return without_summaries(picker, sorted(numbered + unknown))
        if unknown:
            picker.sheet.notes.warn(f"{picker.labels(unknown)} is not taken for a rater", _IF_IT_IS_ONE)
        return numbered
    if sum(names_criterion(about[column]) for column in columns) >= max(len(columns) / 2, 1):
        return columns if _raters_by_criteria(picker, columns) else []
    # A lone `Score` beside the raters is the agreed mark; but Mark may be one of them.
    finals = [c for c in columns if about[c].kind in SCORES and key(picker.sheet.label(c)) != "mark"]
    if len(finals) < len(columns) - 1:
        for column in finals:
            picker.sheet.notes.warn(
                f"{picker.labels([column])} is taken for an agreed mark, not a rater's, and is not read"
            )
        columns = [column for column in columns if column not in finals]
    elif len({plain_name(picker.sheet.label(column)) for column in finals}) == 1 or not all(
        plain_name(picker.sheet.label(c)) != picker.sheet.label(c) for c in finals
    ):
        return []
    return without_summaries(picker, columns) if len(columns) > 1 else columns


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
    evidence = [sum(map(_rater_evidence, side)) / len(side) for side in sides]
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


def _rater_evidence(name: str) -> int:
    about = meaning(name)
    if about.names_rater or re.match(r"(mr|mrs|ms|miss|dr|herr|frau|mme|sr|sra|prof)\b", name, re.IGNORECASE):
        return 1
    return -int(about.kind in ("criterion", "language", "overall") or about.rest_kind in ("item", "task", "criterion"))
