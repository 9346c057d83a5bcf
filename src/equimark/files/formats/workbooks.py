"""The sheets of xlsx, xls and ods files."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from equimark.core.errors import DataError
from equimark.core.wording import listing
from equimark.files.formats.header_row import to_sheet
from equimark.files.formats.streams import Stream
from equimark.files.formats.worker import TooBigError, TooSlowError, UnreadableError, Worker
from equimark.files.options import MB, ReadOptions
from equimark.files.table import Cells, Header, Notes, Row, Sheet, TextTable, shown, uncalculated
from equimark.files.values.headers import key

_BYTES_PER_CELL = 100


def open_workbook(stream: Stream, options: ReadOptions, wanted: frozenset[str]) -> list[Sheet]:
    """The sheets that the user named, or else all that are visible and not empty."""
    sheets = _unpack(stream, options)
    filled = [sheet for sheet in sheets if any(cell.strip() for row in sheet["rows"] for cell in row)]
    if not filled:
        raise DataError("it is empty", stream.source)
    chosen = [sheet for sheet in filled if sheet["visible"]] or filled
    if options.sheet is not None:
        chosen = _named(options.sheet, sheets, chosen, stream.source)
    opened = []
    for sheet in chosen:
        name = sheet["name"]
        source = f"{stream.source}, sheet {shown(name)}" if len(filled) > 1 else stream.source
        form = "workbook" if len(filled) > 1 else f"workbook, sheet {shown(name)}"
        table = to_sheet(_rows(sheet), source, form, Notes(), options, wanted, name=name)
        _note_unseen(sheet, table)
        opened.append(_with_sheet_column(table) if "sheet" in wanted else table)
    return opened


def _unpack(stream: Stream, options: ReadOptions) -> list[dict[str, Any]]:
    data = stream.read()
    try:
        with closing(Worker(500 * MB + _BYTES_PER_CELL * options.max_sheet_cells, options.max_seconds)) as worker:
            sheets: list[dict[str, Any]] = worker.run("workbook", data, cells=options.max_sheet_cells)
    except TooSlowError:
        raise options.refusal("max_seconds", "the workbook takes too long to unpack", stream.source) from None
    except TooBigError:
        what = "the workbook is damaged, or its sheets are too large (is there a stray cell far from the table?)"
        raise options.refusal("max_sheet_cells", what, stream.source) from None
    except UnreadableError as error:
        if "password" in str(error).lower() or "EncryptedPackage".encode("utf-16-le") in data:
            raise DataError("the workbook is locked with a password; save a copy without one", stream.source) from None
        raise DataError(f"it is damaged, or not a workbook ({error})", stream.source) from None
    return sheets


def _named(wish: str, sheets: list[dict[str, Any]], visible: list[dict[str, Any]], source: str) -> list[dict[str, Any]]:
    def find(name: str) -> dict[str, Any] | None:
        numbered = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == name.strip()]
        alike = [sheet for sheet in sheets if key(sheet["name"]) == key(name) != ""]
        return next(iter([sheet for sheet in sheets if sheet["name"] == name] + alike + numbered), None)

    if whole := find(wish):
        return [whole]
    if wish == "all":
        return visible
    found = [find(name) for name in wish.split("+")]
    if None in found:
        names = listing((shown(sheet["name"]) for sheet in sheets), 12)
        raise DataError(f"it has no sheet {shown(wish)}; its sheets are {names}", source)
    return [sheet for sheet in found if sheet]


def _rows(sheet: dict[str, Any]) -> Iterator[Row]:
    """A cell that is merged downwards belongs to each of its rows."""
    rows, top, left = sheet["rows"], sheet["top"], sheet["left"]
    room = sum(map(len, rows))
    for (first, column), (last, _) in sheet["merged"]:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]) and (room := room - last + first) >= 0:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return ((number, [""] * min(left, 26) + cells) for number, cells in enumerate(rows, top + 1))


def _note_unseen(sheet: dict[str, Any], table: Sheet) -> None:
    """Warn of filled rows and columns that are hidden, and of formulas that have no value."""
    rows, top, left = sheet["rows"], sheet["top"], sheet["left"]
    hidden = [n for n in sheet.get("hidden_rows", ()) if 0 < n - top <= len(rows) and any(rows[n - top - 1])]
    inside = [n for n in sheet.get("hidden_columns", ()) if 0 < n - left <= len(table.headers) - min(left, 26)]
    filled = [n for n in inside if any(row[n - left - 1] for row in rows)]
    labels = [f"{_letters(n)} ({shown(table.label(n - left - 1 + min(left, 26)))})" for n in filled]
    places = [
        f"{noun}{'s' if found[1:] else ''} {listing(found)}"
        for noun, found in (("row", hidden), ("column", labels))
        if found
    ]
    if places:
        table.notes.warn(f"what is hidden is read like the rest: {'; '.join(places)}. Delete what shouldn't count")
    if formulas := sheet.get("formulas"):
        places_of = {_letters(left + 1 + n): n + min(left, 26) for n in range(len(table.headers) - min(left, 26))}
        for letters, row in formulas:
            if letters in places_of:
                table.notes.formulas.setdefault(places_of[letters], {})[row] = f"{letters}{row}"
        table.notes.warn(uncalculated([f"{letters}{row}" for letters, row in formulas]))


def _letters(column: int) -> str:
    """A column's name in a spreadsheet, from its number: A for 1."""
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""


def _with_sheet_column(sheet: Sheet) -> Sheet:
    """The sheet with its name as a last column, `sheet`, from which the raters can be taken."""
    if any(key(header.name) == "sheet" for header in sheet.headers):
        return sheet
    chunks = (TextTable([*chunk.columns, Cells.constant(sheet.name, len(chunk))], chunk.rows) for chunk in sheet.chunks)
    return replace(sheet, headers=[*sheet.headers, Header("sheet")], chunks=chunks)
