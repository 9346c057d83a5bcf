"""The model card: what a model learned from, how well it does on essays that it didn't learn from, and its limits.

docs/train.md describes its keys.
"""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import DataError, UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.scale import Scale
from equimark.core.score_table import ScoreTable
from equimark.core.wording import listing
from equimark.files import MissingColumnError
from equimark.files.output.writers import plain
from equimark.metrics.evaluation import HEADLINE, EvaluationSettings, evaluate
from equimark.metrics.thresholds import SMALL_GROUP
from equimark.model.interval import COVERAGE
from equimark.training.accuracy import accuracy, coverage, from_length
from equimark.training.labels import Labels
from equimark.training.settings import PipelineSettings

Card = dict[str, Any]

FEW_TESTED = 100
_LEAST_NAMED, _MOST_NAMED, _POOLED = 5, 100, "(smaller groups)"
"""A card travels with the model, so a group of a few writers is not named in it."""
_MOST_BANDS, _MOST_LEVELS, _RESAMPLES = 8, 100, 200
_CLEAR_SHORTFALL = 0.05

_LIMITS = (
    "The scorer doesn't understand essays. It has learned which features of a text go with high marks, length among "
    "them, and can't check facts or reasoning.",
    "Its figures hold for essays like those it learned from. It is unreliable on another task, language or kind of "
    "writer.",
    "It learns whatever bias the raters share, and rater adjustment doesn't remove that.",
    "It must not be the only judge where a score has consequences for the writer: a person should mark the essays "
    "sent to review, and hear appeals.",
)
_UNGUARDED = (
    "It has no guards, or too few essays to set them: padded, scrambled or off-topic text may score well unflagged."
)


def card_of(scorer: str, about: Mapping[str, Any]) -> Card:
    """From a manifest's `about`. A folder of format 1 holds only the number of essays and their accuracy."""
    prompts = [
        {"prompt": own["prompt"], "essays": own["essays"], "target": own["target"], "accuracy": own["held_out"]}
        for own in about.get("training", ())
    ]
    card: Card = copy.deepcopy(about.get("card", {}))
    return card or {"scorer": scorer, "prompts": copy.deepcopy(prompts), "limits": [*_LIMITS, _UNGUARDED]}


@contextmanager
def explain_missing_group(groups: Sequence[str]) -> Iterator[None]:
    """While tables are read: the readers know a group only as a column to keep."""
    try:
        yield
    except MissingColumnError as error:
        if error.name not in groups:
            raise
        raise DataError(error.cause.replace("--keep", "--group", 1), error.source) from None


def check_groups(essays: Essays, groups: Sequence[str]) -> None:
    for name in groups:
        if essays.kept is None or name not in essays.kept:
            raise UsageError(f"the essays were read without the group {name!r}; read them with keep=[{name!r}]")


def make_card(prompts: Sequence[Card], settings: PipelineSettings, tested_by: str, guarded: bool) -> Card:
    """From each prompt's `prompt_card`. `tested_by` says in a sentence where the out-of-sample scores came from."""
    limits = list(_LIMITS)
    limits.append("Its guards flag common kinds of gaming, but not every kind." if guarded else _UNGUARDED)
    if not settings.groups:
        limits.append("Its fairness between groups of writers has not been checked; --group COLUMN does that.")
    if few := [own["prompt"] for own in prompts if own["accuracy"]["n"] < FEW_TESTED]:
        where = f" on prompt {listing(few)}" * (len(prompts) > 1)
        limits.append(f"It was tested on under {FEW_TESTED} essays{where}, so its figures are rough.")
    card: Card = plain({"scorer": settings.scorer, "tested_by": tested_by, "prompts": prompts, "limits": limits})
    return card


def prompt_card(
    prompt: str | None, labels: Labels, tested: Mapping[str, pd.DataFrame], folds: Ints, settings: PipelineSettings
) -> Card:
    """`tested` has each trait's out-of-sample `calibration.COLUMNS` and `human`, by position among the labels' essays.

    The length-only baseline is cross-validated on `folds`.
    """
    traits = {name: _trait(labels.by_trait[name], scores, folds) for name, scores in tested.items() if len(scores) > 1}
    lengths = np.percentile([len(text) for text in labels.essays.texts], (5, 50, 95), method="nearest")
    card = {"prompt": prompt, **traits.pop(OVERALL), "characters": lengths, "traits": traits}
    scores = tested[OVERALL]
    marks, groups = labels.marks[scores.index], _groups(labels.essays, settings.groups, scores.index)
    card["intervals"]["by_group"] = [
        {"column": column, "group": name, **_interval(scores[own := (values == name).to_numpy()], marks[own])}
        for column, values in groups.items()
        for name in sorted(values.unique())
    ]
    return card | _evaluated(scores["estimate"].to_numpy(), marks, groups, labels.scale, settings.seed)


def _trait(labels: Labels, scores: pd.DataFrame, folds: Ints) -> Card:
    human, marks, bands = scores["human"].to_numpy(), labels.marks[scores.index], _bands(scores["score"], labels.scale)
    by_score = [
        {"score": _span(scores["score"][own := bands == band], labels.scale), **_interval(scores[own], marks[own])}
        for band in np.unique(bands)
    ]
    return {
        "essays": int(labels.known.sum()),
        "target": labels.kind,
        "scale": str(labels.scale),
        "raters": None if labels.ratings is None else labels.ratings.table["rater"].nunique(),
        "accuracy": {"n": len(scores), **accuracy(scores, human, labels.scale)},
        "length_only": accuracy(from_length(labels, folds).iloc[scores.index], human, labels.scale),
        "intervals": _interval(scores, marks) | {"by_score": by_score},
    }


def _bands(scores: "pd.Series[float]", scale: Scale) -> Ints:
    """The levels or, where many are used, runs of them that hold about as many essays each."""
    if scores.nunique() <= _MOST_BANDS + 3:
        return scale.index(scores)
    n_bands = min(max(len(scores) // (SMALL_GROUP + 10), 2), _MOST_BANDS)
    bands: Ints = (scores.rank(pct=True).to_numpy() * (n_bands - 1e-9)).astype(int)
    return bands


def _span(scores: "pd.Series[float]", scale: Scale) -> str:
    return " to ".join(dict.fromkeys(scale.label(end) for end in (scores.min(), scores.max())))


def _interval(scores: pd.DataFrame, marks: Floats) -> Card:
    """`too_narrow` needs a shortfall that matters, and that chance gives less than once in a hundred."""
    share, n = coverage(scores, marks), len(scores)
    margin = max(_CLEAR_SHORTFALL, 2.33 * math.sqrt(COVERAGE * (1 - COVERAGE) / n))
    return {
        "n": n,
        "coverage": share,
        "width": (scores["high"] - scores["low"]).mean(),
        "too_narrow": None if n < SMALL_GROUP else share < COVERAGE - margin,
    }


def _groups(essays: Essays, names: Sequence[str], rows: "pd.Index[int]") -> pd.DataFrame:
    columns, kept = {}, pd.DataFrame(essays.kept)
    for name in names:
        values = kept[name].iloc[rows].replace("", "(blank)").reset_index(drop=True)
        sizes = values.value_counts()[:_MOST_NAMED]
        columns[name] = values.where(values.isin(sizes.index[sizes >= _LEAST_NAMED]), _POOLED)
    return pd.DataFrame(columns)


def _evaluated(estimates: Floats, marks: Floats, groups: pd.DataFrame, scale: Scale, seed: int) -> Card:
    """By `evaluate`. An essay's marks are shuffled first, lest one harsh rater be the first human throughout."""
    order = np.argsort(np.random.default_rng(seed).random(marks.shape) + np.isnan(marks), axis=1)
    if scale.n_levels > _MOST_LEVELS + 1:
        scale = Scale(scale.minimum, scale.maximum, (scale.maximum - scale.minimum) / _MOST_LEVELS)
    table = ScoreTable(estimates, np.take_along_axis(marks, order, axis=1), groups, scale)
    result = evaluate(table, EvaluationSettings(seed=seed, resamples=_RESAMPLES))
    figures = result.agreement.loc[result.judged]
    return {
        "against_one_human": {name: figures[name] for name in (*HEADLINE, "n_double_scored")}
        | {"qwk_interval": result.intervals[result.judged]["qwk"], "qwk_of_two_humans": result.humans.get("qwk")},
        "checks": [vars(check) for check in result.checks],
        "groups": result.groups.filter(["column", "group", "small", "n", "dsm", "dsm_se", *HEADLINE, "exact"]).to_dict(
            "records"
        ),
        "fairness": result.fairness.to_dict("records"),
    }
