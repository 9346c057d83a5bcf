"""The child process of `worker.py`: it calls the native readers of workbooks and PDFs.

It runs as a script and imports nothing of Equimark, so that it starts at once. A request is a line of JSON and then
the file's bytes; the answer is one line of JSON.
"""

import io
import json
import re
import sys
import zipfile
from contextlib import suppress
from functools import cache
from html import unescape
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e17 else f"{cell:.15g}"
    return str(cell)


def _workbook(data: bytes, request: dict[str, Any]) -> Any:
    import python_calamine as calamine

    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    is_ods = _is_ods(data)
    sheets, area, unseen = [], 0, _unseen(data, is_ods)
    for about in book.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name)
        if (area := area + sheet.height * sheet.width) > request["cells"]:
            raise MemoryError
        top, left = sheet.start or (0, 0)
        rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
        visible = about.visible == calamine.SheetVisibleEnum.Visible
        merged = [] if is_ods else sheet.merged_cell_ranges or []  # calamine can't tell those of an ODS file
        cells = {"top": top, "left": left, "rows": rows, "merged": merged}
        sheets.append({"name": about.name, "visible": visible, **cells, **unseen.get(about.name, {})})
    return sheets


def _is_ods(data: bytes) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as book:
        return "content.xml" in book.namelist()
    return False


def _unseen(data: bytes, is_ods: bool) -> dict[str, dict[str, list[Any]]]:
    """By sheet, what calamine doesn't tell: hidden rows and columns, and formulas that were never calculated."""
    with suppress(zipfile.BadZipFile, KeyError, ValueError), zipfile.ZipFile(io.BytesIO(data)) as book:
        if is_ods:
            tables = book.read("content.xml").split(b"<table:table ")[1:]
            return {_attributes(table.partition(b">")[0])["name"]: _unseen_in_ods(table) for table in tables}
        index = book.read("xl/workbook.xml")
        paths = {own["Id"]: own["Target"] for own in _tags(book.read("xl/_rels/workbook.xml.rels"), b"Relationship")}
        is_stale = b'fullCalcOnLoad="1"' in index
        parts = {own["name"]: "xl/" + paths[own["id"]].removeprefix("/xl/") for own in _tags(index, b"sheet")}
        return {name: _unseen_in_xlsx(book.read(path), is_stale) for name, path in parts.items()}
    return {}


def _attributes(tag: bytes) -> dict[str, str]:
    return {name: unescape(value) for name, value in re.findall(r'\b([\w-]{1,40})="([^"]*)"', tag.decode())}


def _tags(xml: bytes, name: bytes, having: bytes = b"") -> list[dict[str, str]]:
    return [_attributes(tag) for tag in re.findall(rb"<(?:\w{1,9}:)?%b(?![\w-])[^<>]*" % name, xml) if having in tag]


def _unseen_in_xlsx(xml: bytes, is_stale: bool) -> dict[str, list[Any]]:
    """A program that doesn't calculate stores no value with a formula, or 0 with every one."""
    rows, spans = (
        [own for own in _tags(xml, tag, b"hidden") if own.get("hidden") in ("1", "true")] for tag in (b"row", b"col")
    )
    formulas = re.findall(rb'<c r="([A-Z]{1,3})(\d+)"([^<>]*)>\s*<f\b[^<>]*>(?:[^<]*</f>)?\s*(?:<v>([^<]*))?', xml)
    all_zero = is_stale and all(value == b"0" for *_, value in formulas)
    return {
        "hidden_rows": [int(own["r"]) for own in rows if "r" in own],
        "hidden_columns": [n for own in spans[:999] for n in range(int(own["min"]), min(int(own["max"]), 16_384) + 1)],
        "formulas": [
            (column.decode(), int(row))
            for column, row, rest, value in formulas
            if all_zero or not (value or b'"str"' in rest)
        ],
    }


def _unseen_in_ods(xml: bytes) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for side in ("row", "column"):
        hidden, first = found.setdefault(f"hidden_{side}s", []), 1
        for own in _tags(xml, f"table-{side}".encode()) if b"table:visibility" in xml else ():
            n = int(own.get(f"number-{side}s-repeated", 1))
            hidden += range(first, first + min(n, 1000)) if own.get("visibility", "visible") != "visible" else ()
            first += n
    return found


def _pdf(data: bytes, request: dict[str, Any]) -> Any:
    return _pdf_module().pages_of(data, request["characters"])


@cache
def _pdf_module() -> Any:
    """Loaded by its path, since importing it would import the whole package."""
    loader = SourceFileLoader("worker_pdf", str(Path(__file__).with_name("worker_pdf.py")))
    module = sys.modules["worker_pdf"] = ModuleType("worker_pdf")
    loader.exec_module(module)
    return module


def _cap_memory(size: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        with suppress(ValueError, OSError, OverflowError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (size if soft < 0 else min(size, soft), hard))


def _serve() -> None:
    _cap_memory(int(sys.argv[1]))
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        data = sys.stdin.buffer.read(request["size"])
        try:
            answer = json.dumps({"result": {"workbook": _workbook, "pdf": _pdf}[request["job"]](data, request)})
        except MemoryError:
            answer = json.dumps({"too_big": True})
        except BaseException as error:  # a panic in Rust is no Exception
            answer = json.dumps({"error": f"{type(error).__name__}: {error}"[:200]})
        sys.stdout.buffer.write(answer.encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
