"""Files in and out: tables and documents as people save them, and outputs that are whole or absent."""

from equimark.files.atomic import check_output, output_folder
from equimark.files.writers import TableWriter, write_json, write_table, write_text, write_workbook

__all__ = ["TableWriter", "check_output", "output_folder", "write_json", "write_table", "write_text", "write_workbook"]
