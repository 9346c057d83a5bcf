"""`read_essays` and `iter_essays`: essays from a table, a folder or a zip."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import CAUTIONS, OVERALL, Essays
from equimark.core.messages import Hint, Remedy
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.files.formats.sources import Source, open_source
from equimark.files.layout import online_text, sheets, stray_rows
from equimark.files.layout.essay_columns import ESSAY_ROLES, plan_essays
from equimark.files.layout.namesakes import class_columns
from equimark.files.layout.roles import Instructions, Picker, joined
from equimark.files.options import ReadOptions, use_column
from equimark.files.shares import Shares
from equimark.files.table import Cells, Notes, Sheet, TextTable, shown
from equimark.files.values.criteria import RubricCheck
from equimark.files.values.names import lookalikes, rounded_by_excel
from equimark.files.values.prose import normalise
from equimark.files.values.scales import ScaleCheck


def read_essays(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    keep: Sequence[str] = (),
    traits: Sequence[str] = (),
    scored: bool = True,
    options: ReadOptions | None = None,
    rubric: Rubric | None = None,
) -> Essays:
    """Read essays from a table, a DataFrame, or a folder or zip of documents. `.reading` of the result tells how.

    `columns` maps a role (`id`, `text`, `score`, `prompt`, `writer`, `prompt_text`) to a column, where the guess is
    wrong. `traits` names further columns of scores. With `scored=False` no scores are read or checked.
    Each criterion of a `rubric` is a trait, held to its own scale.
    """
    asked = replace(Instructions.of(columns, scale, keep, options, traits), rubric=rubric)
    with open_source(source, asked.options, asked.wanted, essays=True) as opened:
        reader = _Reader(opened, asked, scored=scored)
        parts, cells = [], 0
        for part in reader.parts():
            parts.append(part)
            if (cells := cells + part.table.size) > asked.options.max_cells:
                raise asked.options.refusal("max_cells", f"it has {cells:,} cells or more", part.sheet.source)
    return reader.with_scores(parts, _unscored(parts, reader.reading()))


def iter_essays(
    source: Source,
    *,
    batch_size: int = 512,
    columns: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    options: ReadOptions | None = None,
    offer: Callable[[Shares], None] | None = None,
) -> Iterator[Essays]:
    """Unscored essays in input order, a batch at a time. Only a workbook or a JSON list is held whole.

    A batch's `.reading` has the warnings and the left-out rows that are new since the batch before.
    If the file can be shared out among workers, `offer` hears how before the first batch.
    """
    if batch_size < 1:
        raise UsageError("a batch must hold at least one essay")
    asked = Instructions.of(columns, None, keep, options)
    with open_source(source, asked.options, asked.wanted, essays=True) as opened:
        reader = _Reader(opened, asked, scored=False)
        if offer and (shares := reader.shares(batch_size)):
            offer(shares)
        held: list[_Batch] = []
        for part in reader.parts():
            held.append(part)
            # Some are always held back, so that the last batch can carry the last notes.
            if (n := sum(len(part.table) for part in held)) > batch_size:
                all_held, ready = _unscored(held, Reading()), (n - 1) // batch_size * batch_size
                for start in range(0, ready, batch_size):
                    yield replace(all_held.select(np.arange(start, start + batch_size)), reading=reader.reading())
                rest = all_held.select(np.arange(ready, n))
                held = [_Batch(part.sheet, rest.table, rest.kept, {})]
        yield _unscored(held, reader.reading())


@dataclass(frozen=True)
class _Batch:
    """Essays from some rows of one sheet, with their scores still as text."""

    sheet: Sheet
    table: pd.DataFrame
    kept: pd.DataFrame | None
    marks: dict[str, Cells]


def _unscored(parts: list[_Batch], reading: Reading) -> Essays:
    table = pd.concat([part.table for part in parts], ignore_index=True)
    kept = None if parts[0].kept is None else pd.concat([part.kept for part in parts], ignore_index=True)
    return Essays(table, kept=kept, reading=reading)


def _of_files(sheet: Sheet, table: TextTable) -> dict[str, Cells]:
    """What a folder's table says of each file, under the names that the essays' table has."""
    about = {header.name: cells for header, cells in zip(sheet.headers, table.columns, strict=True)}
    keys = {"platform_id": about["platform_id"], "platform_name": about["name"]} if "platform_id" in about else {}
    return {name: about[name] for name in ("problem", "file", *CAUTIONS)} | keys


class _Reader:
    """Goes once through the sheets that hold essays."""

    def __init__(self, opened: list[Sheet], asked: Instructions, *, scored: bool) -> None:
        self._asked, self._scored = asked, scored
        self._pickers = sheets.fitting(opened, self._plan, asked.options)
        chosen = [picker.sheet for picker in self._pickers]
        shapes = {(*(role for role, columns in p.roles.items() if columns), *p.traits) for p in self._pickers}
        if len(shapes) > 1 or (asked.options.sheet is None and len({tuple(s.headers) for s in chosen}) > 1):
            raise sheets.which_sheet(chosen, "hold essays, but with different columns")
        self._seen: dict[str, int] = {}
        """For each ID its row; or, in a table with a row per rating, the hash of its text."""
        about = self._pickers[0].meanings
        self._per_rating = "rater" in asked.columns or any(m.kind in ("rater", "rater_name") for m in about)
        self._merged = 0

    def _plan(self, sheet: Sheet) -> tuple[Picker, bool]:
        first = next(sheet.chunks, TextTable.of([]))
        picker = Picker(sheet, first, self._asked, (*ESSAY_ROLES, "score") if self._scored else ESSAY_ROLES)
        plan_essays(picker, scored=self._scored)
        return picker, picker.meanings[picker.roles["text"][0]].kind in ("text", "essay")

    def reading(self) -> Reading:
        readings = []
        for picker in self._pickers:
            roles = {role: picker.expression(picker.roles[role]) for role in ESSAY_ROLES if picker.roles.get(role)}
            traits = {trait: picker.sheet.label(column) for trait, column in picker.traits.items()}
            if picker.sheet.kind == "files":
                roles = {role: name for role, name in roles.items() if role != name} or {"id": "(the file names)"}
            readings.append(picker.reading(picker.sheet.form, {"id": "(the row numbers)", **roles, **traits}))
        return sheets.as_one([picker.sheet for picker in self._pickers], readings)

    def parts(self) -> Iterator[_Batch]:
        for picker in self._pickers:
            for chunk in chain([picker.table], picker.sheet.chunks):
                table = self._data_rows(picker, chunk)
                if len(table):
                    yield self._part(picker, table)
        if not self._seen:
            raise DataError("it holds no essays", self._pickers[0].sheet.source)

    def shares(self, batch_size: int) -> Shares | None:
        """With a copy of this reader, which holds neither the open file nor any row. Ask before reading."""
        sheet, picker, apart = self._pickers[0].sheet, copy.copy(self._pickers[0]), copy.copy(self)
        if sheet.on_disk is None:
            return None
        picker.sheet, picker.table = replace(sheet, chunks=iter(()), notes=Notes()), TextTable.of([])
        apart._pickers, apart._seen = [picker], {}
        shares = Shares(sheet.on_disk, sheet.header_row, apart._plain_essays, batch_size)
        return shares if shares.fit(self._pickers[0].table) else None

    def _plain_essays(self, table: TextTable) -> Essays | None:
        """Those of one chunk, if each row is an essay and there is nothing to tell."""
        own = copy.deepcopy(self)
        own._pickers[0].table, notes = table, own._pickers[0].sheet.notes
        essays = _unscored(list(own.parts()), Reading(own._pickers[0].sheet.source))
        return essays if len(essays) == len(table) and not notes.warnings else None

    def _data_rows(self, picker: Picker, table: TextTable) -> TextTable:
        sheet, roles = picker.sheet, picker.roles
        if sheet.kind == "files" or len(sheet.headers) == 1:
            return table
        texts = table.columns[roles["text"][0]]
        wordless = ~texts.where(lambda text: any(map(str.isalpha, text)))
        labels = table.columns[roles["id"][0]] if roles["id"] else texts
        summaries = stray_rows.summary_rows(labels) & (wordless if roles["id"] else True)
        table = stray_rows.without(sheet, table, labels, summaries)
        filled = table.filled()
        keep = filled | (sheet.kind == "frame" and not roles["id"])
        if roles["id"]:
            named = joined(table, roles["id"]).where(lambda name: name.strip("`~=_*- "))
            keep = named | table.columns[roles["text"][0]].filled()
            sheet.notes.leave_out(table.rows[filled & ~keep], "no ID and no text")
        return table if keep.all() else table.take(keep)

    def _part(self, picker: Picker, table: TextTable) -> _Batch:
        sheet, options = picker.sheet, self._asked.options
        texts = table.columns[picker.roles["text"][0]]
        for column in picker.roles["text"][1:]:
            texts = texts.join(table.columns[column], "\n")
        too_long = texts.where(lambda text: len(text) > options.max_essay_chars)
        if too_long.any():
            what = f"the essay has {len(texts[too_long.argmax()]):,} characters"
            raise options.refusal("max_essay_chars", what, sheet.source, int(table.rows[too_long.argmax()]))
        extras: dict[str, Cells] = {}
        if sheet.kind == "files":
            extras = _of_files(sheet, table)
        elif (worksheet := online_text.worksheet(sheet, table)) and picker.roles["text"] == (worksheet.text,):
            texts, extras = online_text.essays(worksheet, texts, sheet, options)
        texts, ids = texts.map(normalise), self._ids(picker, table)
        new = self._register(picker, table, ids, texts)
        if not all(new):
            table, texts, ids = table.take(new), texts.take(new), ids.take(new)
            extras = {name: cells.take(new) for name, cells in extras.items()}
        frame = pd.DataFrame({"id": ids.series(), "text": texts.series()})
        for role in ("prompt", "writer"):
            if picker.roles.get(role):
                frame[role] = joined(table, picker.roles[role]).series()
        if picker.roles.get("prompt_text"):
            frame["prompt_text"] = table.columns[picker.roles["prompt_text"][0]].map(normalise).series()
        frame = frame.assign(**{name: cells.series() for name, cells in extras.items()})
        if sheet.kind != "files":
            frame["row"] = table.rows
        marks = {trait: table.columns[column] for trait, column in picker.traits.items()}
        return _Batch(sheet, frame, picker.kept_frame(table), marks)

    def _ids(self, picker: Picker, table: TextTable) -> Cells:
        if not picker.roles["id"]:
            prefix = f"{picker.sheet.name}/" if len(self._pickers) > 1 else ""
            return Cells.of([f"{prefix}{row - picker.sheet.header_row}" for row in table.rows.tolist()])
        ids = joined(table, picker.roles["id"], picker.id_separator)
        blank = ~ids.filled()
        if blank.any():
            advice = Remedy(", or ", use_column("id"), " (", Hint("columns", "none", key="id"), " numbers the rows)")
            cause = f"the essay has no ID in {picker.labels(picker.roles['id'])}; give it one" + advice
            raise DataError(cause, picker.sheet.source, int(table.rows[blank.argmax()]))
        if rounded := rounded_by_excel(ids.values):
            picker.sheet.notes.warn(f"a spreadsheet has rounded IDs such as {rounded[0]}")
        return ids

    def _register(self, picker: Picker, table: TextTable, ids: Cells, texts: Cells) -> list[bool]:
        """Whether each row brings a new essay. A table with a row per rating may repeat an essay; no other may."""
        new = []
        for at, (essay, text, row) in enumerate(zip(ids.texts(), texts.texts(), table.rows.tolist(), strict=True)):
            earlier = self._seen.get(essay)
            new.append(earlier is None)
            if earlier is None:
                self._seen[essay] = hash(text) if self._per_rating else row
            elif self._per_rating and (not text or hash(text) == earlier):
                self._merged += 1
            else:
                raise self._duplicate(picker, table, at, essay, earlier)
        return new

    def _duplicate(self, picker: Picker, table: TextTable, at: int, essay: str, earlier: int) -> DataError:
        sheet = picker.sheet
        if sheet.kind == "files":
            cause = f"the duplicate ID {shown(essay)} comes from {table.columns[3][at]} and another file"
            return DataError(f"{cause}; remove one" + Remedy(", or ", use_column("id", "file")), sheet.source)
        where = "with another text" if self._per_rating else f"in row {earlier}"
        advice = Remedy(", or ", use_column("id"))
        if len(self._pickers) > 1:
            where, advice = "before", Remedy(", or choose one sheet with ", Hint("options", key="sheet", form="NAME"))
        elif picker.roles.get("prompt"):
            both = picker.expression((*picker.roles["id"], *picker.roles["prompt"]))
            advice = Remedy(", or ", use_column("id", both))
        elif classes := class_columns(picker):
            advice = Remedy(", or ", use_column("id", picker.expression((*classes, *picker.roles["id"]))))
        cause = f"duplicate essay ID: {shown(essay)} also stands {where}; give each essay its own" + advice
        return DataError(cause, sheet.source, int(table.rows[at]))

    def with_scores(self, parts: list[_Batch], essays: Essays) -> Essays:
        picker, traits = self._pickers[0], self._pickers[0].traits
        notes, source = picker.sheet.notes, essays.reading.source
        if self._merged:
            traits = {}
            roles = {role: name for role, name in essays.reading.columns.items() if role in ESSAY_ROLES}
            essays = replace(essays, reading=replace(essays.reading, columns=roles))
        if self._scored and not traits and (self._per_rating or any(m.names_rater for m in picker.meanings)):
            advice = Remedy("; to train on them, give it as ", Hint("ratings"), " too")
            notes.warn("it has raters' marks, and no one score per essay", advice)
        ends = np.cumsum([len(part.table) for part in parts])
        prompts = Cells.of(essays.table["prompt"].tolist()) if "prompt" in essays.table else None
        for warning in lookalikes(prompts.values if prompts else (), "prompts"):
            notes.warn(warning)
        scores, scales = {}, {OVERALL: self._asked.scale} if self._asked.scale and not traits else {}
        for trait, column in traits.items():

            def error_at(position: int, cause: str, column: int = column) -> DataError:
                sheet = parts[int(np.searchsorted(ends, position, side="right"))].sheet
                cause = f"in the column {picker.labels([column])}, " + cause
                return DataError(cause, sheet.source, int(essays.table["row"].iloc[position]))

            cells, about = Cells.concat(part.marks[trait] for part in parts), picker.meanings[column]
            if criterion := self._asked.rubric and self._asked.rubric.find(trait):
                tops = np.full(len(essays), about.high or np.nan)
                by_rubric = RubricCheck(cells, None, tops, source, error_at, notes, self._asked.options)
                scores[trait], scales[trait] = by_rubric.with_gaps(criterion)
                continue
            marks = self._asked.marks.read(cells, error_at)
            low, high = (np.full(len(essays), np.nan if end is None else end) for end in (about.low, about.high))
            check = ScaleCheck(marks, low, high, prompts, None, error_at, notes, self._asked.options)
            scores[trait] = marks.values
            if scale := check.settle(self._asked.scale):
                scales[trait] = scale
        reading = replace(essays.reading, warnings=essays.reading.warnings + notes.take_warnings(source))
        return replace(essays, scores=pd.DataFrame(scores), declared_scales=scales, reading=reading)
