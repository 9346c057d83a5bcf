"""The essays that were typed into Moodle, as they stand in its grading worksheet."""

from equimark.core.errors import DataError
from equimark.core.messages import on_command_line, worded
from equimark.core.pupils import Pupil
from equimark.files.formats.seen import Seen
from equimark.files.formats.web_page import read_page
from equimark.files.options import ReadOptions
from equimark.files.platforms import moodle
from equimark.files.platforms.grade_sheet import GradeSheet
from equimark.files.table import Cells, Sheet, TextTable


def worksheet(sheet: Sheet, table: TextTable) -> GradeSheet | None:
    """Moodle's account of these rows, if they are a worksheet with online text."""
    found = moodle.grade_sheet([header.name for header in sheet.headers], table)
    return found if found and found.text is not None else None


def essays(about: GradeSheet, cells: Cells, sheet: Sheet, options: ReadOptions) -> tuple[Cells, dict[str, Cells]]:
    """The texts as a reader sees them, and the further columns that the same essays have in a download."""
    rows = []
    for row, cell in enumerate(cells.texts()):
        found, problem, pupil = Seen(cell.replace("   ", "\n")), "", about.pupils.get(row, Pupil(""))
        try:
            found = read_page(cell, sheet.source, options) if moodle.is_html(cell) else found
        except DataError as error:
            found, problem = Seen(""), worded(error.cause, on_command_line)
        for cause in filter(None, [problem, found.hidden_text, found.partly_read]):
            sheet.notes.warn(f"{pupil.id}: {cause}")
        rows.append((found.text, problem, found.hidden_text, found.partly_read, pupil.key, pupil.name))
    texts, *others = map(Cells.of, zip(*rows, strict=True))
    names = ("problem", "hidden_text", "partly_read", "platform_id", "platform_name")
    return texts, dict(zip(names, others, strict=True))
