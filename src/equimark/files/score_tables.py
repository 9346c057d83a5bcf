"""Reading a table of machine and human scores, whose columns the user names."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError, UsageError
from equimark.core.messages import Hint, Remedy
from equimark.core.scale import Scale
from equimark.core.score_table import ScoreTable
from equimark.core.wording import count
from equimark.files.formats.sources import Source
from equimark.files.layout import sheets, stray_rows
from equimark.files.layout.roles import Instructions, Picker, joined
from equimark.files.options import ReadOptions, use_column
from equimark.files.table import Cells, TextTable, shown
from equimark.files.values.marks import Kind


def read_score_table(
    source: Source,
    machine: str,
    humans: Sequence[str],
    groups: Sequence[str] = (),
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    options: ReadOptions | None = None,
) -> ScoreTable:
    """The machine's and the humans' scores, with each row's groups.

    A row without a number in the machine's or the first human's column is left out, and listed.
    Scores needn't be levels. `columns` may name the `id`, which must not repeat.
    """
    names = [machine, *humans]
    if len(set(names)) < max(len(names), 2):
        raise UsageError("name one machine column and at least one human column, all different")
    asked = Instructions.of(columns, scale, [*names, *groups], options)
    naming = {**dict.fromkeys(groups, "groups"), **dict.fromkeys(humans, "human"), machine: "machine"}

    def plan(picker: Picker) -> None:
        picker.kept = {name: picker.find(name, option) for name, option in naming.items()}

    picker = sheets.only_one(source, asked, ["id"], plan)
    sheet = picker.sheet
    picker.table = _without_summaries(picker, names)
    _check_ids(picker)
    for column in picker.free("prompt")[:1]:
        if len(picker.table.columns[column].values) > 1:
            sheet.notes.warn(
                "the overall figures pool several prompts, which flatters them if the prompts' scales or means differ",
                Remedy(". Go by the figures of ", Hint("groups", sheet.label(column))),
            )
    values, scale = _numbers(picker, names)
    complete = np.ones(len(values), dtype=bool)
    for place, name in enumerate(names[:2]):
        gaps = np.isnan(values[:, place]) & complete
        sheet.notes.leave_out(picker.table.rows[gaps], f"no score in {shown(name)}")
        complete &= ~gaps
    if complete.sum() < 2:
        cause = f"fewer than two rows have a number in both {shown(machine)} and {shown(humans[0])}"
        raise DataError(cause, sheet.source)
    if not complete.all():
        rows = count(int((~complete).sum()), "row")
        sheet.notes.warn(f"left out {rows} without a machine score or a first human score")
    labels = pd.DataFrame({name: joined(picker.table, (picker.kept[name],)).take(complete).series() for name in groups})
    roles = {"machine": machine, "human": ", ".join(humans), **({"group": ", ".join(groups)} if groups else {})}
    return ScoreTable(values[complete, 0], values[complete, 1:], labels, scale, picker.reading(sheet.form, roles))


def _without_summaries(picker: Picker, names: Sequence[str]) -> TextTable:
    """Totals and averages are told by their label in the first column, or by being computed from the rows above."""
    table = picker.table
    summaries = stray_rows.summary_rows(table.columns[0]) & (0 not in picker.kept.values())  # a group may be Average
    if not summaries.any():
        numbers = [picker.asked.marks.numbers(table.columns[picker.kept[name]]) for name in names[1:]]
        summaries = stray_rows.computed_last_row(numbers)
    return stray_rows.without(picker.sheet, table, table.columns[0], summaries)


def _numbers(picker: Picker, names: Sequence[str]) -> tuple[Floats, Scale | None]:
    """Rows × columns, and the scale if it is stated. The columns are read together, so that letters share one scale."""
    reader, table, n = picker.asked.marks, picker.table, len(picker.table)
    cells = Cells.concat(table.columns[picker.kept[name]] for name in names)
    words = cells.where(lambda cell: reader.parse(cell).kind is Kind.OTHER)
    if words.any():
        at = int(words.argmax())
        picker.sheet.notes.warn(
            f"{count(int(words.sum()), 'cell')} without a number counted as missing, such as {shown(cells[at])} in "
            f"row {table.rows[at % n]}"
        )
        cells = Cells(np.where(words, len(cells.values), cells.codes), [*cells.values, ""]).take(np.arange(len(cells)))
    marks = reader.read(cells, lambda at, cause: DataError(cause, picker.sheet.source, int(table.rows[at % n])))
    return marks.values.reshape(len(names), n).T, picker.asked.scale or marks.scale


def _check_ids(picker: Picker) -> None:
    if "id" not in picker.roles:
        free = [column for column in picker.free() if column not in picker.kept.values()]
        named = [
            c for c in free if picker.meanings[c].kind in ("essay_id", "id") or picker.sheet.label(c) == "spkitemid"
        ]
        picker.give("id", *named[:1])
    if not picker.roles["id"]:
        return
    ids = joined(picker.table, picker.roles["id"])
    repeats = pd.Series(ids.codes).duplicated().to_numpy() & ids.filled()
    if repeats.any():
        at = int(repeats.argmax())
        cause = f"the ID {shown(ids[at])} appears again" + Remedy("; if rows may share one, ", use_column("id", "none"))
        raise DataError(cause, picker.sheet.source, int(picker.table.rows[at]))
