"""Which platform a download or a grade sheet comes from. To add one, write a module and list it here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from equimark.core.wording import count, listing
from equimark.files.platforms import blackboard, canvas, classroom, moodle, plain_folders, teams
from equimark.files.platforms.download import Download, Files, Submission, with_distinct_ids
from equimark.files.platforms.grade_sheet import GradeSheet
from equimark.files.table import TextTable
from equimark.files.values.names import clean_name

_DOWNLOADS = (moodle.download, blackboard.download, canvas.download, teams.download, classroom.download)
_GRADE_SHEETS = (canvas.grade_sheet, blackboard.grade_sheet, moodle.grade_sheet)


def grade_sheet_of(header: Sequence[str], table: TextTable) -> GradeSheet | None:
    """The platform's account of a table, given its header and the rows under that; None for any other table."""
    names = [clean_name(name) for name in header]
    return next(filter(None, (recognise(names, table) for recognise in _GRADE_SHEETS)), None) if len(table) else None


def download_of(files: Files) -> Download:
    """A submission for every file. One that follows no scheme has its own name for an ID."""
    found = next(filter(None, (recognise(files) for recognise in _DOWNLOADS)), None) or plain_folders.download(files)
    known, several = with_distinct_ids(found.submissions)
    submissions = {file: known.get(file) or Submission(clean_name(PurePosixPath(file).stem)) for file in files}
    warnings = list(found.warnings)
    if several:
        or_namesakes = "" if any(own.key for own in known.values()) else " (or pupils share the name)"
        what = f"{count(len(several), 'writer')} handed in several files{or_namesakes}"
        warnings.append(f"{what}, and each has a row: {listing(several)}")
    if known and (strangers := [file for file in files if file not in known]):
        warnings.append(f"no writer is named by {listing(strangers)}, so the ID there is the file's own name")
    return replace(found, submissions=submissions, warnings=tuple(warnings))
