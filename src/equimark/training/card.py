"""The model card: what a model learned from, how well it does on essays that it didn't learn from, and its limits.

docs/train.md describes its keys.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.scale import Scale
from equimark.core.score_table import ScoreTable
from equimark.core.wording import listing
from equimark.files.output.writers import plain
from equimark.metrics import ranges
from equimark.metrics.evaluation import HEADLINE, EvaluationSettings, evaluate
from equimark.metrics.thresholds import SMALL_GROUP, checks
from equimark.model.card import LIMITS, UNGUARDED, Card, below_length, untested
from equimark.model.interval import COVERAGE
from equimark.scorers import runs_network
from equimark.training.accuracy import accuracy, coverage, from_length
from equimark.training.advice import why_encoder
from equimark.training.labels import Labels
from equimark.training.options import PipelineSettings

FEW_TESTED = 100
_LEAST_NAMED, _MOST_NAMED, _POOLED = 5, 100, "(smaller groups)"
"""A card travels with the model, so a group of a few writers is not named in it."""
_MOST_BANDS, _MOST_LEVELS, _RESAMPLES = 8, 100, 200
_CLEAR_SHORTFALL = 0.05


def check_groups(essays: Essays, groups: Sequence[str]) -> None:
    for name in groups:
        if essays.kept is None or name not in essays.kept:
            raise UsageError(f"the essays were read without the group {name!r}; read them with keep=[{name!r}]")


def make_card(prompts: Sequence[Card], settings: PipelineSettings, tested_by: str, guarded: bool) -> Card:
    """The card, from each `prompt_card`. `tested_by` says in a sentence where the out-of-sample scores came from."""
    limits = [*untested(plain(prompts)), *below_length(plain(prompts)), *LIMITS]
    limits.append("Its guards flag common kinds of gaming, but not every kind." if guarded else UNGUARDED)
    if not settings.groups:
        limits.append("Its fairness between groups of writers has not been checked.")
    if few := [own["prompt"] for own in prompts if 0 < own["accuracy"]["n"] < FEW_TESTED]:
        where = f" on prompt {listing(few)}" if len(prompts) > 1 else ""
        limits.append(f"It was tested on under {FEW_TESTED} essays{where}, so its figures are rough.")
    if reasons := dict.fromkeys(own["why_encoder"] for own in prompts if own.get("why_encoder")):
        limits.append(f"The scorer encoder is likely to be more accurate, though slower: {', and '.join(reasons)}.")
    card: Card = plain({"scorer": settings.scorer, "tested_by": tested_by, "prompts": prompts, "limits": limits})
    return card


def prompt_card(
    prompt: str | None,
    labels: Labels,
    tested: Mapping[str, pd.DataFrame],
    folds: Ints,
    settings: PipelineSettings,
    grades: Grades | None,
) -> Card:
    """One prompt's part of the card.

    `tested` has each trait's out-of-sample `calibration.COLUMNS` and `human`, by position among the labels' essays.
    The length-only baseline is cross-validated on `folds`.
    """
    traits = {name: _trait(labels.by_trait[name], scores, folds) for name, scores in tested.items() if len(scores) > 1}
    card = {"prompt": prompt, **traits.pop(OVERALL), "characters": _lengths(labels), "traits": traits}
    scores = tested[OVERALL]
    marks, groups = labels.marks[scores.index], _groups(labels.essays, settings.groups, scores.index)
    card["intervals"]["by_group"] = [
        {"column": column, "group": name, **_interval(scores[own := (values == name).to_numpy()], marks[own])}
        for column, values in groups.items()
        for name in sorted(values.unique())
    ]
    if not runs_network(settings.scorer):
        marked = labels.essays.select(labels.known).texts
        card["why_encoder"] = why_encoder(marked, card["length_only"]["pearson"])
    if labels.rubric:
        card["weights"] = {own.name: own.weight for own in labels.rubric.criteria}
    if grades:
        card["grades"] = _same_grade(scores["score"].to_numpy(), marks, grades.on(labels.scale))
    return card | _evaluated(scores["estimate"].to_numpy(), marks, groups, labels.scale, settings.seed)


def untested_card(prompt: str | None, labels: Labels) -> Card:
    """The same for a prompt that has too few marks to test on. Its figures are None."""
    figures = dict.fromkeys(("qwk", "qwk_interval", "pearson", "rmse", "exact"))
    card = {"prompt": prompt, **_learned_from(labels), "accuracy": {"n": 0, **figures}, "length_only": figures}
    return card | {"characters": _lengths(labels), "traits": {}, "checks": [], "groups": [], "fairness": []}


def _lengths(labels: Labels) -> Floats:
    return np.percentile([len(text) for text in labels.essays.texts], (5, 50, 95), method="nearest")


def _learned_from(labels: Labels) -> Card:
    raters = None if labels.ratings is None else labels.ratings.table["rater"].nunique()
    return {"essays": int(labels.known.sum()), "target": labels.kind, "scale": str(labels.scale), "raters": raters}


def _trait(labels: Labels, scores: pd.DataFrame, folds: Ints) -> Card:
    human, marks, bands = scores["human"].to_numpy(), labels.marks[scores.index], _bands(scores["score"], labels.scale)
    by_score = [
        {"score": _span(scores["score"][own := bands == band], labels.scale), **_interval(scores[own], marks[own])}
        for band in np.unique(bands)
    ]
    return {
        **_learned_from(labels),
        "accuracy": {"n": len(scores), **_with_intervals(scores, human, labels.scale)},
        "length_only": _with_intervals(from_length(labels, folds).iloc[scores.index], human, labels.scale),
        "intervals": _interval(scores, marks) | {"by_score": by_score},
    }


def _with_intervals(scores: pd.DataFrame, human: Floats, scale: Scale) -> Card:
    figures = accuracy(scores, human, scale)
    return figures | ranges.of_accuracy(figures, len(scores))


def _same_grade(scores: Floats, marks: Floats, grades: Grades) -> Card:
    """How often the grade of the score as shown is that of one human's mark, and how often two humans' are the same."""
    given, ranks = ~np.isnan(marks), grades.ranks(marks)
    counts = np.array([(given & (ranks == rank)).sum(axis=1) for rank in range(len(grades.names))])
    pairs = int((given.sum(axis=1) * (given.sum(axis=1) - 1)).sum())
    same = float((ranks == grades.ranks(scores)[:, None])[given].mean())
    return {
        "boundaries": grades.text,
        "same_as_one_human": same,
        "same_as_one_human_interval": ranges.of_share(same, len(scores)),
        "same_for_two_humans": float((counts * (counts - 1)).sum() / pairs) if pairs >= 2 * SMALL_GROUP else None,
    }


def _bands(scores: "pd.Series[float]", scale: Scale) -> Ints:
    """The levels or, where many are used, runs of them that hold about as many essays each."""
    if scores.nunique() <= _MOST_BANDS + 3:
        return scale.index(scores)
    n_bands = min(max(len(scores) // (SMALL_GROUP + 10), 2), _MOST_BANDS)
    return (scores.rank(pct=True).to_numpy() * (n_bands - 1e-9)).astype(int)


def _span(scores: "pd.Series[float]", scale: Scale) -> str:
    return " to ".join(dict.fromkeys(scale.label(end) for end in (scores.min(), scores.max())))


def _interval(scores: pd.DataFrame, marks: Floats) -> Card:
    """`too_narrow` needs a shortfall that matters, and that chance gives less than once in a hundred."""
    share, n = coverage(scores, marks), len(scores)
    margin = max(_CLEAR_SHORTFALL, 2.33 * math.sqrt(COVERAGE * (1 - COVERAGE) / n))
    return {
        "n": n,
        "coverage": share,
        "coverage_interval": ranges.of_share(share, n),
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
    figures = result.agreement.to_dict("index")[result.judged]
    against = {name: figures[name] for name in (*HEADLINE, "n_double_scored")}
    judged = checks(figures, result.groups, by_interval=True)
    smd = next(check.interval for check in judged if check.name == "SMD")
    return {
        "against_one_human": against
        | ranges.of_accuracy(against, len(estimates))
        | {"smd_interval": smd, "prmse_interval": result.intervals[result.judged]["prmse"]}
        | {"qwk_of_two_humans": result.humans.get("qwk")},
        "checks": [vars(check) for check in judged],
        "groups": result.groups.filter(["column", "group", "small", "n", "dsm", "dsm_se", *HEADLINE, "exact"]).to_dict(
            "records"
        ),
        "fairness": result.fairness.to_dict("records"),
    }
