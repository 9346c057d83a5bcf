"""The report of `adjust`, and the raters' feedback sheets."""

from equimark.report.raters.feedback import feedback_sheets
from equimark.report.raters.panel import panel_page

__all__ = ["feedback_sheets", "panel_page"]
