"""Writing test tables and essays as other programs would, with those programs' libraries."""

import csv
import gzip
import io
import json
import re
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from equimark.core.errors import DataError
from equimark.core.messages import on_command_line, worded
from equimark.files import ReadOptions, read_ratings


def delimited(rows, delimiter=",", newline="\r\n", quoting=csv.QUOTE_MINIMAL):
    lines = []
    for row in rows:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + newline)
    return "".join(lines)


def workbook(path, sheets, merged=(), hidden=()):
    """`sheets` maps names to rows. `merged` holds ranges such as `B1:C1` (xlsx only)."""
    if path.suffix == ".xlsx":
        import openpyxl

        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append([None if cell == "" else cell for cell in row])
            for cells in merged:
                sheet.merge_cells(cells)
    elif path.suffix == ".xls":
        import xlwt

        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    sheet.write(r, c, cell)
    else:
        book = _open_document(sheets)
    book.save(str(path))
    return path


def _open_document(sheets):
    from odf import opendocument, table, text

    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        sheet = table.Table(name=name)
        for row in rows:
            line = table.TableRow()
            for value in row or [""]:
                if isinstance(value, str):
                    cell = table.TableCell(valuetype="string") if value else table.TableCell()
                    for paragraph in value.split("\n") if value else ():
                        cell.addElement(text.P(text=paragraph))
                else:
                    cell = table.TableCell(valuetype="float", value=value)
                line.addElement(cell)
            sheet.addElement(line)
        book.spreadsheet.addElement(sheet)
    return book


def save(path, rows):
    """Write a header and its rows in the format that the path's ending names."""
    records = [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
    if path.suffix in (".xlsx", ".xls", ".ods"):
        workbook(path, {"Sheet1": rows})
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    elif path.suffix == ".json":
        path.write_text(json.dumps(records, indent=1))
    elif path.suffix == ".parquet":
        import pandas as pd

        frame = pd.DataFrame([[None if cell == "" else cell for cell in row] for row in rows[1:]], columns=rows[0])
        mixed = {name: "string" for name in frame if frame[name].dtype == object}
        frame.astype(mixed).to_parquet(path)
    else:
        data = delimited(rows, "\t" if ".tsv" in path.name else ",").encode()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def docx(paragraphs):
    import docx

    document, file = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(file)
    return file.getvalue()


def pdf(paragraphs, *, gap=0, indent=0, align="L", numbered=False):
    import fpdf
    import matplotlib

    class Pages(fpdf.FPDF):
        def footer(self):
            if numbered:
                self.set_y(-15)
                self.cell(0, 10, f"Page {self.page_no()}", align="C")

    pages = Pages()
    if all(paragraph.isascii() for paragraph in paragraphs):
        pages.set_font("Helvetica", size=11)
    else:
        pages.add_font("DejaVu", fname=Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
        pages.set_font("DejaVu", size=11)
    pages.add_page()
    for paragraph in paragraphs:
        if indent:
            pages.set_x(pages.l_margin + indent)
            pages.write(6, paragraph)
            pages.ln(6)
        else:
            pages.multi_cell(0, 6, paragraph, align=align, new_x="LMARGIN", new_y="NEXT")
        if gap:
            pages.ln(gap)
    return bytes(pages.output())


def folder(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in files.items():
            packed.writestr(name, data)
    return path


def ratings_from(tmp_path, text, *hints, name="marks.csv", encoding="utf-8", **keywords):
    """Read ratings from a file with this text. `hints` are written as after `--read`."""
    path = tmp_path / name
    path.write_bytes(text.encode(encoding))
    return read_ratings(path, options=ReadOptions.parse(hints), **keywords)


def listed(ratings):
    """Sorted tuples of ID, rater, item (if any) and mark."""
    table = ratings.table[[role for role in ("id", "rater", "item", "score") if role in ratings.table]]
    return sorted(table.itertuples(index=False, name=None))


def warned(result):
    """The warnings in the command line's words."""
    return "\n".join(worded(text, on_command_line) for text in result.reading.warnings)


@contextmanager
def refused(pattern):
    """Expect a `DataError` that matches in the command line's words."""
    with pytest.raises(DataError) as caught:
        yield
    assert re.search(pattern, worded(caught.value.message, on_command_line))
