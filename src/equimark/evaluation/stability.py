"""Okano & Uto's experiment: how much do labels, and scorers trained on them, change with who happened to mark?

Each data set keeps one rater per essay, drawn at random. Stability is the agreement between pairs of data sets. A
constant would be perfectly stable, so accuracy against the marks that weren't drawn stands beside it.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import DataError, UsageError
from equimark.core.essays import Essays
from equimark.core.messages import Hint, Message, Use
from equimark.core.progress import Progress, silent, track, within
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.evaluation.folds import Fold, random_folds, run_folds
from equimark.metrics.agreement import pearson, qwk, rmse
from equimark.moderation.issued import ModerationSettings, issue
from equimark.moderation.matching import ratings_by_prompt
from equimark.raters import fit_raters
from equimark.training.data import training_data
from equimark.training.labels import Labels, adjusted_labels, human_marks, raw_labels
from equimark.training.settings import TrainSettings

VARIANTS = {
    "adjusted": "rater-adjusted",
    "adjusted_single": "rater-adjusted, raters from single marks",
    "raw": "raw marks",
    "moderated": "moderated marks",
}
"""The raters are measured on all ratings, as in the paper, but for `adjusted_single`. No scorer learns `moderated`."""
_ESSAY_PARTS = 10
_WITH_MARGIN = ["rmse", "qwk", "held_out_pearson"]

_Scores = dict[tuple[str, str], list[Floats]]
"""By stage and variant: each data set's scores."""


@dataclass(frozen=True, eq=False)
class Stability:
    """How far labels and machine scores agree between data sets, with and without adjustment."""

    settings: TrainSettings
    n_essays: int
    data_sets: int
    folds: int
    pairs: pd.DataFrame
    """`stage` (labels or predictions), `variant`, `first`, `second`, `rmse`, `qwk`."""
    accuracy: pd.DataFrame
    """`stage`, `variant`, `data_set`, `sd`, `held_out_pearson`, `held_out_rmse`, `held_out_qwk`."""
    warnings: tuple[str, ...]
    margins: pd.DataFrame = field(default_factory=pd.DataFrame)
    """By stage and variant: half the width of the 90% interval for some means' differences from those of raw marks."""

    @property
    def table(self) -> pd.DataFrame:
        """The means by stage and variant, with paired t-tests against raw marks over the pairs of data sets."""
        pairs = self.pairs.groupby(["stage", "variant"], sort=False)
        tests = [
            {
                f"{name}_{part}": value
                for name in ("rmse", "qwk")
                for part, value in _t_test(own[name] - pairs.get_group((stage, "raw"))[name].to_numpy()).items()
            }
            for (stage, _), own in pairs
        ]
        table = _means(self.pairs, self.accuracy).reset_index().join(pd.DataFrame(tests))
        return table.join(self.margins.add_suffix("_margin").reset_index(drop=True))

    @property
    def summary(self) -> dict[str, Any]:
        stages = {
            str(stage): rows.drop(columns="stage").set_index("variant").to_dict("index")
            for stage, rows in self.table.groupby("stage", sort=False)
        }
        sizes = {"n": self.n_essays, "data_sets": self.data_sets, "folds": self.folds}
        return {**stages, **sizes, "settings": asdict(self.settings), "warnings": self.warnings}


def stability(
    essays: Essays,
    ratings: Ratings | None,
    settings: TrainSettings,
    *,
    data_sets: int = 10,
    folds: int = 5,
    prompts: Sequence[str] = (),
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> Stability:
    if ratings is None or data_sets < 2 or folds < 2:
        raise UsageError("stability needs ratings, and at least 2 data sets and 2 folds")
    if settings.pipeline.target is not None:
        raise UsageError("stability compares the targets adjusted and raw itself; leave out ", Hint("target"))
    if settings.pipeline.traits or settings.pipeline.overall_from_traits:
        raise UsageError("stability takes the overall score alone; leave out the traits")
    settings = replace(settings, pipeline=replace(settings.pipeline, guards=False))  # no flag is looked at
    data = training_data(essays, ratings, prompts)
    essays, warnings = data.essays, (*data.left_out, *data.warnings)
    (prompt, ratings), *others = ratings_by_prompt(essays, data.ratings or ratings).items()
    if others:
        raise DataError(
            Message("stability takes one prompt at a time; ", Use("only_prompt", form="NAME")), essays.reading.source
        )
    ratings = replace(ratings, declared_scale=ratings.scale)
    everyone = raw_labels(essays, ratings)
    if everyone.marks.shape[1] < 2 or np.isnan(everyone.marks[:, 1]).all():
        raise DataError("stability needs essays that two or more people marked", ratings.reading.source)

    fit = fit_raters(ratings, settings.raters, progress=progress)
    quick = replace(settings.raters, method="map")  # sampling again for every data set and fold would take hours
    fold_of = random_folds(essays, everyone.scores, folds, settings.pipeline.seed)
    mean_marks = replace(ratings, rubric=None)
    standard = issue(mean_marks, ModerationSettings(), None).moderation.saved
    scores: _Scores = defaultdict(list)
    held_out = []
    for number in track(range(data_sets), "data sets", progress):
        drawn = _draw(ratings, np.random.default_rng([settings.pipeline.seed, number]))
        single = ratings.select(drawn)
        others_marks = human_marks(essays, ratings.select(~drawn))
        held_out.append(pd.DataFrame(others_marks).mean(axis=1).to_numpy())
        alone = fit_raters(single, quick)
        variants = {
            "adjusted": adjusted_labels(essays, single, fit, fit.place(single)),
            "adjusted_single": adjusted_labels(essays, single, alone, alone.abilities),
            "raw": raw_labels(essays, single),
        }
        for variant, labels in variants.items():
            scores["labels", variant].append(labels.scores)
        issued = issue(mean_marks.select(drawn), ModerationSettings(), None, earlier=standard).scores
        scores["labels", "moderated"].append(issued["moderated"].reindex(essays.ids).to_numpy(dtype=float))
        for variant, labels in variants.items():
            shown = within(f"data set {number + 1}, {VARIANTS[variant]}", progress)
            scores["predictions", variant].append(_predict(prompt, labels, fold_of, settings, shown, checkpoints))
    tables = _compare(scores, held_out, ratings.scale)
    margins = _margins(scores, held_out, ratings.scale)
    return Stability(settings, len(essays), data_sets, folds, *tables, (*warnings, *fit.warnings), margins)


def _draw(ratings: Ratings, rng: np.random.Generator) -> Bools:
    """Marks the ratings of one random rater for each essay."""
    table = ratings.table
    reading = table.groupby(["id", "rater"], observed=True, sort=False).ngroup().to_numpy()
    lots = pd.Series(rng.random(reading.max() + 1)[reading])
    return (lots == lots.groupby(table["id"].to_numpy()).transform("max")).to_numpy()


def _predict(
    prompt: str | None,
    labels: Labels,
    folds: Ints,
    settings: TrainSettings,
    progress: Progress,
    checkpoints: Path | None,
) -> Floats:
    estimates = np.empty(len(folds))
    tests = {f"fold {fold}": folds == fold for fold in np.unique(folds)}
    jobs = (Fold(name, {prompt: labels.select(~test)}, labels.essays.select(test)) for name, test in tests.items())
    for test, result in zip(tests.values(), run_folds(jobs, settings, progress, checkpoints), strict=True):
        estimates[test] = result.scores["estimate"]
    return estimates


def _compare(scores: _Scores, held_out: list[Floats], scale: Scale) -> tuple[pd.DataFrame, pd.DataFrame]:
    pairs, accuracy = [], []
    for (stage, variant), sets in scores.items():
        name: dict[str, Any] = {"stage": stage, "variant": variant}
        for (first, a), (second, b) in itertools.combinations(enumerate(sets, start=1), 2):
            agreement = {"rmse": rmse(a, b), "qwk": qwk(scale.nearest(a), scale.nearest(b))}
            pairs.append({**name, "first": first, "second": second, **agreement})
        for number, (ours, others) in enumerate(zip(sets, held_out, strict=True), start=1):
            against = {
                "held_out_pearson": pearson(others, ours),
                "held_out_rmse": rmse(others, ours),
                "held_out_qwk": qwk(scale.nearest(others), scale.nearest(ours)),
            }
            accuracy.append({**name, "data_set": number, "sd": float(ours.std()), **against})
    return pd.DataFrame(pairs), pd.DataFrame(accuracy)


def _means(pairs: pd.DataFrame, accuracy: pd.DataFrame) -> pd.DataFrame:
    keys = ["stage", "variant"]
    means = pairs.groupby(keys, sort=False)[["rmse", "qwk"]].mean()
    return means.join(accuracy.drop(columns="data_set").groupby(keys, sort=False).mean())


def _margins(scores: _Scores, held_out: list[Floats], scale: Scale) -> pd.DataFrame:
    """From two jackknives, whose variances are added: one leaves out a data set, the other a tenth of the essays."""
    n_sets, part = len(held_out), np.arange(len(held_out[0])) % _ESSAY_PARTS
    if n_sets < 3:
        return pd.DataFrame(np.nan, pd.MultiIndex.from_tuples(scores), _WITH_MARGIN)

    def differences(left_set: int = -1, left_part: int = -1) -> pd.DataFrame:
        def kept(sets: list[Floats]) -> list[Floats]:
            return [own[part != left_part] for number, own in enumerate(sets) if number != left_set]

        means = _means(*_compare({key: kept(own) for key, own in scores.items()}, kept(held_out), scale))[_WITH_MARGIN]
        return means - means.loc[[(stage, "raw") for stage, _ in scores]].to_numpy()

    by_set = [differences(left_set=number) for number in range(n_sets)]
    by_part = [differences(left_part=number) for number in range(_ESSAY_PARTS)]
    variance = sum((len(own) - 1) * np.var(own, axis=0) for own in (by_set, by_part))
    return pd.DataFrame(stats.t.ppf(0.95, n_sets - 1) * np.sqrt(variance), by_set[0].index, _WITH_MARGIN)


def _t_test(differences: "pd.Series[float]") -> dict[str, float]:
    if differences.nunique() < 2:
        return {"t": math.nan, "p": math.nan}
    result = stats.ttest_1samp(differences.dropna(), 0)
    return {"t": float(result.statistic), "p": float(result.pvalue)}
