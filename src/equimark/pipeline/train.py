"""Train a model: labels, then a scorer per prompt or one for all, then each prompt's calibration."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.essays import OVERALL, Essays
from equimark.core.progress import Progress, silent, within
from equimark.core.ratings import Ratings
from equimark.core.targets import Targets
from equimark.pipeline.accuracy import accuracy, against_one_human
from equimark.pipeline.calibration import WEAK, Calibration
from equimark.pipeline.labels import Labels, make_labels
from equimark.pipeline.matching import essay_groups
from equimark.pipeline.model import Model
from equimark.pipeline.prompt_model import PromptModel
from equimark.pipeline.settings import TrainSettings
from equimark.pipeline.usable import check_enough, on_prompt, usable
from equimark.scorers import scorer_class
from equimark.scorers.protocol import Fitted, Marking, Run, TrainingSet


@dataclass(frozen=True, eq=False)
class PromptTraining:
    labels: Labels
    fitted: Fitted
    calibration: Calibration
    held_out: pd.DataFrame
    """By position, the essays with an out-of-sample prediction: the columns of `Calibration.columns`, and `human`."""

    @property
    def accuracy(self) -> dict[str, float]:
        return accuracy(self.held_out, self.held_out["human"].to_numpy(), self.labels.scale)

    @property
    def against_one_human(self) -> tuple[float, float] | None:
        return against_one_human(self.held_out, self.labels.marks[self.held_out.index], self.labels.scale)


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    settings: TrainSettings
    prompts: Mapping[str | None, PromptTraining]
    warnings: tuple[str, ...]
    naming_essays: tuple[str, ...] = ()
    """Those of the warnings that must stay out of the model folder."""
    n_left_out: int = 0


def train(
    essays: Essays,
    ratings: Ratings | None,
    settings: TrainSettings,
    *,
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> Training:
    data = usable(essays, ratings)
    labels, warnings = make_labels(data.essays, data.ratings, settings, progress)
    training = train_on(labels, settings, Run(settings.pipeline.seed, progress, checkpoints))
    every = (*data.left_out, *data.warnings, *warnings, *training.warnings, *_weak_scorers(training))
    return replace(training, warnings=every, naming_essays=data.left_out, n_left_out=len(essays) - len(data.essays))


def train_on(labels: Mapping[str | None, Labels], settings: TrainSettings, run: Run) -> Training:
    for prompt, own in labels.items():
        _check_learnable(prompt, own)
    kind = scorer_class(settings.pipeline.scorer)
    run, prompts = replace(run, rescaled=settings.pipeline.rescale), {}
    if settings.pipeline.shared_scorer and len(labels) > 1:
        data, units = _pooled(list(labels.values()))
        fitted = kind.fit(data, settings.scorer, run)
        parts = np.split(fitted.held_out[:, 0], np.cumsum([len(own.essays) for own in labels.values()])[:-1])
        for (prompt, own), part, (mean, sd) in zip(labels.items(), parts, units, strict=True):
            result = _calibrate(prompt, own, fitted, mean + sd * part, settings)
            prompts[prompt] = replace(result, calibration=result.calibration.after(mean, sd))
    else:
        for number, (prompt, own) in enumerate(labels.items(), start=1):
            context = f"prompt {prompt} ({number} of {len(labels)})" if len(labels) > 1 else ""
            fitted = kind.fit(_training_set(own), settings.scorer, replace(run, progress=within(context, run.progress)))
            prompts[prompt] = _calibrate(prompt, own, fitted, fitted.held_out[:, 0], settings)

    about = {
        "settings": asdict(settings),
        "training": [
            {"prompt": prompt, "essays": len(own.labels.essays), "target": own.labels.kind, "held_out": own.accuracy}
            for prompt, own in prompts.items()
        ],
    }
    models = {prompt: PromptModel(own.fitted.scorer, {OVERALL: own.calibration}) for prompt, own in prompts.items()}
    warnings = dict.fromkeys(warning for own in prompts.values() for warning in own.fitted.warnings)
    return Training(Model(settings.pipeline.scorer, models, about), settings, prompts, tuple(warnings))


def _check_learnable(prompt: str | None, labels: Labels) -> None:
    check_enough(prompt, labels.essays)
    source = labels.essays.reading.source
    if np.nanmin(labels.marks) == np.nanmax(labels.marks) or np.ptp(labels.targets.values) == 0:
        raise DataError(f"all essays{on_prompt(prompt)} have the same score, so there is nothing to learn", source)


def _training_set(labels: Labels) -> TrainingSet:
    essays, scale = labels.essays, labels.scale
    data = TrainingSet(essays.texts, labels.targets, scale.index(labels.scores), scale.n_levels, essay_groups(essays))
    if not (labels.link and labels.fit):
        return data
    rated = labels.fit.marks.essays.get_indexer(pd.Index(essays.ids))
    panels = labels.link.unlinked.design.essay_panel.to_numpy()[rated]
    return replace(data, panels=panels, marking=Marking(labels.fit, rated))


def _pooled(prompts: list[Labels]) -> tuple[TrainingSet, list[tuple[float, float]]]:
    """All prompts' essays with their targets standardised, and the mean and SD that undo that for each prompt."""
    units = [(float(own.targets.values.mean()), float(own.targets.spread()[0])) for own in prompts]
    values = np.concatenate([(own.targets.values - m) / sd for own, (m, sd) in zip(prompts, units, strict=True)])
    variances = np.concatenate([own.targets.variances / sd**2 for own, (_, sd) in zip(prompts, units, strict=True)])
    targets = Targets(values, variances, all(own.targets.shrunk for own in prompts))
    n_levels = min(own.scale.n_levels for own in prompts)
    shares = np.concatenate([own.scale.index(own.scores) / (own.scale.n_levels - 1) for own in prompts])
    essays = Essays(pd.concat([own.essays.table for own in prompts], ignore_index=True))
    levels = np.round(shares * (n_levels - 1)).astype(int)
    return TrainingSet(essays.texts, targets, levels, n_levels, essay_groups(essays)), units


def _calibrate(
    prompt: str | None, labels: Labels, fitted: Fitted, held_out: Floats, settings: TrainSettings
) -> PromptTraining:
    known = ~np.isnan(held_out)
    if known.sum() < 2:
        cause = f"too few essays{on_prompt(prompt)} were held out to calibrate its scores; it needs more marked essays"
        raise DataError(cause, labels.essays.reading.source)
    calibration = Calibration.fit(replace(labels, fit=fitted.raters or labels.fit), held_out, settings.pipeline.rescale)
    table = pd.DataFrame(calibration.columns(held_out[known]), np.flatnonzero(known)).assign(human=labels.scores[known])
    return PromptTraining(labels, fitted, calibration, table)


def _weak_scorers(training: Training) -> list[str]:
    correlations = {prompt: np.nan_to_num(own.accuracy["pearson"]) for prompt, own in training.prompts.items()}
    return [
        f"The scorer{on_prompt(prompt)} predicts the marks poorly (r = {r:z.2f} on essays that it didn't learn from). "
        "Don't rely on it. More marked essays may help, and check that marks and essays are matched rightly."
        for prompt, r in correlations.items()
        if r < WEAK
    ]
