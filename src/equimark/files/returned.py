"""Reading a table that `score` or `adjust` wrote, perhaps saved again, and the marks that humans gave after it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from equimark.core.arrays import Ints
from equimark.core.columns import SCORES, declared
from equimark.core.errors import DataError
from equimark.core.kept import with_kept
from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.core.wording import listing
from equimark.files.comments import Remarks, is_comment
from equimark.files.formats.sources import Source
from equimark.files.layout import namesakes, sheets, stray_rows
from equimark.files.layout.criterion_columns import CriterionColumn, criterion_columns, total_columns
from equimark.files.layout.mark_columns import names_criterion
from equimark.files.layout.roles import Instructions, Picker, joined
from equimark.files.options import ReadOptions, use_column
from equimark.files.table import Cells, shown
from equimark.files.values.criteria import criterion_named
from equimark.files.values.headers import ID_ROLES, key, meaning
from equimark.files.values.marks import Kind, MarkReader
from equimark.files.values.names import clean_name

TYPED = "human_mark"
"""The name to give a column of marks that is added to a table of scores."""

_NEEDED = ("id", "score", "estimate", "review")
_OF_ADJUST = ("id", "n_ratings", "raw_mean", "adjusted")
_MODERATION = ("moderated", "raw_mean", "raw_total", "correction")
_NO_MARKS = pd.DataFrame(columns=["id", "mark", "rater", "row", "item", "column", "marking"])
_OF_A_TRAIT = ("score", "estimate", "low", "high")
_EFFECTS = ("effect_length", "effect_vocabulary", "effect_sentences", "effect_content")
_NOT_MARKS = re.compile(r"(score|estimate|low|high|effect)(_.+)?|grade|label|review(_rank)?|doubt|flag_strength")
_GUARDED = re.compile(r"^'(?=[=+\-@])")
"""The apostrophe that keeps a spreadsheet from taking text for a formula."""
_PLAIN = MarkReader(None, ())
_TRUTH = {
    **dict.fromkeys(("true", "1", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("false", "0", "no", "falsch", "faux", "falso", "onwaar"), False),
}


@dataclass(frozen=True, eq=False)
class Scored:
    """A table of the machine's scores, or of moderated marks, read back."""

    table: pd.DataFrame
    """`id`, `score`, `estimate`, `review` and every other named column; text, but for the machine's scores."""
    rows: Ints
    reading: Reading
    judgements: tuple[str, ...]
    """The columns in which the machine judges the essay, as against those that were only carried along."""
    sheet: str
    """Its name in a workbook."""
    is_moderated: bool = False
    """Whether `adjust` wrote it. Its `score` and `estimate` are then both the moderated mark."""


@dataclass(frozen=True, eq=False)
class Returned:
    """The marks that humans gave to scored essays."""

    table: pd.DataFrame
    """One row per filled cell: `id`, `mark` (as typed), `row`, and `rater`, `item` (its criterion) and `column`,
    which may be empty. The marks that one person gave together have the same `rater` and `marking`."""
    reading: Reading
    columns: tuple[str, ...] = ()
    """Those that held the marks."""
    remarks: Remarks | None = None


def read_scored(source: Source, options: ReadOptions | None = None) -> Scored:
    """The table that scoring wrote, with its numbers and its `review` flags restored."""

    def plan(picker: Picker) -> None:
        if not _is_output(picker):
            what = Message("that ", Hint(job="score"), " or ", Hint(job="adjust"), " wrote this table")
            raise picker.lacks(what, f"It needs the columns {', '.join(_NEEDED)}, or those of scores.csv")

    picker = _open(source, Instructions.of(None, None, _NEEDED, options), plan)
    sheet, names = picker.sheet, [header.name for header in picker.sheet.headers]
    if _holds_moderated(picker):
        if "moderated" not in names:
            cause = "it has no moderated marks, since an earlier version wrote it"
            raise DataError(cause + Remedy("; run ", Hint(job="adjust"), " again"), sheet.source)
        table = _restored(picker, ("moderated",), _MODERATION)
        _check_ids(picker, table.filter(["id", "prompt"]))
        marks = pd.DataFrame({"score": table["moderated"], "estimate": table["moderated"], "review": False})
        judgements = ("score", "estimate", *(["grade"] if {"raw_grade", "grade"} <= set(names) else []))
        return Scored(
            with_kept(marks, table), picker.table.rows, picker.reading(sheet.form, {}), judgements, sheet.name, True
        )
    judgements = _judgements(names)
    numeric = {name for name in judgements if name.startswith((*_OF_A_TRAIT, *_EFFECTS))} | {"duplicate_overlap"}
    table = _restored(picker, _NEEDED, numeric)
    _check_ids(picker, table[["id"]])
    return Scored(table, picker.table.rows, picker.reading(sheet.form, {}), judgements, sheet.name)


def _restored(picker: Picker, needed: Collection[str], numeric: Collection[str]) -> pd.DataFrame:
    """The named columns. Those that are `needed` must hold numbers or flags, and the `numeric` may."""
    sheet = picker.sheet
    columns: dict[str, object] = {}
    for column, (header, cells) in enumerate(zip(sheet.headers, picker.table.columns, strict=True)):
        if header.name in columns:
            raise DataError(f"two columns are called {shown(header.name)}; rename one", sheet.source)
        if header.name == "id":
            columns["id"] = _ids(picker, (column,)).series()
        elif header.name == "review" and header.name in needed:
            _check(picker, column, lambda cell: key(cell) in _TRUTH, "is neither true nor false")
            columns["review"] = cells.where(lambda cell: _TRUTH[key(cell)])
        elif header.name in needed or (header.name in numeric and all(map(_is_number, cells.values))):
            _check(picker, column, _is_number, f"is not a number; type marks in a new column, {TYPED}")
            columns[header.name] = _PLAIN.numbers(cells)
        elif header.name:
            columns[header.name] = cells.map(_unguarded).series()
    return pd.DataFrame(columns)


def _check_ids(picker: Picker, keys: pd.DataFrame) -> None:
    wrong = (keys.duplicated() | (keys["id"] == "")).to_numpy()
    if wrong.any():
        name = keys["id"].iloc[int(wrong.argmax())]
        cause = f"the ID {shown(name)} appears again" if name else "the essay has no ID"
        raise DataError(cause, picker.sheet.source, int(picker.table.rows[wrong.argmax()]))


def _judgements(names: Sequence[str]) -> tuple[str, ...]:
    """A kept column may be called `grade` or `high_school`. The machine's own grade and label stand before `doubt`."""
    traits = [name.removeprefix("estimate") for name in names if name.partition("_")[0] == "estimate"]
    traits = [ending for ending in traits if not ending or f"score{ending}" in names]
    early = names[: names.index("doubt")] if "doubt" in names else names
    own = {*(name + ending for ending in traits for name in _OF_A_TRAIT), *(f"label{e}" for e in traits if e)}
    own |= {*_EFFECTS, "explanation", *({"grade", "label"} & set(early))}
    return tuple(name for name in names if name in own)


def read_returned(
    source: Source,
    *,
    essays: Collection[str] = (),
    rubric: Rubric | None = None,
    columns: Mapping[str, str] | None = None,
    options: ReadOptions | None = None,
    may_lack_marks: bool = False,
) -> Returned:
    """Marks by essay: a row for each mark, or a column for each rater or criterion. It may be the table of scores.

    `essays` holds the IDs that were scored, so that a writer called Max is not taken for a row of maxima.
    With `may_lack_marks`, the table of scores needs none, and nor does a table of comments.
    """
    criteria: dict[Picker, dict[int, CriterionColumn]] = {}

    def plan(picker: Picker) -> None:
        criteria[picker] = _plan_marks(picker, rubric, may_lack_marks)

    picker = _open(source, replace(Instructions.of(columns, None, (), options), rubric=rubric), plan, essays)
    roles, wide = picker.roles, criteria[picker]
    table = picker.table if _is_output(picker) else namesakes.told_apart(picker, picker.table)
    ids, raters = _ids(picker, roles["id"]), joined(table, roles["rater"]).series() if roles.get("rater") else None
    items = _items(picker, rubric) if rubric and roles.get("item") and not wide else ""
    parts, several = [], len(roles["score"]) > 1
    for column in roles["score"]:
        cells, own, label = table.columns[column], wide.get(column), picker.sheet.label(column)
        rater = own.rater if own else label if several and not wide else ""
        given = {"id": ids.series(), "mark": cells.series(), "rater": rater if raters is None else raters}
        part = pd.DataFrame(given | {"row": table.rows, "item": own.criterion if own else items})
        part = part.assign(column=label if several or rubric else "", marking=part["row"] if wide else 0)
        parts.append(part[cells.filled()])
    marks = pd.concat(parts).sort_values("row", kind="stable", ignore_index=True) if parts else _NO_MARKS
    if wide:
        marks = _without_sums_of_nothing(marks)
    named = {role: picker.expression(found) for role, found in roles.items() if found and (role != "item" or rubric)}
    labels = tuple(map(picker.sheet.label, roles["score"]))
    reading, unused = (
        picker.reading(picker.sheet.form, named),
        [(picker.sheet.label(c), table.columns[c]) for c in picker.free()],
    )
    remarks = Remarks(reading.source, ids, items, unused, bool(reading.pupils))
    return Returned(_in_markings(marks, rubric), reading, labels, remarks)


def _items(picker: Picker, rubric: Rubric) -> list[str]:
    """Each row's criterion, and nothing for a total. A column that names one task throughout names no criteria."""
    cells = joined(picker.table, picker.roles["item"])
    found = {name: own.name for name in cells.values if (own := criterion_named(rubric, name))}
    unknown = cells.where(lambda name: name not in found and meaning(name).kind not in ("score", "summary"))
    if len(cells.values) > 1 and unknown.any():
        cause = f"{shown(cells[unknown.argmax()])} is not in the rubric, whose criteria are {listing(rubric.names, 12)}"
        raise DataError(cause, picker.sheet.source, int(picker.table.rows[unknown.argmax()]))
    return [found.get(name, "") for name in cells.texts()]


def _without_sums_of_nothing(marks: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's formula gives an unmarked row the total 0."""
    is_zero = marks["mark"].map(lambda cell: _PLAIN.parse(cell).value == 0) & ~marks["column"].map(is_typed)
    return marks[marks["row"].isin(marks["row"][marks["item"] != ""]) | ~is_zero.astype(bool)]


def _in_markings(marks: pd.DataFrame, rubric: Rubric | None) -> pd.DataFrame:
    """With a mark that repeats one by the same rater in a marking of its own."""
    if rubric and len(rubric.criteria) == 1 and rubric.criteria[0].weight == 1 and (marks["item"] == "").all():
        marks = marks.assign(item=rubric.names[0])
    repeats = marks.groupby(["id", "rater", "item", "marking"]).cumcount()
    return marks.assign(marking=marks.assign(repeat=repeats).groupby(["id", "marking", "repeat"]).ngroup())


def given_marks(pairs: Iterable[tuple[object, object]], rubric: Rubric | None = None) -> Returned:
    """From pairs of an ID and a mark, or a mapping of marks by criterion. IDs are tidied as in a table."""
    rows = []
    for name, given in pairs:
        for item, mark in given.items() if isinstance(given, Mapping) else [("", given)]:
            criterion = rubric and criterion_named(rubric, str(item))
            if item and not criterion:
                raise DataError(f"{shown(str(item))} is not a criterion of the rubric", "marks")
            rows.append(
                (_unguarded(clean_name(str(name))), str(mark), "", 0, criterion.name if criterion else "", "", 0)
            )
    return Returned(_in_markings(pd.DataFrame(rows, columns=_NO_MARKS.columns), rubric), Reading("marks"))


def is_typed(column: str) -> bool:
    """Whether the name is `human_mark`, or such as `Human mark 2`."""
    return key(column).startswith(key(TYPED))


def _open(source: Source, asked: Instructions, plan: Callable[[Picker], None], essays: Collection[str] = ()) -> Picker:
    picker = sheets.only_one(source, asked, ("id", "score", "rater", "item"), plan)
    table = picker.table.take(picker.table.filled())
    labels = table.columns[picker.roles["id"][0] if picker.roles.get("id") else 0]
    summaries = stray_rows.summary_rows(labels)
    if summaries.any():
        summaries &= ~labels.where(lambda label: clean_name(label) in essays)
    if _holds_scores(picker):  # there, an essay called Max is told from a summary by its `review`
        summaries &= ~table.columns[picker.find("review", "review")].filled()
    elif _holds_moderated(picker):  # and here by its number of ratings, which nobody sums up
        summaries &= ~table.columns[picker.find("n_ratings", "n_ratings")].where(str.isdecimal)
    picker.table = stray_rows.without(picker.sheet, table, labels, summaries)
    return picker


def _holds_scores(picker: Picker) -> bool:
    return {header.name for header in picker.sheet.headers}.issuperset(_NEEDED)


def _holds_moderated(picker: Picker) -> bool:
    return {header.name for header in picker.sheet.headers}.issuperset(_OF_ADJUST) and not _holds_scores(picker)


def _is_output(picker: Picker) -> bool:
    return _holds_scores(picker) or _holds_moderated(picker)


def _plan_marks(picker: Picker, rubric: Rubric | None, may_lack_marks: bool) -> dict[int, CriterionColumn]:
    """Give out the roles. The result has those columns of marks that are each of one criterion."""
    names, is_output, is_moderated = (
        [h.name for h in picker.sheet.headers],
        _is_output(picker),
        _holds_moderated(picker),
    )
    if "id" not in picker.roles:
        picker.give("id", *((names.index("id"),) if is_output else next(iter(picker.id_candidates()), ())))
    if not picker.roles["id"]:
        raise picker.lacks("which column holds the essays' IDs", use_column("id"))
    if _holds_scores(picker):
        if mistaken := [column for column in picker.roles.get("score", ()) if names[column] in _NEEDED]:
            raise DataError(f"{picker.labels(mistaken)} is the machine's own column", picker.sheet.source)
        picker.taken.update(column for column, name in enumerate(names) if _NOT_MARKS.fullmatch(name))
    only_typed = is_moderated and "score" not in picker.roles
    criteria = criterion_columns(picker, rubric, only_typed=only_typed, alone=not is_output) if rubric else {}
    picker.taken.update(criteria)
    typed = [column for column in picker.free() if is_typed(picker.sheet.label(column))]
    if "score" not in picker.roles:
        whole = typed if typed or criteria or is_moderated else _mark_columns(picker)
        if rubric and not (whole or is_output or any(own.rater for own in criteria.values())):
            whole = total_columns(picker)
        picker.give("score", *criteria, *whole)
    if not picker.roles["score"] and not is_moderated and not (may_lack_marks and _needs_no_marks(picker)):
        advice: Message = Remedy(", or ", use_column("score"), " (NAME+NAME for several raters)")
        where = f"Type them in a column called {TYPED}" + (", or in one for each criterion" if rubric else "")
        if not rubric and sum(names_criterion(picker.meanings[column]) for column in picker.free()) > 1:
            advice += Remedy(
                "; for marks by criterion, ", Use("rubric", form="FILE"), " or ", Hint("model", form="MODEL")
            )
        raise picker.lacks("which column holds the human marks", where, advice)
    picker.guess("rater", "rater", "rater_name", "teacher")
    picker.guess("item", "item")
    if not rubric and picker.roles.get("item") and len(joined(picker.table, picker.roles["item"]).values) > 1:
        cause = f"its marks seem to be by criterion ({picker.labels(picker.roles['item'])}), not for whole essays"
        advice = Remedy(
            "; ", Use("rubric", form="FILE"), " or, if they are overall marks, ", Hint("columns", "none", "item")
        )
        raise DataError(cause + advice, picker.sheet.source)
    return criteria


def _needs_no_marks(picker: Picker) -> bool:
    """Whether a table in which no marks were found is of use all the same. Numbers that may be marks get a warning."""
    others = [c for c in picker.free() if picker.is_filled(c) and not declared(picker.sheet.label(c), SCORES)]
    numeric = [c for c in others if picker.holds_marks(c) and picker.meanings[c].kind not in (*ID_ROLES, "background")]
    if not _holds_scores(picker):
        return not numeric and any(is_comment(picker.sheet.label(column)) for column in others)
    if numeric:
        advice = Remedy("; for human marks, ", use_column("score"))
        picker.sheet.notes.warn(f"no marks are taken from {picker.labels(numeric)}", advice)
    return True


def _mark_columns(picker: Picker) -> list[int]:
    marked = [column for column in picker.free() if picker.is_filled(column)]
    slots = [c for c in marked if picker.meanings[c].slot and picker.meanings[c].rest_kind == "score"]
    slots += [c for c in marked if picker.meanings[c].names_rater and not picker.meanings[c].rest]
    slots = sorted({column for column in slots if picker.holds_marks(column)})
    for kind in ("score", "overall", "grade", "teacher"):
        found = [c for c in marked if picker.meanings[c].kind == kind and (kind != "teacher" or picker.holds_marks(c))]
        if len(found) + bool(found and slots) > 1:
            advice = Message(use_column("score"), ", or NAME+NAME for several raters")
            raise picker.lacks(f"which of {picker.labels(found + slots)} holds the human marks", advice)
        if found:
            return found
    return slots


def _ids(picker: Picker, columns: tuple[int, ...]) -> Cells:
    return joined(picker.table, columns, picker.id_separator).map(_unguarded)


def _unguarded(text: str) -> str:
    return _GUARDED.sub("", text)


def _is_number(cell: str) -> bool:
    """Or a gap, which R saves as NA."""
    return not cell.strip() or _PLAIN.parse(cell).kind in (Kind.NUMBER, Kind.MISSING)


def _check(picker: Picker, column: int, is_right: Callable[[str], bool], complaint: str) -> None:
    cells = picker.table.columns[column]
    wrong = ~cells.where(is_right)
    if wrong.any():
        cause = f"in the column {picker.labels([column])}, {shown(cells[wrong.argmax()])} {complaint}"
        raise DataError(cause, picker.sheet.source, int(picker.table.rows[wrong.argmax()]))
