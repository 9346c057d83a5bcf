"""Train a model: labels, then a scorer per prompt or one for all, then each prompt's calibration."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.errors import DataError, UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.messages import Detail, Hint
from equimark.core.progress import Progress, silent, track, within
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.traits import Traits
from equimark.core.wording import on_prompt
from equimark.guards.screen import Guards
from equimark.model.calibration import COLUMNS, WEAK, Calibration
from equimark.model.card import Card, untested
from equimark.model.prompt_model import PromptModel, as_read
from equimark.model.totals import adding_up
from equimark.model.trained import TrainedModel
from equimark.scorers import scorer_class
from equimark.scorers.protocol import Fitted, Run
from equimark.training import from_base
from equimark.training.accuracy import accuracy, review_share
from equimark.training.advice import batch_size, mark_next, more_marks
from equimark.training.card import check_groups, make_card, prompt_card, untested_card
from equimark.training.data import LEAST_ESSAYS, check_enough, training_data
from equimark.training.labels import Labeller, Labels, check_traits
from equimark.training.settings import TrainSettings
from equimark.training.training_set import Readout, from_traits, training_set

_BASELINE_FOLDS = 10


@dataclass(frozen=True, eq=False)
class PromptTraining:
    """Of the overall score, or of one trait."""

    labels: Labels
    fitted: Fitted
    calibration: Calibration
    held_out: pd.DataFrame
    """By position, the essays with an out-of-sample prediction: the columns of `Calibration.columns`, and `human`."""
    traits: Mapping[str, "PromptTraining"] = field(default_factory=dict)
    more_marks: Mapping[str, Any] | None = None
    """See `advice.more_marks`."""
    base_share: float | None = None
    """The base's weight in the scores, where one was used. The labels then have gaps for the pile."""

    @property
    def by_trait(self) -> dict[str, "PromptTraining"]:
        return {OVERALL: self, **self.traits}

    @property
    def n_marked(self) -> int:
        return int(from_base.marked_rows(self.labels).sum())

    @property
    def accuracy(self) -> dict[str, float]:
        return accuracy(self.held_out, self.held_out["human"].to_numpy(), self.labels.scale)


@dataclass(frozen=True, eq=False)
class Training:
    """A trained model, with what its report needs."""

    model: TrainedModel
    settings: TrainSettings
    prompts: Mapping[str | None, PromptTraining]
    warnings: tuple[str, ...]
    naming_essays: tuple[str, ...] = ()
    """Those of the warnings that must stay out of the model folder."""
    n_left_out: int = 0
    mark_next: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The unmarked essays that would teach most; see `advice.mark_next`. It must stay out of the model folder too."""


def train(
    essays: Essays,
    ratings: Ratings | None,
    settings: TrainSettings,
    *,
    base: TrainedModel | None = None,
    rubric: Rubric | None = None,
    grades: Grades | None = None,
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> Training:
    """The model with its card, and the essays to mark next. `grades` are for the card."""
    with_pile = base is not None
    data = training_data(essays, ratings, traits=settings.pipeline.traits, rubric=rubric, with_pile=with_pile)
    if base:
        from_base.check_settings(settings.pipeline)
        data = from_base.with_base_scale(data, base)
    check_groups(data.essays, settings.pipeline.groups)
    labels, warnings = Labeller(settings, data.traits, progress, with_pile).labels(data.essays, data.ratings)
    check_traits(data.traits, labels)
    training = train_on(labels, settings, Run(settings.pipeline.seed, progress, checkpoints), base)
    on_grades = grades.cautions(()) if grades else []
    model = replace(training.model, about={**training.model.about, "card": _card(training, grades, progress)})
    every = (*untested(model.card["prompts"]), *data.left_out, *data.warnings, *warnings, *on_grades)
    every += (*training.warnings, *_weak_scorers(training))
    marked = {prompt: own.essays.table["id"][from_base.marked_rows(own)] for prompt, own in labels.items()}
    unmarked = essays.select(~essays.table["id"].isin(pd.concat(marked.values())))
    advice = mark_next(model, unmarked, {prompt: batch_size(len(own)) for prompt, own in marked.items()})
    return Training(model, settings, training.prompts, every, data.left_out, len(unmarked), advice)


def train_on(
    labels: Mapping[str | None, Labels], settings: TrainSettings, run: Run, base: TrainedModel | None = None
) -> Training:
    """A model without the card and the advice, which a fold of an experiment doesn't need."""
    has_traits = Traits.parse(settings.pipeline.traits).names or any(own.rubric for own in labels.values())
    if settings.pipeline.overall_from_traits and not has_traits:
        raise UsageError("to derive the overall score from traits, name them with ", Hint("traits"))
    for prompt, own in () if base else labels.items():
        _check_learnable(prompt, own)
    run, warnings = replace(run, rescaled=settings.pipeline.rescale), list[str]()
    prompts: dict[str | None, PromptTraining] = {}
    parts = [labels] if settings.pipeline.shared_scorer else [{prompt: own} for prompt, own in labels.items()]
    for number, part in enumerate(parts, start=1):
        context = f"prompt {next(iter(part))} ({number} of {len(parts)})" if len(parts) > 1 else ""
        own_run = replace(run, progress=within(context, run.progress))
        prompts |= _start(part, base, settings, own_run, warnings) if base else _fit(part, settings, own_run, warnings)

    about = {
        "settings": asdict(settings),
        "training": [
            {"prompt": prompt, "essays": own.n_marked, "target": own.labels.kind, "held_out": own.accuracy}
            for prompt, own in prompts.items()
        ],
    }
    models = {prompt: _prompt_model(own, settings) for prompt, own in prompts.items()}
    return Training(
        TrainedModel(settings.pipeline.scorer, models, about), settings, prompts, tuple(dict.fromkeys(warnings))
    )


def _check_learnable(prompt: str | None, labels: Labels) -> None:
    def varies(own: Labels) -> bool:
        return bool(np.nanmin(own.marks) < np.nanmax(own.marks) and np.ptp(own.targets.values[own.known]))

    check_enough(prompt, labels.essays)
    if not varies(labels):
        cause = f"all essays{on_prompt(prompt)} have the same score, so there is nothing to learn"
        raise DataError(cause, labels.essays.reading.source)
    for name, own in labels.traits.items():
        if not (own.known.any() and varies(own)):
            cause = f"all essays{on_prompt(prompt)} have the same mark for {name}; leave that trait out"
            raise DataError(cause, labels.essays.reading.source)


def _fit(
    labels: Mapping[str | None, Labels], settings: TrainSettings, run: Run, warnings: list[str]
) -> dict[str | None, PromptTraining]:
    """One scorer for these prompts."""
    data, readouts = training_set(list(labels.values()))
    data = replace(data, texts=as_read(data.texts, settings.pipeline.guards))
    fitted = scorer_class(settings.pipeline.scorer).fit(data, settings.scorer, run)
    warnings += fitted.warnings
    prompts, start = {}, 0
    for (prompt, own), readout in zip(labels.items(), readouts, strict=True):
        rows = slice(start, start := start + len(own.essays))
        predictions = {name: part.of(fitted.held_out[rows]) for name, part in readout.items()}
        if settings.pipeline.overall_from_traits:
            if derived := from_traits(own, readout, fitted.held_out[rows], data.groups[rows], run.seed):
                readout[OVERALL], predictions[OVERALL] = derived
            else:
                warnings.append(
                    f"The overall score{on_prompt(prompt)} is predicted directly, because under {LEAST_ESSAYS} "
                    "held-out essays have it and all of the prompt's traits."
                )
        curve = {size: values[rows] for size, values in fitted.learning_curve.items()}
        advice = more_marks(data.targets.measurements()[0][rows, 0], curve, len(own.essays) / len(data.texts))
        traits = {}
        for name, part in replace(own, fit=fitted.raters or own.fit).by_trait.items():
            if (known := part.known & ~np.isnan(predictions[name])).sum() >= 2:
                traits[name] = _calibrate(part, fitted, readout[name], np.where(known, predictions[name], np.nan), run)
            elif name == OVERALL:
                cause = f"too few essays{on_prompt(prompt)} were held out to calibrate its scores; mark more of them"
                raise DataError(cause, own.essays.reading.source)
            else:
                warnings.append(f"The trait {name} is not scored{on_prompt(prompt)}: too few held-out essays have it.")
        if own.rubric:
            traits = _adding_up(own, own.rubric, traits, fitted.held_out[rows])
        prompts[prompt] = replace(traits.pop(OVERALL), labels=own, traits=traits, more_marks=advice)
    return prompts


def _start(
    part: Mapping[str | None, Labels], base: TrainedModel, settings: TrainSettings, run: Run, warnings: list[str]
) -> dict[str | None, PromptTraining]:
    """One prompt's scorer from a base or, if that is of no use, from its marked essays alone."""
    ((prompt, labels),) = part.items()
    texts = list(as_read(labels.essays.texts, settings.pipeline.guards))
    if isinstance(started := from_base.start(labels, texts, base, settings, run), str):
        if (n := int(labels.known.sum())) < LEAST_ESSAYS:
            cause = f"the base doesn't suit the essays{on_prompt(prompt)}: {started}. Without one, training needs "
            raise DataError(f"{cause}{LEAST_ESSAYS} marked essays, and has {n}", labels.essays.reading.source)
        warnings.append(f"The base is not used{on_prompt(prompt)}: {started}.")
        _check_learnable(prompt, marked := labels.select(from_base.marked_rows(labels)))
        return _fit({prompt: marked}, settings, run, warnings)
    traits, held_out, picks = {}, started.estimates.copy(), np.eye(len(started.blends))
    for number, ((name, own), blend) in enumerate(zip(labels.by_trait.items(), started.blends.values(), strict=True)):
        is_tested, predictions = from_base.is_learnable(own), np.full(len(texts), np.nan)
        if is_tested:
            predictions[own.known] = held_out[own.known, number] = blend.held_out
        is_few = not (is_tested and (own.fit or own.known.sum() >= from_base.CONFORMAL_FROM))
        given = from_base.calibration_of(own, blend, started.estimates[:, number]) if is_few else None
        readout = Readout(0.0, picks[number])
        traits[name] = _calibrate(own, started.fitted, readout, predictions, replace(run, rescaled=False), given)
    if labels.rubric and len(traits[OVERALL].held_out):
        traits = _adding_up(labels, labels.rubric, traits, held_out)
    return {prompt: replace(traits.pop(OVERALL), traits=traits, base_share=started.blends[OVERALL].base_share)}


def _adding_up(
    labels: Labels, rubric: Rubric, traits: dict[str, PromptTraining], outputs: Floats
) -> dict[str, PromptTraining]:
    """With the out-of-sample scores that the model would give, for the essays that have a total."""
    total, calibrations = traits[OVERALL].held_out, _calibrations(labels, traits)
    judged = {name: own.columns(np.nan_to_num(outputs[total.index])) for name, own in calibrations.items()}
    judged[OVERALL] = {name: total[name].to_numpy() for name in COLUMNS}
    tables = {name: pd.DataFrame(own, total.index) for name, own in adding_up(rubric, calibrations, judged).items()}
    return {
        name: replace(own, held_out=tables[name].assign(human=own.held_out["human"]))
        if name in (OVERALL, *rubric.names)
        else own
        for name, own in traits.items()
    }


def _calibrations(labels: Labels, traits: Mapping[str, PromptTraining]) -> dict[str, Calibration]:
    """The overall score's, each criterion's in the rubric's order, and then the other traits'."""
    found = {name: own.calibration for name, own in traits.items()}
    criteria = {
        own.name: found.get(own.name) or Calibration.constant(own.scale, labels.constants[own.name])
        for own in (labels.rubric.criteria if labels.rubric else ())
    }
    return {OVERALL: found[OVERALL], **criteria, **found}


def _calibrate(
    labels: Labels, fitted: Fitted, readout: Readout, predictions: Floats, run: Run, given: Calibration | None = None
) -> PromptTraining:
    rows = np.flatnonzero(~np.isnan(predictions))
    known = replace(labels, targets=labels.targets.select(rows), marks=labels.marks[rows])
    calibration = given or Calibration.fit(
        predictions[rows],
        known.targets,
        known.marks,
        known.scale,
        known.curve,
        rescale=run.rescaled,
        selected=bool(fitted.history),
    )
    table = pd.DataFrame(calibration.columns(predictions[rows, None]), rows).assign(human=known.scores)
    calibration = replace(calibration, review_share=review_share(table, labels.scale))
    return PromptTraining(labels, fitted, calibration.after(readout.offset, readout.weights), table)


def _prompt_model(own: PromptTraining, settings: TrainSettings) -> PromptModel:
    essays, guards = own.labels.essays, None
    if settings.pipeline.guards:
        tasks = [text for text in dict.fromkeys(essays.table.get("prompt_text", ())) if text]
        guards = Guards.fit(essays.texts, tasks, settings.pipeline.seed)
    return PromptModel(own.fitted.scorer, _calibrations(own.labels, own.by_trait), guards, own.labels.rubric)


def _card(training: Training, grades: Grades | None, progress: Progress) -> Card:
    settings, prompts = training.settings.pipeline, []
    for prompt, own in track(list(training.prompts.items()), "writing the model card", progress):
        tested = {name: part.held_out for name, part in own.by_trait.items()}
        folds = np.random.default_rng(settings.seed).permutation(len(own.labels.essays)) % _BASELINE_FOLDS
        is_tested = len(own.held_out) > 0
        card = (
            prompt_card(prompt, own.labels, tested, folds, settings, grades)
            if is_tested
            else untested_card(prompt, own.labels)
        )
        base = {} if own.base_share is None else {"base_share": own.base_share}
        prompts.append(card | {"more_marks": own.more_marks} | base)
    tested_by = (
        "Tested on the dev split, which also chose the epoch, so the figures are a little flattering."
        if any(own.fitted.history for own in training.prompts.values())
        else "Each training essay was scored by a scorer that didn't learn from it."
    )
    guarded = all(own.guards and own.guards.limits for own in training.model.prompts.values())
    return make_card(
        prompts, settings, f"{tested_by} The rescaling and the intervals were set on those scores.", guarded
    )


def _weak_scorers(training: Training) -> list[str]:
    return [
        f"The scorer{on_prompt(prompt)} predicts the marks{'' if trait == OVERALL else f' for {trait}'} poorly "
        f"(r = {r:z.2f} on essays that it didn't learn from)."
        + Detail(" Don't rely on it. More marked essays may help, and check that marks and essays are matched rightly.")
        for prompt, own in training.prompts.items()
        for trait, part in own.by_trait.items()
        if len(part.held_out) and (r := np.nan_to_num(part.accuracy["pearson"])) < WEAK
    ]
