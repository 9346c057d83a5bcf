"""Files in and out: tables and documents as people save them, and outputs that are whole or absent.

Reading goes: bytes (`streams`, `encodings`) → a table of text (`sources` and a module per format) → roles and layout
(`headers`, `roles`, `layouts`, `essay_plan`) → values (`names`, `marks`, `scales`, `times`, `prose`).
"""

from equimark.files.essays import iter_essays, read_essays
from equimark.files.layout.roles import MissingColumnError
from equimark.files.options import ReadOptions
from equimark.files.output.atomic import check_output, output_folder
from equimark.files.output.writers import TableWriter, write_json, write_table, write_text, write_workbook
from equimark.files.ratings import read_ratings

__all__ = [
    "MissingColumnError",
    "ReadOptions",
    "TableWriter",
    "check_output",
    "iter_essays",
    "output_folder",
    "read_essays",
    "read_ratings",
    "write_json",
    "write_table",
    "write_text",
    "write_workbook",
]
