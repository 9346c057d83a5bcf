"""What each job can be asked: every option with its default and its help, once.

The commands and the Python functions are made from these classes. Importing them loads no NumPy or pandas.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, MISSING, dataclass
from typing import TYPE_CHECKING, Any

from equimark.core.options import Names, PathLike, argument, option
from equimark.jobs.options import ReadsTables, Request, Seeded, UsesRubric, UsesWorkers, Writes, WritesTable
from equimark.training.options import Trains, TrainsTraits

if TYPE_CHECKING:
    import pandas as pd

    from equimark.core.essays import Essays
    from equimark.core.ratings import Ratings
    from equimark.files.formats.sources import Named, Source
    from equimark.model.trained import TrainedModel
    from equimark.moderation.adjustment import Adjustment

_ESSAYS = "A table of essays, or a folder with one file per essay."
_RATINGS = "Who gave which mark. Without it, the essays' own scores."
_OBSERVER = "Leave out this rater's marks."
_ONLY_PROMPT = "Use only this prompt's essays."


@dataclass(frozen=True)
class DemoRequest(Seeded, Writes):
    """Run the whole job on simulated essays and raters, offline. Its input files stay behind as templates."""

    output: PathLike | None = option("DIR", "The folder to write.", "equimark-demo", path=True)


@dataclass(frozen=True)
class CheckRequest(UsesRubric):
    """Show how your files are read, who marked what, and what is wrong. Writes nothing."""

    ratings: Ratings | Source | None = argument("RATINGS", "A table of marks.", None)
    essays: Essays | Source | None = option("ESSAYS", "A table, folder or zip of essays.", path=True)


@dataclass(frozen=True)
class PlanRequest(UsesRubric, Seeded, WritesTable):
    """Deal essays to raters so that the raters can be compared, or list the extra ratings that help most."""

    essays: Essays | Source = argument("ESSAYS", "The essays: a table or a folder.")
    raters: Names | PathLike = option("NAMES", "Names separated by commas, or a file that lists them.", MISSING)
    _: KW_ONLY
    per_essay: int | None = option("N", "Ratings for each essay. Default: 2.", least=1)
    links: int | None = option("N", "Shared essays for each link. Default: 1, or 5 with the marks so far.", least=1)
    conflicts: Source | None = option("FILE", "A table of id and rater: who may not mark which essay.", path=True)
    not_by: str | None = option("COLUMN", "A column of the essays that names who may not mark each.")
    ratings: Ratings | Source | None = option(
        "FILE", "The marks so far: list the extra ratings that help most.", path=True
    )
    near_boundary: int | None = option(
        "N", "With the marks so far: how many doubtful essays. Default: a tenth.", least=0
    )
    observer: Names | None = option("RATER", "With the marks so far: leave out this rater's.", repeat=True)
    moderate: int | None = option("N", "With the marks so far: a sample of N scripts from each teacher.", least=1)
    discrepancy: float | None = option(
        "POINTS", "With the marks so far: a third marker where two totals differ by more than this.", least=0
    )


@dataclass(frozen=True)
class AdjustRequest(UsesRubric, Seeded, Writes):
    """Measure the raters, and give each essay a moderated mark to issue and a rater-adjusted score."""

    ratings: Ratings | Source = argument("RATINGS", "The marks: who gave what to which essay.")
    _: KW_ONLY
    standard: str | None = option("RATER", "Put the marks on this rater's standard. Default: the panel's.")
    observer: Names | None = option("RATER", "Measure this rater, but give them no vote.", repeat=True)
    resolve: str = option("mean|closest|last", "With a third marker: all count, the closest two, or the last.", "mean")
    drop_self_marks: bool = option("", "Leave out the marks that writers gave their own work.", False)
    statements: bool = option("", "Write a page for each candidate that accounts for their mark.", False)
    name_raters: bool = option("", "Name the raters in the statements.", False)
    benchmarks: Source | None = option("FILE", "The IDs of the anchor's scripts that were marked again.", path=True)
    model: str = option("gmfrm|steps|mfrm", "Raters differ in everything; in severity and steps; in severity.", "gmfrm")
    method: str = option("map|ml|nuts", "Posterior mode, maximum likelihood, or MCMC (the bayes extra).", "map")
    priors: str = option("default|uto", "Shrink raters toward the panel, or use Uto's published priors.", "default")
    # Not a `path`, which the output could never replace: an anchor lives on in the new fit.
    anchor: Adjustment | PathLike | None = option("DIR", "An earlier output: keep its raters fixed, and use its scale.")
    compare: bool | None = option("", "Test the models against the plain mean. Default: only on small tables.")
    essays: Essays | Source | None = option("ESSAYS", "Compare raters who share no essay, by the text.", path=True)
    text: str | None = option("link|score", "The text informs only the raters (default), or each score too.")
    draws: int = option("N", "Draws in each of the four chains of NUTS.", 1000, least=20)


@dataclass(frozen=True)
class TrainRequest(UsesRubric, TrainsTraits, Writes):
    """Train a scorer on marked essays, with the raters' differences removed."""

    essays: Essays | Source = argument("ESSAYS", _ESSAYS)
    ratings: Ratings | Source | None = option("RATINGS", _RATINGS, path=True)
    _: KW_ONLY
    output: PathLike | None = option("MODEL", "The model folder to write.", path=True)
    observer: Names | None = option("RATER", _OBSERVER, repeat=True)
    base: TrainedModel | PathLike | None = option(
        "MODEL", "Start from this model of earlier tasks, so that few marks or none will do.", path=True
    )


@dataclass(frozen=True)
class ScoreRequest(UsesWorkers, UsesRubric, WritesTable):
    """Score essays with a trained model. Each gets a score and a 90% interval."""

    model: TrainedModel | PathLike = argument("MODEL", "A folder that `train` wrote.")
    essays: Essays | Source = argument("ESSAYS", _ESSAYS)
    _: KW_ONLY
    review_budget: str | float | None = option("SHARE|N", "Rank the essays, and mark this many for review: 20% or 30.")
    duplicates: bool = option("", "Name each essay's near-copy among the others.", False)
    explain: bool = option("", "Say what moved each score, and which sentences.", False)


@dataclass(frozen=True)
class GradebookRequest(UsesRubric, WritesTable):
    """Merge human marks with the machine's scores into one final table, which names each score's source."""

    scores: Source = argument("SCORES", "A file that `score` wrote, or the scores.csv of `adjust`.")
    marks: Source | pd.Series[Any] | Mapping[str, Any] | None = argument(
        "[MARKS]", "Human marks by essay ID. Default: the column `human_mark` of SCORES.", None
    )
    _: KW_ONLY
    model: TrainedModel | PathLike | None = option(
        "MODEL", "The model that scored, for its scale and any rubric.", path=True
    )
    fill: PathLike | Named | None = option(
        "SHEET", "Write this grade sheet, with the grades filled in, instead.", path=True
    )
    convert: bool = option("", "Convert the marks to the sheet's maximum.", False)
    overwrite: bool = option("", "Replace grades and feedback that the sheet has already.", False)
    feedback: bool = option("", "Write a page of feedback for each pupil, and fill the sheet's column for it.", False)
    ratings: Ratings | Source | None = option(
        "FILE", "For feedback on moderated marks: the marks that `adjust` read.", path=True
    )


@dataclass(frozen=True)
class CrossvalRequest(UsesWorkers, UsesRubric, TrainsTraits, Writes):
    """Measure a scorer on essays that it hasn't seen: QWK, Pearson and RMSE for each prompt and fold."""

    essays: Essays | Source = argument("ESSAYS", _ESSAYS)
    ratings: Ratings | Source | None = option("RATINGS", _RATINGS, path=True)
    _: KW_ONLY
    folds: int = option("N", "The number of random folds.", 5)
    fold_column: str | None = option("NAME", "Take each essay's fold from this column instead.")
    observer: Names | None = option("RATER", _OBSERVER, repeat=True)
    only_fold: Names | None = option("NAME", "Test on this fold alone.", repeat=True)
    only_prompt: Names | None = option("NAME", _ONLY_PROMPT, repeat=True)


@dataclass(frozen=True)
class StabilityRequest(ReadsTables, Trains, Writes):
    """Measure how much labels and machine scores depend on who happened to mark, with and without adjustment."""

    essays: Essays | Source = argument("ESSAYS", _ESSAYS)
    ratings: Ratings | Source = option("RATINGS", "Marks by two or more raters per essay.", MISSING, path=True)
    _: KW_ONLY
    data_sets: int = option("N", "How often to draw one rater per essay.", 10)
    folds: int = option("N", "Folds for the scorer on each data set.", 5)
    only_prompt: Names | None = option("NAME", _ONLY_PROMPT, repeat=True)


@dataclass(frozen=True)
class EvaluateRequest(ReadsTables, Seeded, Writes):
    """Judge any system's scores against human scores: agreement, fairness and the customary thresholds."""

    table: Source = argument("TABLE", "One row per essay, with machine and human scores.")
    _: KW_ONLY
    machine: str = option("COLUMN", "The machine's scores, best unrounded.", MISSING)
    human: Names = option("COLUMN", "Human scores. Repeat it for second markings.", MISSING, repeat=True)
    groups: Names | None = option("COLUMN", "Check fairness between these groups.", repeat=True)
    rescale: Source | None = option("TABLE", "Rescale by the training essays' machine and human scores.", path=True)
    trim: float = option("STEPS", "How far beyond the scale a score may lie.", 0.4998)
    drop_zeros: bool = option("", "Treat a human score of 0 as missing.", False)


REQUESTS: dict[str, type[Request]] = {
    "demo": DemoRequest,
    "check": CheckRequest,
    "plan": PlanRequest,
    "adjust": AdjustRequest,
    "train": TrainRequest,
    "score": ScoreRequest,
    "gradebook": GradebookRequest,
    "crossval": CrossvalRequest,
    "stability": StabilityRequest,
    "evaluate": EvaluateRequest,
}
"""By the name of the job, which is also that of its module."""
