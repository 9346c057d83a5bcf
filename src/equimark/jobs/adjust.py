"""`adjust`: measure the raters, and give each essay a rater-adjusted score."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError

from equimark import files
from equimark.core.columns import ADJUSTED, RATERS
from equimark.core.errors import DataError, check_choice
from equimark.core.options import PathLike
from equimark.core.wording import count
from equimark.files.inputs import at_home
from equimark.files.output.atomic import contents, receipt
from equimark.files.output.gate import OutputKind
from equimark.files.output.written import read_written
from equimark.jobs.reader import Reader, grades_of
from equimark.jobs.requests import AdjustRequest
from equimark.jobs.result import FolderResult, Glance, claim
from equimark.moderation.adjust import adjust
from equimark.moderation.adjustment import TABLES, Adjustment
from equimark.moderation.saved_fit import load_fit, save_fit
from equimark.raters import RaterSettings
from equimark.report.page import Page, SavedPage

_MOST_SHEET_ROWS = 20_000
_OF_RATERS = ("prompt", "rater", "n_ratings", "offset", "severity", "consistency", "infit", "panel", "diagnosis")
_OF_SCORES = ("prompt", "id", "n_ratings", "raw_mean", "adjusted", "low", "high", "grade", "panel")


def run(request: AdjustRequest) -> "Panel":
    settings = RaterSettings(request.model, request.method, request.priors, request.seed, draws=request.draws)
    with claim(request, Panel.KIND) as (gate, inputs):
        grades, reader = grades_of(request), Reader(request, request.essays, request.ratings)
        essays, ratings = (None, None) if request.essays is None else reader.both()
        adjustment = adjust(
            reader.ratings() if ratings is None else ratings,
            settings,
            grades=grades,
            anchor=request.anchor,
            compare=request.compare,
            essays=essays,
            text=request.text,
            progress=request.progress,
        )
        return Panel(**vars(adjustment), inputs=inputs).through(gate)


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Adjustment, FolderResult):
    """The raters and the rater-adjusted scores. Each table is a fresh copy; with prompts, it starts with `prompt`."""

    KIND = OutputKind.RATERS

    @property
    def raters(self) -> pd.DataFrame:
        return self.table("raters")

    @property
    def scores(self) -> pd.DataFrame:
        return self.table("scores")

    @property
    def items(self) -> pd.DataFrame:
        return self.table("items")

    def glance(self) -> Glance:
        summary, scores = self.summary, self.scores
        facts = [count(summary[f"n_{name}s"], name) for name in ("rating", "essay", "rater")]
        what = "grade" if "raw_grade" in scores else "rounded score"
        facts += [
            count(summary["panels"], "panel"),
            f"reliability {summary['reliability']:.2f}" if summary.get("reliability") else "",
            f"adjusting changes {count(summary['grades_changed'], what)}",
        ]
        raters = self.raters.sort_values("offset").filter(_OF_RATERS)
        tables = {".raters  # harshest first": raters, ".scores": scores.filter(_OF_SCORES)}
        return Glance("Raters and rater-adjusted scores", facts, tables)

    def _page(self) -> Page | SavedPage:
        from equimark.report.raters import panel_page

        return panel_page(self)

    def _fill(self, folder: Path) -> None:
        """The workbook leaves a very long table to its CSV file."""
        from equimark.report.raters import feedback_sheets

        sheets, notes = {}, [*self.reading.warnings, *self.warnings]
        for name in TABLES:
            table = self.table(name)
            table = table.round({column: 6 for column in table.select_dtypes(float) if column != "p"})
            long = len(table) > _MOST_SHEET_ROWS
            if name in ("raters", "scores") or long or (name == "items" and len(table)):
                files.write_table(table, folder / f"{name}.csv")
            if long:
                notes.append(f"The table {name} has {len(table):,} rows; it is in {name}.csv.")
            elif len(table):
                sheets[name] = table
        if notes:
            sheets["notes"] = pd.DataFrame({"note": notes}, dtype=object)
        files.write_workbook(sheets, folder / "tables.xlsx")
        files.write_json(self.summary, folder / "summary.json")
        save_fit(self.anchors(), folder)
        (folder / "feedback").mkdir()
        for name, sheet in feedback_sheets(self):
            (folder / "feedback" / name).write_text(sheet.html(), encoding="utf-8", errors="replace")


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
        panel = SavedPanel({}, earlier=fit, _files=saved, _tables=tables)
        panel.glance()  # which needs the summary and the main tables
    except (OSError, ValueError, KeyError, CalamineError) as error:
        raise DataError(f"the saved panel is incomplete or damaged ({error}); restore it", str(folder)) from error
    return panel
