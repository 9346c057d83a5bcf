"""The whole output of `adjust`."""

from pathlib import Path

from equimark import files
from equimark.moderation.adjustment import Panel, write_panel
from equimark.report.page import Page
from equimark.report.raters.feedback import feedback_sheets


def write_adjustment(panel: Panel, page: Page, folder: Path) -> None:
    """Fill a folder that exists with the tables, the report and the feedback sheets."""
    write_panel(panel, folder)
    files.write_text(page.html(), folder / "report.html")
    (folder / "feedback").mkdir()
    for name, sheet in feedback_sheets(panel):
        (folder / "feedback" / name).write_text(sheet.html(), encoding="utf-8", errors="replace")
