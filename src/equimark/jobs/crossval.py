"""`crossval`: measure a scorer on essays that it hasn't seen."""

from dataclasses import dataclass
from pathlib import Path

from equimark import files
from equimark.core.options import names
from equimark.core.wording import count
from equimark.evaluation.crossval import CrossValidation, FoldSettings, crossval
from equimark.files.output.gate import OutputKind
from equimark.jobs.requests import CrossvalRequest
from equimark.jobs.result import FolderResult, Glance, claim
from equimark.jobs.training_input import read_marked, settings_of
from equimark.report.page import Page, with_prompts_if_any
from equimark.runtime.resume import resumable
from equimark.runtime.workers import open_workers


def run(request: CrossvalRequest) -> "CrossvalResult":
    folding = FoldSettings(request.folds, request.fold_column, names(request.only_fold), names(request.only_prompt))
    with claim(request, CrossvalResult.KIND) as (gate, inputs), resumable(request.output) as checkpoints:
        settings = settings_of(request)
        marked = read_marked(request, settings, names(request.fold_column))
        with open_workers(request.jobs, request.scheduler) as pool:
            workers = pool if request.scheduler or (request.jobs or 1) > 1 else None
            result = crossval(
                marked.essays,
                marked.ratings,
                settings,
                folding,
                rubric=marked.rubric,
                grades=marked.grades,
                progress=request.progress,
                checkpoints=checkpoints,
                workers=workers,
            )
        return CrossvalResult(**vars(result), inputs=inputs).through(gate)


@dataclass(frozen=True, eq=False, repr=False)
class CrossvalResult(CrossValidation, FolderResult):
    """`predictions`, the accuracy by `folds`, `prompts` and `traits`, and a `summary`."""

    KIND = OutputKind.CROSSVAL

    def glance(self) -> Glance:
        folds, prompts = self.folds, self.prompts
        facts = [count(int(folds["n"].sum()), "essay"), count(folds["fold"].nunique(), "fold")]
        facts.append(f"mean QWK {prompts['qwk'].mean():z.3f}")
        tables = {".prompts": prompts} if len(prompts) > 1 else {".folds": with_prompts_if_any(folds)}
        tables[".traits"] = self.traits
        return Glance(f"Cross-validation: {self.settings.pipeline.scorer} scorer", facts, tables)

    def _page(self) -> Page:
        from equimark.report.crossval import crossval_page

        return crossval_page(self)

    def _fill(self, folder: Path) -> None:
        files.write_table(self.predictions, folder / "predictions.csv")
        files.write_table(self.folds.round(6), folder / "folds.csv")
        if len(self.trait_folds):
            files.write_table(self.trait_folds.round(6), folder / "traits.csv")
        files.write_json(self.summary, folder / "summary.json")
