"""`read_ratings`: a table of marks in any layout, as one row per rating."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.files.formats.sources import Source, open_source
from equimark.files.layout import namesakes, platform_sheets, rater_rows, sheets, stray_rows
from equimark.files.layout.layouts import ONE_RATER, RATING_ROLES, MarksLayout, find_layout
from equimark.files.layout.melting import Long, melt
from equimark.files.layout.roles import Instructions, Picker, joined
from equimark.files.layout.rubric_columns import layout_by_rubric
from equimark.files.options import ReadOptions, use_column, use_setting
from equimark.files.table import Cells, Notes, Sheet, TextTable, shown
from equimark.files.values.criteria import RubricCheck, spanning, stated_rubric
from equimark.files.values.headers import meaning
from equimark.files.values.names import lookalikes, rounded_by_excel
from equimark.files.values.scales import ScaleCheck
from equimark.files.values.times import NotTimesError, read_times

_KEYS = ("id", "rater", "item", "prompt")
_LONGEST_NAME = 1_000


def read_ratings(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    keep: Sequence[str] = (),
    options: ReadOptions | None = None,
    rubric: Rubric | None = None,
) -> Ratings:
    """Read human marks from a file or a DataFrame. `.reading` of the result tells how.

    `columns` maps a role (`id`, `rater`, `score`, `item`, `time`, `prompt`, `facet`) to a column:
    `"type+criterion"` joins two, and `"none"` leaves the role empty. `scale` is `"MIN:MAX[:STEP]"`, or labels from
    lowest to highest. `keep` names columns to carry into the output. A `rubric` names the criteria and their scales.
    """
    asked = replace(Instructions.of(columns, spanning(rubric) if rubric else scale, keep, options), rubric=rubric)
    with open_source(source, asked.options, asked.wanted, essays=False) as opened:
        planned = sheets.fitting(opened, lambda sheet: _plan(sheet, asked), asked.options)
    parts = [_MarksSheet(*plan, melt(*plan)) for plan in planned]
    if len(parts) > 1:
        _check_joinable(parts, asked.options)
        namesakes.warn_across([(part.picker, part.table) for part in parts])
    return _Assembly(parts, parts[0].picker.asked).ratings()


def held_to_rubric(ratings: Ratings, rubric: Rubric) -> Ratings:
    """Ratings that are already read, checked against a rubric as `read_ratings` would have."""
    table, source, scale = ratings.table, ratings.reading.source, ratings.declared_scale

    def error_at(at: int, cause: str) -> DataError:
        return DataError(cause, source, int(table["row"].iloc[at]) if "row" in table else None)

    cells = Cells.of(table["score"].map(scale.label if scale and scale.labels else "{:.10g}".format).tolist())
    items = Cells.of(table["item"].tolist()) if "item" in table else None
    check = RubricCheck(cells, items, np.full(len(table), np.nan), source, error_at, Notes(), ReadOptions())
    values, items, rubric = check.read(rubric)
    table = table.assign(score=values, item=items.series().to_numpy())
    return replace(ratings, table=table, declared_scale=spanning(rubric), rubric=rubric)


@dataclass(frozen=True)
class _MarksSheet:
    """One sheet's marks, as they stand and melted."""

    picker: Picker
    layout: MarksLayout
    table: TextTable
    long: Long


def _plan(sheet: Sheet, asked: Instructions) -> tuple[tuple[Picker, MarksLayout, TextTable], bool]:
    table, asked = platform_sheets.as_marks(sheet, sheet.whole(asked.options), asked)
    # Totals would mislead the guess, and their label may stand in any of the first columns.
    for column in [c for c, cells in enumerate(table.columns) if any(cells.values)][:1]:
        if meaning(sheet.headers[column].name).kind not in ("item", "task", "prompt", "background", "time"):
            labels = table.columns[column]
            table = stray_rows.without(sheet, table, labels, stray_rows.summaries_of(table, column, asked.marks))
    picker = Picker(*rater_rows.as_long(sheet, table, asked), RATING_ROLES)
    layout = layout_by_rubric(picker, asked.rubric) if asked.rubric else find_layout(picker)
    sheet, table = picker.sheet, picker.table
    for role in ("id", "rater", "item"):
        for column in picker.roles.get(role, ()):
            summaries = stray_rows.summaries_of(table, column, asked.marks)
            if role == "item":  # `Final` is a common name for a task
                summaries &= table.columns[column].where(lambda text: "fin" not in text.lower())
                if rubric := asked.rubric:
                    summaries &= ~table.columns[column].where(rubric.find)
            if not summaries.all():
                table = stray_rows.without(sheet, table, table.columns[column], summaries)
    if len(table) > 3:
        summaries = stray_rows.computed_last_row([asked.marks.numbers(table.columns[m.column]) for m in layout.marks])
        if summaries.any():
            sheet.notes.warn(f"row {table.rows[-1]} holds the sums or means of the rows above, and is left out")
            table = stray_rows.without(sheet, table, table.columns[picker.roles["id"][0]], summaries)
    return (picker, layout, namesakes.told_apart(picker, table)), layout.sure


def _check_joinable(parts: list[_MarksSheet], options: ReadOptions) -> None:
    """Without the user's word, sheets are joined only if they are plainly one per class, or one per rater."""
    opened = [part.picker.sheet for part in parts]
    longs = [part.long for part in parts]
    if len({tuple(long.names) for long in longs}) > 1:
        raise sheets.which_sheet(opened, "hold marks, but with different columns")
    if options.sheet is None:
        ids = [essay for long in longs for essay in long.names["id"].values]
        raters = [rater for long in longs for rater in long.names["rater"].values]
        alike = len({tuple(sheet.headers) for sheet in opened}) == 1
        if not alike or not (len(set(ids)) == len(ids) or len(set(raters)) == len(raters) == len(parts)):
            raise sheets.which_sheet(
                opened, "all hold marks", Remedy(", or, to join them, ", use_setting("sheet", "all"))
            )


class _Assembly:
    """The checks and the conversions that need all of the ratings at once."""

    def __init__(self, parts: list[_MarksSheet], asked: Instructions) -> None:
        self._parts, self._asked = parts, asked
        self._picker, self._notes = parts[0].picker, parts[0].picker.sheet.notes
        self._long = Long.concat([part.long for part in parts])
        self._ends = np.cumsum([len(part.long.rows) for part in parts])

    def _error_at(self, position: int, cause: str) -> DataError:
        part = self._parts[int(np.searchsorted(self._ends, position, side="right"))]
        sheet = part.picker.sheet
        if len(part.layout.marks) > 1:
            cause = f"in the column {shown(sheet.label(int(self._long.columns[position])))}, " + cause
        return DataError(cause, sheet.source, int(self._long.rows[position]))

    def ratings(self) -> Ratings:
        long, asked, names = self._long, self._asked, self._long.names
        if not len(long.rows):
            raise DataError("it holds no marks", self._picker.sheet.source)
        values, scale, rubric = self._marks()
        facets = self._facets()
        self._check_repeats(facets)
        self._check_names()
        frame = pd.DataFrame({role: names[role].series() for role in ("id", "rater")})
        frame["score"] = values
        for role in ("item", "prompt"):
            if role in names:
                frame[role] = names[role].series()
        if "time" in names:
            self._add_times(frame)
        frame["row"] = long.rows
        kept = None
        if asked.keep:
            frames = [part.picker.kept_frame(part.table.take(part.long.positions)) for part in self._parts]
            kept = pd.concat(frames, ignore_index=True)
        readings = [p.picker.reading(f"{p.picker.sheet.form}, {p.layout.name}", _described(p)) for p in self._parts]
        reading = sheets.as_one([part.picker.sheet for part in self._parts], readings)
        return Ratings(frame, scale, kept, reading, rubric, facets)

    def _marks(self) -> tuple[Floats, Scale | None, Rubric | None]:
        """The marks as numbers, and the scale and the rubric that the user or the file states."""
        long, asked, items = self._long, self._asked, self._long.names.get("item")
        where = self._error_at, self._notes, asked.options
        if asked.rubric:
            check = RubricCheck(long.marks, items, long.high, self._picker.sheet.source, *where)
            values, long.names["item"], held_to = check.read(asked.rubric)
            return values, spanning(held_to), held_to
        marks, rubric = asked.marks.read(long.marks, self._error_at), None
        if items is not None:
            by_header = any(mark.item for mark in self._parts[0].layout.marks)
            rubric = stated_rubric(
                marks, long.names["id"], items, long.low, long.high, asked.scale, by_header=by_header
            )
        own_scales = rubric and len({own.scale for own in rubric.criteria}) > 1
        given = spanning(rubric) if rubric and own_scales else asked.scale
        scale = ScaleCheck(marks, long.low, long.high, long.names.get("prompt"), items, *where).settle(given)
        return marks.values, scale, rubric

    def _facets(self) -> pd.DataFrame | None:
        """Each further facet's level, for each mark."""
        frames = [
            pd.DataFrame(
                {
                    part.picker.sheet.label(column): joined(part.table, (column,)).take(part.long.positions).series()
                    for column in part.picker.roles.get("facet", ())
                }
            )
            for part in self._parts
        ]
        return pd.concat(frames, ignore_index=True) if self._picker.roles.get("facet") else None

    def _add_times(self, frame: pd.DataFrame) -> None:
        def error_at(position: int, cause: str) -> DataError:
            place = self._error_at(position, cause)  # which names the column of the mark, not of the time
            return DataError(cause, place.source, place.row)

        try:
            frame["time"] = read_times(self._long.names["time"], self._asked.options.dates, error_at, self._notes)
        except NotTimesError:
            if "time" in self._asked.columns:
                raise
            label = self._picker.labels(self._picker.roles["time"])
            self._notes.warn(f"the column {label} holds neither dates nor numbers, so drift can't be measured")
            for part in self._parts:
                part.picker.taken.difference_update(part.picker.roles.pop("time"))

    def _check_names(self) -> None:
        for role, noun in (("rater", "raters"), ("item", "items"), ("prompt", "prompts"), ("id", "IDs")):
            values = self._long.names[role].values if role in self._long.names else []
            if role != "prompt" and max(map(len, values), default=0) > _LONGEST_NAME:
                at = int(self._long.names[role].where(lambda name: len(name) > _LONGEST_NAME).argmax())
                raise self._error_at(at, f"the {role} has over {_LONGEST_NAME:,} characters; is it the right column?")
            for warning in lookalikes(values, noun):
                self._notes.warn(warning)

    def _check_repeats(self, further: pd.DataFrame | None) -> None:
        long, picker = self._long, self._picker
        keys = pd.DataFrame({role: long.names[role].codes for role in _KEYS if role in long.names})
        keys = keys if further is None else keys.join(further.add_prefix("facet "))
        repeats = keys.duplicated().to_numpy()
        if rounded := rounded_by_excel(long.names["id"].values):
            cause = f"a spreadsheet has rounded IDs such as {rounded[0]}, which have lost digits"
            merged = repeats & long.names["id"].where(set(rounded).__contains__)
            if merged.any():
                cause += " and now merge several essays; enter them again, and store them as text"
                raise DataError(cause, picker.sheet.source, int(long.rows[merged.argmax()]))
            self._notes.warn(f"{cause}, and may now merge several essays; store them as text")
        if not repeats.any():
            return
        first = int(repeats.argmax())
        facets = self._settling_columns(keys, int(repeats.sum())) if len(self._parts) == 1 else ()
        if not self._parts[0].layout.sure and repeats.mean() > 0.3:
            long_form = Message(use_column("rater"), " and ", Hint("columns", key="score", form="NAME"))
            wide_form = Message(", or, if each rater has a column, ", use_column("score", form="A+B+C"))
            raise picker.lacks("the layout: the IDs repeat, but no column names the raters", long_form, wide_form)
        whose = f"essay {shown(long.names['id'][first])}, rater {shown(long.names['rater'][first])}"
        how_many = count(int(repeats.sum()), "rating repeats", "ratings repeat")
        message = f"{how_many} an earlier one by the same rater, and all are kept"
        message += f" (the first is in row {long.rows[first]}: {whose})"
        if facets:
            item, essay = ((*picker.roles[role], *facets) for role in ("item", "id"))
            as_item = Message(use_column("item", picker.expression(sorted(item))), " if that is a task or a criterion")
            as_id = Message(use_column("id", picker.expression(essay)), " if they are different essays")
            advice = Remedy(": ", as_item, ", or ", as_id)
            message += f". They differ in {picker.labels(facets)}, which took no role" + advice
        self._notes.warn(message)

    def _settling_columns(self, keys: pd.DataFrame, repeats: int) -> tuple[int, ...]:
        """The unused column, or two, that would best tell the repeated ratings apart."""
        picker, table = self._picker, self._parts[0].table
        rows = np.flatnonzero(keys.duplicated(keep=False))
        groups = keys.iloc[rows].groupby(list(keys)).ngroup().to_numpy()
        positions = self._long.positions[rows]
        free = [c for c in picker.free() if picker.meanings[c].kind != "remark" and not picker.counts_rows(c)]
        free = sorted(free, key=lambda column: len(table.columns[column].values))[:6]
        best: tuple[int, ...] = ()
        fewest = repeats / 2 + 0.1
        for columns in (*combinations(free, 1), *combinations(sorted(free), 2)):
            codes = {column: table.columns[column].codes[positions] for column in columns}
            left = int(pd.DataFrame({-1: groups, **codes}).duplicated().sum())
            if left < fewest:
                best, fewest = columns, left
            if not fewest:
                break
        return best


def _described(part: _MarksSheet) -> dict[str, str]:
    picker, marks = part.picker, part.layout.marks
    described = {role: picker.expression(picker.roles[role]) for role in RATING_ROLES if picker.roles.get(role)}
    raters = dict.fromkeys(picker.expression(mark.rater) for mark in marks if not isinstance(mark.rater, str))
    described["rater"] = listing(raters, 8) or ("(one rater)" if marks[0].rater == ONE_RATER else "(the headers)")
    described["score"] = listing((picker.sheet.label(mark.column) for mark in marks), 8)
    if any(mark.item for mark in marks):
        described["item"] = "+".join(filter(None, [described.get("item"), "(the headers)"]))
    return {role: described[role] for role in RATING_ROLES if role in described}
