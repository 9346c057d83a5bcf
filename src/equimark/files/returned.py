"""Reading a table that `score` wrote, which a person may have saved again, and the marks that humans gave after it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from equimark.core.arrays import Ints
from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.reading import Reading
from equimark.files.formats.sources import Source
from equimark.files.layout import namesakes, sheets, stray_rows
from equimark.files.layout.roles import Instructions, Picker, joined
from equimark.files.options import ReadOptions, use_column
from equimark.files.table import Cells, shown
from equimark.files.values.headers import key
from equimark.files.values.marks import Kind, MarkReader
from equimark.files.values.names import clean_name

TYPED = "human_mark"
"""The name to give a column of marks that is added to a table of scores."""

_NEEDED = ("id", "score", "estimate", "review")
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
    """A table of the machine's scores, read back."""

    table: pd.DataFrame
    """`id`, `score`, `estimate`, `review` and every other named column; text, but for the machine's scores."""
    rows: Ints
    reading: Reading
    judgements: tuple[str, ...]
    """The columns in which the machine judges the essay, as against those that were only carried along."""


@dataclass(frozen=True, eq=False)
class Returned:
    """The marks that humans gave to scored essays."""

    table: pd.DataFrame
    """One row per filled cell: `id`, `mark` (as typed), `rater` (or ""), and `row`."""
    reading: Reading
    columns: tuple[str, ...] = ()
    """Those that held the marks."""


def read_scored(source: Source, options: ReadOptions | None = None) -> Scored:
    """The table that scoring wrote, with its numbers and its `review` flags restored."""

    def plan(picker: Picker) -> None:
        if not _holds_scores(picker):
            what = Message("that ", Hint(job="score"), " wrote this table")
            raise picker.lacks(what, f"It needs the columns {', '.join(_NEEDED)}")

    picker = _open(source, Instructions.of(None, None, _NEEDED, options), plan)
    sheet, rows = picker.sheet, picker.table.rows
    columns: dict[str, object] = {}
    judgements = _judgements([header.name for header in sheet.headers])
    numeric = {name for name in judgements if name.startswith((*_OF_A_TRAIT, *_EFFECTS))} | {"duplicate_overlap"}
    for column, (header, cells) in enumerate(zip(sheet.headers, picker.table.columns, strict=True)):
        if header.name in columns:
            raise DataError(f"two columns are called {shown(header.name)}; rename one", sheet.source)
        if header.name == "id":
            columns["id"] = _ids(picker, (column,)).series()
        elif header.name == "review":
            _check(picker, column, lambda cell: key(cell) in _TRUTH, "is neither true nor false")
            columns["review"] = cells.where(lambda cell: _TRUTH[key(cell)])
        elif header.name in _NEEDED or (header.name in numeric and all(map(_is_number, cells.values))):
            _check(picker, column, _is_number, f"is not a number; type marks in a new column, {TYPED}")
            columns[header.name] = _PLAIN.numbers(cells)
        elif header.name:
            columns[header.name] = cells.map(_unguarded).series()
    table = pd.DataFrame(columns)
    wrong = (table["id"].duplicated() | (table["id"] == "")).to_numpy()
    if wrong.any():
        name = table["id"].iloc[int(wrong.argmax())]
        cause = f"the ID {shown(name)} appears again" if name else "the essay has no ID"
        raise DataError(cause, sheet.source, int(rows[wrong.argmax()]))
    return Scored(table, rows, picker.reading(sheet.form, {}), judgements)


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
    columns: Mapping[str, str] | None = None,
    options: ReadOptions | None = None,
) -> Returned:
    """Marks by essay: a row for each mark, or a column for each rater. It may be the table of scores itself.

    `essays` holds the IDs that were scored, so that a writer called Max is not taken for a row of maxima.
    """
    picker = _open(source, Instructions.of(columns, None, (), options), _plan_marks, essays)
    roles = picker.roles
    table = picker.table if _holds_scores(picker) else namesakes.told_apart(picker, picker.table)
    ids, raters = _ids(picker, roles["id"]), joined(table, roles["rater"]).series() if roles.get("rater") else None
    parts = []
    for column in roles["score"]:
        rater = raters if raters is not None else picker.sheet.label(column) if len(roles["score"]) > 1 else ""
        cells = table.columns[column]
        part = pd.DataFrame({"id": ids.series(), "mark": cells.series(), "rater": rater, "row": table.rows})
        parts.append(part[cells.filled()])
    named = {role: picker.expression(found) for role, found in roles.items() if found and role != "item"}
    return Returned(
        pd.concat(parts).sort_values("row", kind="stable", ignore_index=True),
        picker.reading(picker.sheet.form, named),
        tuple(map(picker.sheet.label, roles["score"])),
    )


def given_marks(pairs: Iterable[tuple[object, object]]) -> Returned:
    """From pairs of an ID and a mark. The IDs are tidied as those in a table are."""
    rows = [(_unguarded(clean_name(str(name))), str(mark), "", 0) for name, mark in pairs]
    return Returned(pd.DataFrame(rows, columns=["id", "mark", "rater", "row"]), Reading("marks"))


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
    picker.table = stray_rows.without(picker.sheet, table, labels, summaries)
    return picker


def _holds_scores(picker: Picker) -> bool:
    return {header.name for header in picker.sheet.headers}.issuperset(_NEEDED)


def _plan_marks(picker: Picker) -> None:
    names, beside_scores = [header.name for header in picker.sheet.headers], _holds_scores(picker)
    if "id" not in picker.roles:
        picker.give("id", *((names.index("id"),) if beside_scores else next(iter(picker.id_candidates()), ())))
    if not picker.roles["id"]:
        raise picker.lacks("which column holds the essays' IDs", use_column("id"))
    if beside_scores:
        own = [c for c, name in enumerate(names) if _NOT_MARKS.fullmatch(name)]
        if mistaken := [column for column in picker.roles.get("score", ()) if names[column] in _NEEDED]:
            raise DataError(f"{picker.labels(mistaken)} is the machine's own column", picker.sheet.source)
        picker.taken.update(own)
    if "score" not in picker.roles:
        picker.give("score", *_mark_columns(picker))
    if not picker.roles["score"]:
        advice = Remedy(", or ", use_column("score"), " (NAME+NAME for several raters)")
        raise picker.lacks("which column holds the human marks", f"Type them in a column called {TYPED}", advice)
    picker.guess("rater", "rater", "rater_name", "teacher")
    picker.guess("item", "item")
    if picker.roles.get("item") and len(joined(picker.table, picker.roles["item"]).values) > 1:
        cause = f"its marks seem to be by criterion ({picker.labels(picker.roles['item'])}), not for whole essays"
        raise DataError(
            cause + Remedy("; if they are overall marks, ", use_column("item", "none")), picker.sheet.source
        )


def _mark_columns(picker: Picker) -> list[int]:
    free = picker.free()
    typed = [column for column in free if is_typed(picker.sheet.label(column))]
    marked = [column for column in free if picker.is_filled(column)]
    slots = [c for c in marked if picker.meanings[c].slot and picker.meanings[c].rest_kind == "score"]
    slots += [c for c in marked if picker.meanings[c].names_rater and not picker.meanings[c].rest]
    slots = sorted({column for column in slots if picker.holds_marks(column)})
    if typed:
        return typed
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
