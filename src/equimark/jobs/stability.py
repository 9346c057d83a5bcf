"""`stability`: measure how much labels and machine scores depend on who happened to mark."""

from dataclasses import dataclass
from pathlib import Path

from equimark import files
from equimark.core.options import names
from equimark.core.wording import count
from equimark.evaluation.stability import Stability, stability
from equimark.files.output.gate import OutputKind
from equimark.jobs.reader import Reader
from equimark.jobs.requests import StabilityRequest
from equimark.jobs.result import FolderResult, Glance, claim
from equimark.jobs.training_input import settings_of
from equimark.report.page import Page
from equimark.runtime.resume import resumable


def run(request: StabilityRequest) -> "StabilityResult":
    with claim(request, StabilityResult.KIND) as (gate, inputs), resumable(request.output) as checkpoints:
        settings = settings_of(request)
        result = stability(
            *Reader(request, request.essays, request.ratings).both(),
            settings,
            data_sets=request.data_sets,
            folds=request.folds,
            prompts=names(request.only_prompt),
            progress=request.progress,
            checkpoints=checkpoints,
        )
        return StabilityResult(**vars(result), inputs=inputs).through(gate)


@dataclass(frozen=True, eq=False, repr=False)
class StabilityResult(Stability, FolderResult):
    """The agreement of `pairs` of data sets, its means in `table`, and a `summary`."""

    KIND = OutputKind.STABILITY

    def glance(self) -> Glance:
        table = self.table[["stage", "variant", "rmse", "qwk", "sd", "held_out_pearson", "held_out_rmse"]]
        facts = [count(self.n_essays, "essay"), count(self.data_sets, "data set")]
        return Glance("Stability", facts, {".table": table})

    def _page(self) -> Page:
        from equimark.report.stability import stability_page

        return stability_page(self)

    def _fill(self, folder: Path) -> None:
        files.write_table(self.pairs.round(6), folder / "pairs.csv")
        files.write_json(self.summary, folder / "summary.json")
