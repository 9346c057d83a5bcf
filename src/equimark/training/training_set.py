"""From one or several prompts' labels to what a scorer learns, and from its outputs back to each trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize

from equimark.core.arrays import Floats, Ints
from equimark.core.essays import OVERALL, Essays
from equimark.core.splits import deal
from equimark.core.targets import Targets
from equimark.moderation.matching import essay_groups
from equimark.scorers.protocol import Marking, TrainingSet
from equimark.training.labels import Labels

_RIDGE = 3.0
"""Keeps the weights of traits that say much the same from trading places by chance."""
_INNER_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Readout:
    """A trait's prediction, in its targets' units, is `offset + outputs @ weights`."""

    offset: float
    weights: Floats

    def of(self, outputs: Floats) -> Floats:
        """A gap in an output that isn't used does no harm."""
        used = np.flatnonzero(self.weights)
        return self.offset + outputs[:, used] @ self.weights[used]


def training_set(prompts: Sequence[Labels]) -> tuple[TrainingSet, list[dict[str, Readout]]]:
    """All the prompts' essays, and each prompt's readouts. Several prompts' targets are standardised."""
    names = list(dict.fromkeys(name for own in prompts for name in own.by_trait))
    shrunk = all(labels.targets.shrunk for own in prompts for labels in own.by_trait.values())
    starts = np.cumsum([0, *(len(own.essays) for own in prompts)])
    values, variances = np.full((starts[-1], len(names)), np.nan), np.zeros((starts[-1], len(names)))
    units: list[dict[str, tuple[float, float]]] = [{} for _ in prompts]
    for own, start, own_units in zip(prompts, starts, units, strict=False):
        for name, labels in own.by_trait.items():
            rows = np.flatnonzero(labels.known)
            targets = labels.targets.select(rows)
            mean, sd = (float(targets.values.mean()), float(targets.spread()[0])) if len(prompts) > 1 else (0.0, 1.0)
            marks, errors = (targets.values, targets.variances) if shrunk else targets.measurements()
            values[start + rows, names.index(name)] = (marks[:, 0] - mean) / sd
            variances[start + rows, names.index(name)] = errors[:, 0] / sd**2
            own_units[name] = mean, sd

    # A trait that is also the overall score is learned once.
    twins = [next(n for n, other in enumerate(values.T) if np.array_equal(own, other, True)) for own in values.T]
    kept, output = np.unique(twins, return_inverse=True)
    picks = dict(zip(names, np.eye(len(kept))[output], strict=True))
    readouts = [{name: Readout(mean, sd * picks[name]) for name, (mean, sd) in own.items()} for own in units]

    essays = Essays(pd.concat([own.essays.table for own in prompts], ignore_index=True))
    n_levels = min(own.scale.n_levels for own in prompts)
    levels = np.concatenate([_levels(own, n_levels) for own in prompts])
    targets = Targets(values[:, kept], variances[:, kept], shrunk)
    return _with_raters(TrainingSet(essays.texts, targets, levels, n_levels, essay_groups(essays)), prompts), readouts


def _levels(labels: Labels, n_levels: int) -> Ints:
    shares = labels.scale.index(np.nan_to_num(labels.scores)) / (labels.scale.n_levels - 1)
    return np.where(labels.known, np.round(shares * (n_levels - 1)), -1).astype(int)


def _with_raters(data: TrainingSet, prompts: Sequence[Labels]) -> TrainingSet:
    labels = prompts[0]
    if not (labels.link and labels.fit):
        return data
    rated = labels.fit.marks.essays.get_indexer(pd.Index(labels.essays.ids))
    panels = labels.link.unlinked.design.essay_panel.to_numpy()[rated]
    return replace(data, panels=panels, marking=Marking(labels.fit, rated))


def from_traits(
    labels: Labels, readouts: dict[str, Readout], held_out: Floats, groups: Ints, seed: int
) -> tuple[Readout, Floats] | None:
    """The overall score as a sum of the predicted traits with weights of 0 or more, if enough essays have them all.

    Also its predictions for those essays, each from weights that were fitted without it.
    """
    parts = [own for name, own in readouts.items() if name != OVERALL and not own.weights[0]]
    if not parts:
        return None
    every = np.column_stack([part.of(held_out) for part in parts])
    rows = np.flatnonzero(labels.known & ~np.isnan(every).any(axis=1))
    if len(np.unique(groups[rows])) < _INNER_FOLDS:
        return None
    x, y = every[rows], labels.targets.measurements()[0][rows, 0]
    predictions, folds = np.full(len(every), np.nan), deal(y, groups[rows], _INNER_FOLDS, np.random.default_rng(seed))
    for fold in np.unique(folds):
        offset, slopes = _regress(x[folds != fold], y[folds != fold])
        predictions[rows[folds == fold]] = offset + x[folds == fold] @ slopes
    offset, slopes = _regress(x, y)
    offset += float(slopes @ [part.offset for part in parts])
    return Readout(offset, slopes @ np.array([part.weights for part in parts])), predictions


def _regress(x: Floats, y: Floats) -> tuple[float, Floats]:
    mean, sd = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-12)
    design = np.vstack([(x - mean) / sd, np.sqrt(_RIDGE) * np.eye(len(mean))])
    slopes = optimize.nnls(design, np.r_[y - y.mean(), np.zeros(len(mean))])[0] / sd
    return float(y.mean() - mean @ slopes), slopes
