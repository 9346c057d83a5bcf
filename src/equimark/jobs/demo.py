"""`demo`: run the whole job on a simulation."""

from dataclasses import dataclass
from pathlib import Path

from equimark import files
from equimark.core.errors import UsageError
from equimark.evaluation.demo import TEMPLATES, Cycle, Demo, demo
from equimark.files.inputs import at_home
from equimark.files.output.gate import OutputKind
from equimark.jobs.demo_cycle import run_cycle
from equimark.jobs.model import Model
from equimark.jobs.panel import Panel
from equimark.jobs.requests import DemoRequest
from equimark.jobs.result import FolderResult, Glance, claim
from equimark.report.page import Page
from equimark.simulate.department import RUBRIC


def run(request: DemoRequest) -> "DemoResult":
    if request.output is not None:
        _check_templates(at_home(request.output))
    with claim(request, DemoResult.KIND) as (gate, _):
        made, cycle = demo(request.seed, request.progress), run_cycle(request.seed, request.progress)
        return DemoResult(**vars(made), cycle=cycle).through(gate)


def _check_templates(folder: Path) -> None:
    """A template that is newer than the report has been edited, and may hold someone's real marks by now."""
    report = folder / "report.html"
    for path in (*(folder / name for name in TEMPLATES), *folder.glob("cycle/*.*")):
        if report.is_file() and path.is_file() and path.stat().st_mtime > report.stat().st_mtime + 2:
            raise UsageError(f"{path} has been edited, so it is never replaced; move it or choose another folder")


@dataclass(frozen=True, eq=False, repr=False)
class DemoResult(Demo, FolderResult):
    """The simulation's `panel`, `model` and `scores`, and how well its known values were recovered."""

    KIND = OutputKind.DEMO
    warnings = ()
    cycle: Cycle

    @property
    def panel(self) -> Panel:
        return Panel(**vars(self.adjustment))

    @property
    def model(self) -> Model:
        return Model(**vars(self.training.model), _training=self.training)

    def glance(self) -> Glance:
        return Glance("Demo", ["Simulated essays and raters"], {".raters": self.raters.reset_index()})

    def _page(self) -> Page:
        from equimark.report.demo import demo_page

        return demo_page(self, self.cycle)

    def _fill(self, folder: Path) -> None:
        for name, content in self.templates.items():
            (folder / name).write_bytes(content)
        self.panel.save(folder / "raters")
        Panel(**vars(self.school)).save(folder / "classes")
        self.model.save(folder / "model")
        files.write_table(self.scores, folder / "scores.csv")
        (folder / "cycle").mkdir()
        files.write_text(RUBRIC, folder / "cycle" / "rubric.toml")
        for name, table in self.cycle.tables.items():
            files.write_table(table, folder / "cycle" / f"{name}.csv")
        Panel(**vars(self.cycle.issued)).save(folder / "cycle" / "issued")
        Panel(**vars(self.cycle.next_year)).save(folder / "cycle" / "next_year")
