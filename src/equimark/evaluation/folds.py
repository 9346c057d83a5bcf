"""The folds of an experiment: train on some labels and score other essays."""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent, within
from equimark.core.splits import deal
from equimark.moderation.matching import essay_groups
from equimark.runtime.pool import Workers
from equimark.runtime.resume import fingerprint, recalled, remember, resumable
from equimark.runtime.workers import run_now
from equimark.scorers.protocol import Run
from equimark.scoring.rows import Extras, score_rows
from equimark.training.labels import Labels
from equimark.training.settings import TrainSettings
from equimark.training.train import train_on


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    labels: Mapping[str | None, Labels]
    test: Essays
    grades: Grades | None = None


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


def run_folds(
    folds: Iterable[Fold],
    settings: TrainSettings,
    progress: Progress,
    checkpoints: Path | None,
    workers: Workers | None = None,
) -> Iterator[FoldResult]:
    """Each fold's result, in order. Finished folds are remembered by this process, not by the workers."""
    waiting: deque[object] = deque()

    def started(fold: Fold) -> Future[dict[str, Any]]:
        labels = [_described(own) for own in fold.labels.values()]
        waiting.append(inputs := [asdict(settings), fold.grades and asdict(fold.grades), _digest(fold.test), labels])
        earlier = recalled(checkpoints, inputs)
        if workers and not earlier:
            return workers.submit(_run_apart, fold, settings, checkpoints and checkpoints / fingerprint(inputs))
        return run_now(lambda: earlier or _run(fold, settings, within(fold.name, progress), checkpoints))

    futures = map(started, folds)
    for result in workers.in_order(futures) if workers else (future.result() for future in futures):
        remember(checkpoints, waiting.popleft(), result)
        yield FoldResult(pd.DataFrame(result["scores"]), result["fits"], result["warnings"])


def _run(fold: Fold, settings: TrainSettings, progress: Progress, checkpoints: Path | None) -> dict[str, Any]:
    training = train_on(fold.labels, settings, Run(settings.pipeline.seed, progress, checkpoints, experiment=True))
    fits = [
        {"prompt": prompt, "history": list(own.fitted.history), "chosen": dict(own.fitted.chosen)}
        for prompt, own in training.prompts.items()
    ]
    scores = score_rows(training.model, fold.test, Extras(fold.grades), progress).table
    return {"scores": scores.to_dict("list"), "fits": fits, "warnings": list(training.warnings)}


def _run_apart(fold: Fold, settings: TrainSettings, place: Path | None) -> dict[str, Any]:
    """Beside other folds, a network's checkpoints need a folder of their own. Another machine may lack its parent."""
    if place is None or not os.access(place.parent.parent, os.W_OK):
        return _run(fold, settings, silent, None)
    with resumable(place) as checkpoints:
        return _run(fold, settings, silent, checkpoints)


def _described(labels: Labels) -> list[Any]:
    traits = []
    for name, own in labels.by_trait.items():
        numbers = np.column_stack([own.targets.values, own.targets.variances, own.marks, own.scores])
        digest = hashlib.sha256((np.nan_to_num(np.round(numbers, 6), nan=np.inf) + 0.0).tobytes()).hexdigest()
        traits.append([name, own.kind, own.scale.to_json(), digest])
    return [_digest(labels.essays), traits, labels.rubric and labels.rubric.to_json(), dict(labels.constants)]


def _digest(essays: Essays) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(essays.table, index=False).to_numpy().tobytes()).hexdigest()
