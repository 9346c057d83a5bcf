"""Choosing among the sheets of a workbook, and telling of several as one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.reading import LeftOut, Reading
from equimark.core.wording import listing
from equimark.files.formats.sources import Source, open_source
from equimark.files.layout import platform_sheets
from equimark.files.layout.roles import Instructions, LayoutError, MissingColumnError, Picker
from equimark.files.options import ReadOptions
from equimark.files.table import Sheet, shown

T = TypeVar("T")


def fitting(sheets: list[Sheet], plan: Callable[[Sheet], tuple[T, bool]], options: ReadOptions) -> list[T]:
    """The plan for each sheet that holds what is looked for.

    `plan` also says whether a sheet's headers leave no doubt of it.
    """
    if len(sheets) == 1 or options.sheet not in (None, "all"):
        return [plan(sheet)[0] for sheet in sheets]
    found, failures = [], []
    for sheet in sheets:
        try:
            found.append((sheet, *plan(sheet)))
        except (LayoutError, MissingColumnError) as error:
            failures.append((len(sheet.headers), error))
    if not found:
        raise max(failures, key=lambda failure: failure[0])[1]
    if options.sheet is None and any(sure for _, _, sure in found):
        found = [entry for entry in found if entry[2]]
    chosen = {sheet.name for sheet, _, _ in found}
    if others := [shown(sheet.name) for sheet in sheets if sheet.name not in chosen]:
        advice = Remedy("; choose sheets with ", Hint("options", key="sheet", form="NAME[+NAME]"))
        found[0][0].notes.warn(f"not read: {listing(others)}", advice)
    return [result for _, result, _ in found]


def only_one(source: Source, asked: Instructions, roles: Sequence[str], plan: Callable[[Picker], None]) -> Picker:
    """The whole of the one table in a source for which `plan` can give out the roles."""

    def fit(sheet: Sheet) -> tuple[Picker, bool]:
        table, own = sheet.whole(asked.options), asked
        if "score" in roles:
            table, own = platform_sheets.as_marks(sheet, table, asked, with_scale=False)
        picker = Picker(sheet, table, replace(own, keep=()), roles)
        plan(picker)
        return picker, True

    with open_source(source, asked.options, asked.wanted, essays=False) as opened:
        found = fitting(opened, fit, asked.options)
    if len(found) > 1:
        raise which_sheet([picker.sheet for picker in found], "could each be meant")
    return found[0]


def which_sheet(sheets: Sequence[Sheet], trouble: str, *advice: str) -> DataError:
    """The error for sheets among which the user has to choose."""
    names = listing((shown(sheet.name) for sheet in sheets), 12)
    choose = Remedy("; choose with ", Hint("options", key="sheet", form="NAME"))
    return DataError(Message(f"the sheets {names} {trouble}", choose, *advice), _workbook_of(sheets[0]))


def _workbook_of(sheet: Sheet) -> str:
    return sheet.source.removesuffix(f", sheet {shown(sheet.name)}")


def as_one(sheets: Sequence[Sheet], readings: Sequence[Reading]) -> Reading:
    """One record for several sheets, each with its reading."""
    if len({sheet.name for sheet in sheets}) == 1:
        source, form = readings[0].source, readings[0].form
        left_out = [entry for reading in readings for entry in reading.left_out]
    else:
        source = _workbook_of(sheets[0])
        form = f"{readings[0].form}, sheets {listing(dict.fromkeys(shown(sheet.name) for sheet in sheets), 12)}"
        pairs = zip(sheets, readings, strict=True)
        left_out = [LeftOut(e.row, f"sheet {shown(sheet.name)}: {e.reason}") for sheet, r in pairs for e in r.left_out]
    warnings = dict.fromkeys(text for reading in readings for text in reading.warnings)
    unused = dict.fromkeys(name for reading in readings for name in reading.unused)
    pupils = readings[0].pupils
    return Reading(source, form, readings[0].columns, tuple(left_out), tuple(warnings), tuple(unused), pupils=pupils)
