"""One fold of an experiment: train on some labels and score other essays."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.core.progress import Progress
from equimark.core.splits import deal
from equimark.pipeline.labels import Labels
from equimark.pipeline.matching import essay_groups
from equimark.pipeline.resume import remembered
from equimark.pipeline.settings import TrainSettings
from equimark.pipeline.train import train_on
from equimark.scorers.protocol import Run


@dataclass(frozen=True, eq=False)
class FoldResult:
    scores: pd.DataFrame
    """As `Model.score` gives them, without kept columns."""
    fits: list[dict[str, Any]]
    """For each prompt: `prompt`, and the scorer's `history` and `chosen`."""
    warnings: list[str]


def random_folds(essays: Essays, scores: Floats, n_folds: int, seed: int) -> Ints:
    """Folds from 0 that are alike in prompts and scores, and never part essays that share a writer or a text."""
    groups = essay_groups(essays)
    if groups.max() + 1 < n_folds:
        raise DataError(f"{n_folds} folds need at least as many different essays", essays.reading.source)
    prompts = pd.factorize(essays.table["prompt"])[0] if "prompt" in essays.table else np.zeros(len(essays))
    order = prompts + pd.Series(scores).groupby(prompts).rank(pct=True).to_numpy()
    return deal(order, groups, n_folds, np.random.default_rng(seed))


def run_fold(
    labels: Mapping[str | None, Labels],
    test: Essays,
    settings: TrainSettings,
    progress: Progress,
    checkpoints: Path | None,
) -> FoldResult:
    def compute() -> dict[str, Any]:
        training = train_on(labels, settings, Run(settings.pipeline.seed, progress, checkpoints, experiment=True))
        fits = [
            {"prompt": prompt, "history": list(own.fitted.history), "chosen": dict(own.fitted.chosen)}
            for prompt, own in training.prompts.items()
        ]
        scores = training.model.score(replace(test, kept=None), progress=progress)
        return {"scores": scores.to_dict("list"), "fits": fits, "warnings": list(training.warnings)}

    inputs = [asdict(settings), test.table.to_dict("list"), [_described(own) for own in labels.values()]]
    result = remembered(checkpoints, inputs, compute)
    return FoldResult(pd.DataFrame(result["scores"]), result["fits"], result["warnings"])


def _described(labels: Labels) -> list[Any]:
    numbers = (labels.targets.values, labels.targets.variances, labels.marks, labels.scores)
    return [
        labels.kind,
        labels.essays.table.to_dict("list"),
        labels.scale.to_json(),
        [np.round(part, 6).tolist() for part in numbers],
    ]
