"""Small models of each platform's import. Each gives the grades and the feedback that it would store."""

import csv
import io
import re


def _rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))


def into_moodle(data, *, maximum, participants):
    header, *rows = _rows(data.decode("utf-8-sig"))
    assert {"Identifier", "Grade", "Last modified (grade)"} <= set(header)
    stored = {}
    for row in (dict(zip(header, cells, strict=True)) for cells in rows):
        number = int(row["Identifier"].encode()[len("Participant") :])
        assert row["Last modified (grade)"] == participants[number], "Moodle would skip it as out of date"
        if row["Grade"] and 0 <= float(row["Grade"]) <= maximum and row["Grade can be changed"] == "Yes":
            stored[number] = float(row["Grade"]), row["Feedback comments"]
    return stored


def into_canvas(data, *, assignments):
    """`assignments` has each one's maximum by its number."""
    text = data.decode("utf-8-sig")
    start = "".join(text.splitlines()[:3])
    header, *rows = _rows(text, ";" if start.count(";") > start.count(",") else ",")
    assert header[:4] == ["Student", "ID", "SIS Login ID", "Section"]
    totals = [name for name in header if name.endswith("Score")]
    numbers = {at: int(re.search(r"\((\d+)\)$", name)[1]) for at, name in enumerate(header[4 : -len(totals)], 4)}
    assert set(numbers.values()) <= set(assignments), "Canvas would offer a new assignment"
    stored = {}
    for row in rows:
        assert len(row) == len(header)
        cells = {number: row[at].replace(",", ".") for at, number in numbers.items() if row[at]}
        if "Points Possible" in row[0]:
            assert {number: float(cell) for number, cell in cells.items()} == assignments
        elif not set(row) <= {"", "Muted", "Manual Posting"}:
            stored |= {(row[1], number): cell if cell == "EX" else float(cell) for number, cell in cells.items()}
    return stored


def into_blackboard(data, *, column):
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")
    delimiter = "\t" if "\t" in text.splitlines()[0] else ","
    if delimiter == ",":
        assert all(re.fullmatch(r'"([^"]|"")*"(,"([^"]|"")*")*', line) for line in text.splitlines())
    header, *rows = (_rows(line, delimiter)[0] for line in text.splitlines())  # one record on each line
    (grade,) = (name for name in header if name.endswith(f"|{column}"))
    rows = [dict(zip(header, cells, strict=True)) for cells in rows]
    return {
        row["Username"]: (float(row[grade]), row["Feedback to Learner"], row["Feedback Format"])
        for row in rows
        if row[grade] not in ("", "Needs Grading")
    }
