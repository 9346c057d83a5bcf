"""The child process of `worker.py`: it calls the native readers of workbooks and PDFs.

It runs as a script and imports nothing of Equimark, so that it starts at once. A request is a line of JSON and then
the file's bytes; the answer is one line of JSON.
"""

import io
import json
import sys
from contextlib import suppress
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
    """Each page's width and lines. A line is its text, left, right, first word's width, bottom and height."""
    import pypdfium2

    pages, room, image_type = [], request["characters"], pypdfium2.raw.FPDF_PAGEOBJ_IMAGE
    with pypdfium2.PdfDocument(data) as document:
        for page in document:
            letters = page.get_textpage()
            if (room := room - letters.count_chars()) < 0:
                raise MemoryError
            codes = [pypdfium2.raw.FPDFText_GetUnicode(letters, at) for at in range(letters.count_chars())]
            # PDFium writes 2 for a hyphen at the end of a line, and runs the two lines together.
            text = "".join("\x02" if code == 0xFFFE else chr(min(code, 0x10FFFF)) for code in codes)
            lines, start = [], 0
            for line in text.replace("\r", "\n").replace("\x02", "\n").split("\n"):
                if words := line.split():
                    first, last = start + len(line) - len(line.lstrip()), start + len(line.rstrip()) - 1
                    word_end = first + (len(words[0]) - 1 if words[0][0] < "\u2e80" else 0)
                    boxes = [letters.get_charbox(at, loose=True) for at in (first, word_end, last)]
                    hyphen = "-" if text[start + len(line) : start + len(line) + 1] == "\x02" else ""
                    left, bottom, _, top = boxes[0]
                    lines.append([line.strip() + hyphen, left, boxes[2][2], boxes[1][2] - left, bottom, top - bottom])
                start += len(line) + 1
            # A scanner's app may stamp a few words on the picture of a page.
            scanned = len(text) < 60 and any(_covers(image, page) for image in page.get_objects([image_type]))
            pages.append({"width": page.get_width(), "lines": lines, "scanned": scanned})
            letters.close()
            page.close()
    return pages


def _covers(image: Any, page: Any) -> bool:
    left, bottom, right, top = image.get_bounds()
    return bool((right - left) * (top - bottom) > 0.6 * page.get_width() * page.get_height())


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
