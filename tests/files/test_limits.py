"""Each limit at its default, against a file built to break it, in a process with a cap on memory and on CPU time."""

import gzip
import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import closing

import pandas as pd
import pytest
from files import forms
from files.forms import refused

from equimark.core.errors import UsageError
from equimark.files import ReadOptions, read_essays, read_ratings
from equimark.files.formats.worker import TooSlowError, Worker

CAPPED = """
import json, resource, sys, time
import pyarrow.parquet
from equimark.core.errors import EquimarkError
from equimark.files import read_essays, read_ratings

memory = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 1_500_000_000
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
answers = {}
for path in sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 15, -1))
    try:
        result = (read_ratings if "marks" in path.rpartition("/")[2] else read_essays)(path)
        answers[path] = f"read {len(result)}: " + " ".join(result.table.get("problem", ()))
    except EquimarkError as error:
        answers[path] = str(error)
print(json.dumps(answers))
"""
MEGABYTE = 1_000_000


def packed(files):
    file = io.BytesIO()
    return forms.archive(file, files).getvalue()


def repacked(data, name, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        return packed(
            {entry: change(old.read(entry)) if entry == name else old.read(entry) for entry in old.namelist()}
        )


def claiming(data, size):
    """A zip whose first entry claims another unpacked size."""
    at = data.index(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


def sparse(path):
    with path.open("wb") as file:
        file.truncate(9_000 * MEGABYTE)


def far_cell(path):
    data = forms.save(path, [["id", "text"], [1, "A."]]).read_bytes()
    cell = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    return repacked(data, "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"</sheetData>", cell))


def repeated_cells(path):
    data = forms.save(path, [["id", "text"]]).read_bytes()
    rows, cells = (
        b'<table:table-row table:number-rows-repeated="999999"',
        b'<table:table-cell table:number-columns-repeated="8000"',
    )
    return repacked(
        data, "content.xml", lambda xml: xml.replace(b"<table:table-row", rows).replace(b"<table:table-cell", cells)
    )


def many_entries(path):
    """The ending of a zip64 archive that announces five million entries."""
    record = struct.pack("<4sQ2H2I4Q", b"PK\x06\x06", 44, 45, 45, 0, 0, 5_000_000, 5_000_000, 0, 4)
    ending = struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 0xFFFF, 0xFFFF, 0, 0, 0)
    return b"PK\x03\x04" + record + struct.pack("<4sIQI", b"PK\x06\x07", 0, 4, 1) + ending


def repeated_text(path):
    import pyarrow.parquet

    texts = pyarrow.DictionaryArray.from_arrays([0] * 2000, ["word " * MEGABYTE])
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path, store_schema=False, write_statistics=False)


def long_pdf(path):
    stream = zlib.compress(b"BT /F1 9 Tf " + (b"(" + b"word " * 20 + b") Tj 0 -12 Td ") * 25_000 + b"ET")
    font = b"/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    return (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        + b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R%s>>endobj\n" % font
        + b"4 0 obj<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream endobj\n" % (len(stream), stream)
        + b"trailer<</Root 1 0 R>>"
    )


LAUGHS = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
CASES = {
    "long.csv": (lambda _: b"id,text\n1," + b"word " * MEGABYTE, "row 2: the essay has 5,000,000 characters"),
    "line.csv": (lambda _: b"id,text\n1," + b"x" * 30 * MEGABYTE, "max_essay_chars"),
    "open.csv": (lambda _: b'id,text\n1,"' + b"word word\n" * 3 * MEGABYTE, "row 2: a cell is too long"),
    "long.txt": (lambda _: b"word " * 5 * MEGABYTE, "max_essay_chars"),
    "long.parquet": (repeated_text, "max_essay_chars"),
    "long.pdf": (long_pdf, "read 1: the PDF is damaged or too long"),
    "huge.csv": (sparse, "max_file_mb"),
    "bomb.csv.gz": (lambda _: b"".join([gzip.compress(b"id,text\n" * MEGABYTE)] * 1000), "max_unpack_ratio"),
    "bomb.zip": (lambda _: claiming(packed({"a.txt": "x", "b.txt": "y"}), 4_000_000_000), "max_unpack_ratio"),
    "liar.zip": (lambda _: claiming(packed({"a.txt": "x" * 5 * MEGABYTE, "b.txt": "y"}), 10), "read 2: it is damaged"),
    "bomb.xlsx": (lambda _: claiming(packed({"xl/workbook.xml": "x"}), 4_000_000_000), "max_unpack_ratio"),
    "nested.zip": (
        lambda _: packed({"a.docx": claiming(packed({"word/document.xml": "x"}), 10**9), "b.txt": "y"}),
        "read 2: it unpacks",
    ),
    "laughs.docx": (
        lambda _: packed({"word/document.xml": b'<!DOCTYPE t [<!ENTITY e0 "ha">%s]><t>&e9;</t>' % LAUGHS}),
        "read 1: it is damaged",
    ),
    "entries.zip": (many_entries, "max_entries"),
    "far.xlsx": (far_cell, "max_sheet_cells"),
    "repeated.ods": (repeated_cells, "repeated.ods: "),
    "columns.csv": (lambda _: b"id,text" + b",x" * MEGABYTE, "max_columns"),
    "blank.csv": (lambda _: b"id,text\n1,A.\n" + b"\n" * 20 * MEGABYTE, "blank rows"),
    "deep.jsonl": (lambda _: b'{"text":' + b"[" * MEGABYTE, "nested too deeply"),
    "quotes.tsv": (lambda _: b"id\ttext\n" + b"".join(b'%d"\t"y\n' % n for n in range(5000)), "read 5000"),
    "stars.md": (lambda _: b"*a [b _c `d " * 20_000, "read 1: "),
    "marks-levels.csv": (
        lambda _: b"id,rater,score\n" + b"".join(b"%d,A,%d\n" % (n, n**3) for n in range(99)),
        "max_levels",
    ),
    "marks-name.csv": (
        lambda _: b"id,Ann," + b"B" * MEGABYTE + b"".join(b"\n%d,1,2" % n for n in range(9000)),
        "characters",
    ),
    "marks-range.txt": (
        lambda _: b"Facets=2\nLabels=\n1,Persons\n1-2000000000\n*\n2,Raters\n*\nData=\n1,1-2000000000,3",
        "read 1",
    ),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs resource limits; run on Linux")
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        if data := make(folder / name):
            (folder / name).write_bytes(data)
    done = subprocess.run([sys.executable, "-c", CAPPED, *CASES], cwd=folder, capture_output=True, text=True)
    for name in CASES:
        (folder / name).unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_under_a_cap(answers, name):
    assert CASES[name][1] in answers[name]


def test_limits_can_be_moved(tmp_path):
    table = forms.save(
        tmp_path / "a.xlsx", [["id", "text", "rater", "score"], [1, "Some words.", "A", 1], [2, "B.", "A", 4]]
    )
    files = forms.folder(tmp_path / "in", {"1.txt": "A.", "2.txt": "B."})
    for read, path, limit, enough in [
        (read_essays, table, "max_essay_chars", 11),
        (read_essays, table, "max_sheet_cells", 12),
        (read_ratings, table, "max_cells", 8),
        (read_ratings, table, "max_levels", 4),
        (read_essays, files, "max_entries", 2),
    ]:
        assert len(read(path, options=ReadOptions(**{limit: enough}))) == 2
        with refused(f"--read {limit}=N"):
            read(path, options=ReadOptions(**{limit: enough - 1}))
    with pytest.raises(UsageError, match="max_levels"):
        read_ratings(pd.DataFrame(), scale="0:1e12")


def test_one_oversized_document_does_not_stop_the_rest(tmp_path):
    forms.folder(tmp_path, {"1.pdf": b"x" * 2 * MEGABYTE, "2.txt": "Fine."})
    essays = read_essays(tmp_path, options=ReadOptions(max_document_mb=1))
    assert essays.texts == ["", "Fine."]
    assert "max_document_mb=1" in essays.table["problem"][0]


def test_a_worker_that_takes_too_long_is_stopped():
    with closing(Worker(10**9, 0)) as worker, pytest.raises(TooSlowError):
        worker.run("pdf", forms.pdf(["A."]), characters=9)
