"""`score`: score essays with a trained model, in memory or straight into a file."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import pandas as pd

from equimark.core.columns import SCORES
from equimark.core.essays import Essays
from equimark.core.messages import Hint, Message
from equimark.core.options import PathLike
from equimark.core.rubric import Rubric
from equimark.core.wording import count
from equimark.files.output.atomic import resolved
from equimark.files.output.gate import Gate, OutputKind
from equimark.files.output.written import read_written
from equimark.files.shares import Shares
from equimark.jobs.reader import Reader, grades_of, rubric_of
from equimark.jobs.requests import ScoreRequest
from equimark.jobs.result import TableResult, claim
from equimark.model import rubric_fit
from equimark.model.card import untested
from equimark.model.trained import TrainedModel
from equimark.runtime.resume import resume_folder
from equimark.runtime.workers import open_workers
from equimark.scoring.batches import Scoring, enough_jobs, score_in_memory, score_to_file
from equimark.scoring.parts import ScoreCounts
from equimark.scoring.review import Budget
from equimark.scoring.rows import Extras


def run(request: ScoreRequest) -> "Scores":
    tally, essays = ScoreCounts(), request.essays
    budget = None if request.review_budget is None else Budget.parse(request.review_budget)
    if isinstance(essays, pd.DataFrame) and not len(essays):
        essays = Essays(pd.DataFrame({"id": [], "text": []}, dtype=str))
    notes = [Message("Scores are on the model's own scale, so ", Hint("scale"), " is ignored.")]
    ignored = notes if request.scale else []
    with claim(request, Scores.KIND) as (gate, inputs):
        model = model_of(request.model, rubric := rubric_of(request))
        early = [*ignored, *untested(model.card["prompts"]), *(rubric_fit.cautions(model, rubric) if rubric else ())]
        grades = grades_of(request) or (model.rubric.grades if model.rubric else None)
        extras = Extras(grades, request.explain, request.duplicates)
        scoring, reader = Scoring(model, extras, budget), Reader(request, essays, None)
        if gate:
            warnings = _to_file(request, scoring, reader, gate, tally)
            read_back = functools.partial(read_written, resolved(gate.path), SCORES, kept=tally.n_kept_columns)
            return Scores(read_back, tally, (*early, *warnings), inputs=inputs)
        essays, apart = reader.essays(), request.scheduler is not None or (request.jobs or 1) > 1
        with open_workers(request.jobs, request.scheduler, shared=scoring.model) if apart else nullcontext() as workers:
            table, warnings = score_in_memory(scoring, essays, workers, request.progress, tally)
        return Scores(lambda: table, tally, (*early, *warnings), inputs=inputs)


def model_of(given: TrainedModel | PathLike, rubric: Rubric | None) -> TrainedModel:
    """The model, under the rubric if there is one."""
    model = given if isinstance(given, TrainedModel) else TrainedModel.read(given)
    return rubric_fit.under_rubric(model, rubric) if rubric else model


def _to_file(request: ScoreRequest, scoring: Scoring, reader: Reader, gate: Gate, tally: ScoreCounts) -> list[str]:
    offered: list[Shares] = []
    jobs, batches = request.jobs, reader.batches(None if request.jobs == 1 else offered.append)
    if jobs is None and request.scheduler is None:
        jobs, batches = enough_jobs(scoring, batches)
    try:
        with open_workers(jobs, request.scheduler, shared=scoring.model) as workers:
            return score_to_file(scoring, batches, offered, workers, gate, request.progress, tally)
    finally:
        if (left := resume_folder(gate.path)).exists():
            request.progress(f"The scores so far are kept in {left}; the same command will go on from there.", 0, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Scores(TableResult):
    """One row per essay, in order. Scores that went straight into a file are read back when they are first wanted."""

    KIND = OutputKind.SCORES
    _table: Callable[[], pd.DataFrame]
    _tally: ScoreCounts
    warnings: tuple[str, ...]

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        return self._table()

    def outcome(self) -> list[str]:
        counts = self._tally.counts
        lines = [f"Scored {counts['scored']:,} of {count(counts['essays'], 'essay')}."]
        reasons = [f"{n:,} {flag}" for flag, n in self._tally.flags.most_common()]
        if doubtful := counts["review"] - counts["flagged"]:
            reasons.append(f"{doubtful:,} least certain")
        if reasons:
            lines.append(f"To review by hand: {', '.join(reasons)}.")
        if "duplicates" in counts:
            lines.append(f"With a near-copy among the others: {count(counts['duplicates'], 'essay')}.")
        return lines
