"""The public functions: one for each job, and those that read an input or open a saved result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from equimark import files
from equimark.core.errors import warn_all
from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.files.formats.sources import Source
from equimark.files.inputs import files_read
from equimark.files.rubrics import RubricSource, read_rubric
from equimark.jobs import requests
from equimark.jobs.adjust import run as run_adjust
from equimark.jobs.check import run as run_check
from equimark.jobs.crossval import run as run_crossval
from equimark.jobs.demo import run as run_demo
from equimark.jobs.evaluate import run as run_evaluate
from equimark.jobs.gradebook import run as run_gradebook
from equimark.jobs.keywords import as_function
from equimark.jobs.plan import run as run_plan
from equimark.jobs.score import run as run_score
from equimark.jobs.stability import run as run_stability
from equimark.jobs.train import run as run_train

demo = as_function(requests.DemoRequest, run_demo)
check = as_function(requests.CheckRequest, run_check)
plan = as_function(requests.PlanRequest, run_plan)
adjust = as_function(requests.AdjustRequest, run_adjust)
train = as_function(requests.TrainRequest, run_train)
score = as_function(requests.ScoreRequest, run_score)
gradebook = as_function(requests.GradebookRequest, run_gradebook)
crossval = as_function(requests.CrossvalRequest, run_crossval)
stability = as_function(requests.StabilityRequest, run_stability)
evaluate = as_function(requests.EvaluateRequest, run_evaluate)


def read_ratings(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    keep: Sequence[str] = (),
    options: files.ReadOptions | None = None,
    rubric: RubricSource | None = None,
) -> Ratings:
    """Who gave which mark to which essay, from a file or a DataFrame.

    `columns` corrects the guessed roles, as in {"rater": "Marker"}; `scale` the guessed scale, as in "0:10:0.5".
    `keep` names columns to carry into the results. `rubric` is a rubric file, to which the marks are held.
    The result's `.reading` tells how the table was read.
    """
    with files_read() as opened:
        ratings = files.read_ratings(
            source,
            columns=columns,
            scale=scale,
            keep=keep,
            options=options,
            rubric=None if rubric is None else read_rubric(rubric),
        )
    warn_all(ratings.reading.warnings)
    return replace(ratings, reading=replace(ratings.reading, files=frozenset(opened)))


def read_essays(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    keep: Sequence[str] = (),
    traits: Sequence[str] = (),
    options: files.ReadOptions | None = None,
) -> Essays:
    """Essays, and their scores if any, from a table, a folder, a zip or a DataFrame. See `read_ratings`.

    `traits` names further columns of scores, which `train` then learns beside the overall score.
    """
    with files_read() as opened:
        essays = files.read_essays(source, columns=columns, scale=scale, keep=keep, traits=traits, options=options)
    warn_all(essays.reading.warnings)
    return replace(essays, reading=replace(essays.reading, files=frozenset(opened)))
