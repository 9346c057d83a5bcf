"""A workbook of plain tables, streamed a block of rows at a time. A library that takes cell by cell is far slower."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from html import escape
from typing import BinaryIO

from equimark.core.errors import UsageError
from equimark.files.output.atomic import PathLike

Cell = str | int | float | bool | None

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_BYTES = 1_048_576, 16_384, 32_767, 2_000_000_000
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATIONS = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"', f"{_SCHEMAS}/officeDocument/2006/relationships"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_TEXT, _HEADING = 1, 2
"""Their places among the styles. Format 49 keeps a cell text even when it is edited."""
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill>'
    '<patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="2"><border><left/><right/><top/><bottom/><diagonal/></border><border><left/><right/><top/>'
    '<bottom style="thin"><color auto="1"/></bottom><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="3">'
    '<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
    '<xf numFmtId="49" fontId="1" fillId="0" borderId="1" xfId="0" applyNumberFormat="1" applyFont="1" '
    'applyBorder="1"/></cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)
_FROZEN_HEADER = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'


class Workbook:
    """Sheets with a header each, which are written one after another. `path` is for messages."""

    def __init__(self, archive: zipfile.ZipFile, open_sheet: ExitStack, path: PathLike) -> None:
        self._archive, self._open_sheet, self._path = archive, open_sheet, path
        self._names: list[str] = []

    def start(self, name: str, headers: Sequence[str]) -> None:
        """End the sheet before, and begin another."""
        if len(headers) > _MOST_COLUMNS:
            raise self._too_much(f"{_MOST_COLUMNS:,} columns")
        self._end_sheet()
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", name)[:27] or "Sheet"
        self._names.append(f"{name} {len(self._names) + 1}" if name.lower() in map(str.lower, self._names) else name)
        entry = self._archive.open(f"xl/worksheets/sheet{len(self._names)}.xml", "w")
        self._sheet, self._n_rows, self._n_bytes = self._open_sheet.enter_context(entry), 0, 0
        widths = "".join(
            f'<col min="{at}" max="{at}" width="{min(max(len(header) + 3, 12), 41)}" customWidth="1"/>'
            for at, header in enumerate(headers, 1)
        )
        views = f'<sheetViews><sheetView workbookViewId="0">{_FROZEN_HEADER}</sheetView></sheetViews>'
        self._write(f"{_DECLARATION}<worksheet {_MAIN}>{views}{widths and f'<cols>{widths}</cols>'}<sheetData>")
        self.add([[header] for header in headers], _HEADING)

    def add(self, columns: Sequence[Sequence[Cell]], style: int = _TEXT) -> None:
        """Add rows to the last sheet."""
        numbers = range(self._n_rows + 1, self._n_rows + 1 + max(map(len, columns), default=0))
        self._n_rows += len(numbers)
        if self._n_rows > _MOST_ROWS:
            raise self._too_much(f"{_MOST_ROWS:,} rows")
        rows = list(map(str, numbers))
        cells = (self._cells(_letters(at), rows, column, style) for at, column in enumerate(columns))
        self._write("".join(f'<row r="{row}">{"".join(own)}</row>' for row, *own in zip(rows, *cells, strict=True)))

    def finish(self) -> None:
        if not self._names:
            self.start("Sheet1", [])
        self._end_sheet()
        names = dict(enumerate(self._names, 1))
        parts = {f"worksheets/sheet{at}.xml": "worksheet" for at in names} | {"styles.xml": "styles"}
        sheets = "".join(f'<sheet name="{_xml(name)}" sheetId="{at}" r:id="rId{at}"/>' for at, name in names.items())
        views = "<bookViews><workbookView/></bookViews>"
        contents = {
            "[Content_Types].xml": _types(parts | {"workbook.xml": "sheet.main"}),
            "_rels/.rels": _relations([("xl/workbook.xml", "officeDocument")]),
            "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">{views}<sheets>{sheets}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": _relations(parts.items()),
            "xl/styles.xml": _STYLES,
        }
        for name, content in contents.items():
            with self._archive.open(name, "w") as entry:
                entry.write((_DECLARATION + content).encode("utf-8", "replace"))

    def _cells(self, letters: str, rows: list[str], column: Sequence[Cell], style: int) -> Iterator[str]:
        for row, cell in zip(rows, column, strict=True):
            if isinstance(cell, str) and cell:
                if len(cell) > _MOST_CHARACTERS:
                    raise self._too_much(f"{_MOST_CHARACTERS:,} characters in a cell")
                text = f'<is><t xml:space="preserve">{_xml(cell)}</t></is>'
                yield f'<c r="{letters}{row}" s="{style}" t="inlineStr">{text}</c>'
            elif isinstance(cell, bool):
                yield f'<c r="{letters}{row}" t="b"><v>{cell:d}</v></c>'
            else:
                yield "" if cell is None or cell == "" else f'<c r="{letters}{row}"><v>{cell}</v></c>'

    def _write(self, text: str) -> None:
        data = text.encode("utf-8", "replace")
        self._n_bytes += len(data)
        if self._n_bytes > _MOST_BYTES:
            raise self._too_much("2 GB in a sheet")
        self._sheet.write(data)

    def _end_sheet(self) -> None:
        if self._names:
            self._write("</sheetData></worksheet>")
            self._open_sheet.close()

    def _too_much(self, most: str) -> UsageError:
        return UsageError(f"can't write {self._path}: Excel holds at most {most}; write .csv or .jsonl instead")


@contextmanager
def open_workbook(file: BinaryIO, path: PathLike) -> Iterator[Workbook]:
    """A workbook that is whole once the block has ended without an error."""
    archive, open_sheet = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=2), ExitStack()
    try:
        yield (book := Workbook(archive, open_sheet, path))
        book.finish()
        archive.close()
    finally:
        for close in (open_sheet.close, archive.close):
            with suppress(OSError, ValueError):  # after a failure, which is the one to report
                close()


def _letters(column: int) -> str:
    """A for 0, and AA for 26."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _xml(text: str) -> str:
    return escape(_NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text))


def _types(kinds: dict[str, str]) -> str:
    prefix = "application/vnd.openxmlformats-"
    parts = "".join(
        f'<Override PartName="/xl/{name}" ContentType="{prefix}officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in kinds.items()
    )
    defaults = f'<Default Extension="rels" ContentType="{prefix}package.relationships+xml"/>'
    defaults += '<Default Extension="xml" ContentType="application/xml"/>'
    return f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{defaults}{parts}</Types>'


def _relations(targets: Iterable[tuple[str, str]]) -> str:
    links = "".join(
        f'<Relationship Id="rId{at}" Type="{_RELATIONS}/{kind}" Target="{name}"/>'
        for at, (name, kind) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'
