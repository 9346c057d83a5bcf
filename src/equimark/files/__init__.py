"""Files in and out: tables and documents as people save them, and outputs that are whole or absent.

The readers (`ratings`, `essays`, `score_tables`, `returned`) stand on these layers, each of which uses only later ones:
`layout` (columns → roles), `formats` (bytes → a table of text), `platforms` (file names → IDs), `values` (cells →
marks, names and times), `table`, and `options` with `inputs`. `output` is the way out.
"""

from equimark.files.essays import iter_essays, read_essays
from equimark.files.layout.roles import MissingColumnError
from equimark.files.options import ReadOptions
from equimark.files.output.writers import TableWriter, write_json, write_table, write_text, write_workbook
from equimark.files.ratings import held_to_rubric, read_ratings

__all__ = [
    "MissingColumnError",
    "ReadOptions",
    "TableWriter",
    "held_to_rubric",
    "iter_essays",
    "read_essays",
    "read_ratings",
    "write_json",
    "write_table",
    "write_text",
    "write_workbook",
]
