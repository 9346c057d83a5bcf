"""The `Panel` that `adjust` and `load_panel` give: the raters, the marks, and their folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError

from equimark import files
from equimark.core.columns import ADJUSTED, RATERS, TO_ISSUE
from equimark.core.errors import DataError, check_choice
from equimark.core.options import PathLike
from equimark.core.wording import count
from equimark.files.inputs import at_home
from equimark.files.output.atomic import contents, receipt
from equimark.files.output.gate import OutputKind
from equimark.files.output.written import read_written
from equimark.files.windows_names import within_limit
from equimark.jobs.result import FolderResult, Glance
from equimark.moderation.adjustment import TABLES, Adjustment
from equimark.moderation.saved_fit import load_fit, save_fit
from equimark.report.page import Page, SavedPage

_MOST_SHEET_ROWS = 20_000
_OF_RATERS = (
    "prompt",
    "rater",
    "n_ratings",
    "moderation",
    "offset",
    "severity",
    "consistency",
    "infit",
    "panel",
    "diagnosis",
)


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Adjustment, FolderResult):
    """The raters, and each essay's marks. Each table is a fresh copy; with prompts, it starts with `prompt`."""

    KIND = OutputKind.RATERS
    _with_statements: bool = field(default=False, kw_only=True)
    _name_raters: bool = field(default=False, kw_only=True)

    @property
    def raters(self) -> pd.DataFrame:
        return self.table("raters")

    @property
    def scores(self) -> pd.DataFrame:
        return self.table("scores")

    @property
    def marks(self) -> pd.DataFrame:
        """The marks to issue: the columns of `scores` that a school needs."""
        scores = self.scores
        return scores.filter(["prompt", "id", *(name for name in TO_ISSUE if name != "grade" or "raw_grade" in scores)])

    @property
    def items(self) -> pd.DataFrame:
        return self.table("items")

    def statement(self, essay: str, prompt: str | None = None) -> Page:
        """The page that accounts for one candidate's mark."""
        from equimark.report.raters.statements import statement

        return statement(self, str(essay), prompt, name_raters=self._name_raters)

    def glance(self) -> Glance:
        summary, scores = self.summary, self.scores
        facts = [count(summary[f"n_{name}s"], name) for name in ("rating", "essay", "rater")]
        what = "grade" if "raw_grade" in scores else "rounded score"
        doing = "moderating" if "moderated" in scores else "adjusting"
        facts += [
            count(summary["panels"], "panel"),
            f"reliability {summary['reliability']:.2f}" if (summary.get("reliability") or 0) > 0 else "",
            f"{doing} changes {count(summary['grades_changed'], what)}",
        ]
        raters = self.raters.sort_values("offset").filter(_OF_RATERS)
        tables = {".marks": self.marks, ".raters  # harshest first": raters}
        return Glance("Moderated marks and their raters", facts, tables)

    def _page(self) -> Page | SavedPage:
        from equimark.report.raters import panel_page

        return panel_page(self)

    def _fill(self, folder: Path) -> None:
        """The workbook leaves a very long table to its CSV file."""
        from equimark.report.raters import feedback_sheets
        from equimark.report.raters.statements import statements

        sheets, notes = {}, [*self.reading.warnings, *self.warnings]
        for name in TABLES:
            table = self.table(name)
            long = len(table) > _MOST_SHEET_ROWS
            if name in ("raters", "scores") or long or (name == "items" and len(table)):
                with files.TableWriter(folder / f"{name}.csv") as writer:
                    for start in range(0, len(table), _MOST_SHEET_ROWS):
                        writer.write(_rounded(table.iloc[start : start + _MOST_SHEET_ROWS]))
            if long:
                notes.append(f"The table {name} has {len(table):,} rows; it is in {name}.csv.")
            elif len(table):
                sheets[name] = _rounded(table)
        if notes:
            sheets["notes"] = pd.DataFrame({"note": notes}, dtype=object)
        files.write_workbook(sheets, folder / "tables.xlsx")
        files.write_json(self.summary, folder / "summary.json")
        save_fit(self.saved_fit(), folder)
        pages = {"feedback": feedback_sheets(self)}
        if self._with_statements:
            pages["statements"] = statements(self, name_raters=self._name_raters)
        for name, named_pages in pages.items():
            (folder / name).mkdir()
            for file, page in named_pages:
                within_limit(folder / name / file).write_text(page.html(), encoding="utf-8", errors="replace")


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round({column: 6 for column in table.select_dtypes(float) if column != "p"})


@dataclass(frozen=True, eq=False, repr=False)
class SavedPanel(Panel):
    """A panel as it was saved, with its figures to six decimals."""

    _files: Mapping[str, bytes] = field(default_factory=dict)
    _tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        check_choice("table", name, TABLES)
        return self._tables.get(name, pd.DataFrame()).copy()

    @property
    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self._files["summary.json"]))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self.summary["warnings"])

    def _has_report(self) -> bool:
        return "report.html" in self._files

    def _page(self) -> SavedPage:
        return SavedPage.of(self._files.get("report.html"))

    def _fill(self, folder: Path) -> None:
        for name, content in self._files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


def load_panel(folder: PathLike) -> Panel:
    """The panel in a folder that `Panel.save` or `adjust` wrote: its tables, its report, and its fit as an anchor."""
    path, fit, declared = at_home(folder), load_fit(folder), {"scores": ADJUSTED, "raters": RATERS}
    try:
        ours, tables = receipt(path), {}
        saved = {
            name: (path / name).read_bytes()
            for name in contents(path)
            if (path / name).is_file() and (name in ours or not ours)
        }
        with pd.ExcelFile(path / "tables.xlsx", engine="calamine") as book:
            for name in TABLES:
                if f"{name}.csv" in saved or name in book.sheet_names:
                    file = f"{name}.csv" if f"{name}.csv" in saved else "tables.xlsx"
                    tables[name] = read_written(path / file, declared.get(name, ()), name)
        if len(tables["scores"]) != json.loads(saved["summary.json"])["n_essays"]:
            raise ValueError("scores.csv has gained or lost rows")
        panel = SavedPanel({}, earlier=fit.anchors, earlier_standards=fit.standards, _files=saved, _tables=tables)
        panel.glance()  # which needs the summary and the main tables
    except (OSError, ValueError, KeyError, CalamineError) as error:
        raise DataError(f"the saved panel is incomplete or damaged ({error}); restore it", str(folder)) from error
    return panel
