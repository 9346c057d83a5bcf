"""The child process of `worker.py`: it calls the native readers of workbooks and PDFs.

It runs as a script and imports nothing of Equimark, so that it starts at once. A request is a line of JSON and then
the file's bytes; the answer is one line of JSON.
"""

import io
import json
import sys
from contextlib import suppress
from functools import cache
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
    sheets, area = [], 0
    for about in book.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name)
        if (area := area + sheet.height * sheet.width) > request["cells"]:
            raise MemoryError
        top, left = sheet.start or (0, 0)
        rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
        visible = about.visible == calamine.SheetVisibleEnum.Visible
        cells = {"top": top, "left": left, "rows": rows, "merged": sheet.merged_cell_ranges or []}
        sheets.append({"name": about.name, "visible": visible, **cells})
    return sheets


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
