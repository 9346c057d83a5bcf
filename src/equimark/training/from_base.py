"""Starting a task from a base.

The base and the task's own scorer are blended on every essay of the pile, and an ordinary scorer learns the blend. So
the model holds nothing of the base, and scores as fast as any other.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from equimark.core.arrays import Bools, Floats
from equimark.core.errors import UsageError
from equimark.core.essays import OVERALL
from equimark.core.messages import Detail, Hint, Remedy, Use
from equimark.core.scaling import standard
from equimark.core.targets import Targets
from equimark.core.wording import count, on_prompt
from equimark.model.calibration import Calibration
from equimark.model.interval import COVERAGE, Interval
from equimark.model.trained import TrainedModel
from equimark.moderation.matching import essay_groups
from equimark.scorers import scorer_class
from equimark.scorers.protocol import Fitted, Run, TrainingSet
from equimark.training.base import Base
from equimark.training.base_blend import Blend, Level
from equimark.training.data import LEAST_ESSAYS, TrainingData
from equimark.training.labels import Labels
from equimark.training.options import PipelineSettings
from equimark.training.settings import TrainSettings
from equimark.training.training_set import training_set

NEEDLESS_FROM = 300
"""With this many marks a base adds nothing."""
CONFORMAL_FROM = 30
"""Under this many marks, an interval that rests on them alone is needlessly wide."""
_SCORERS = ("kernel", "encoder")
_LEAST_PEARSON = 0.4
_OF_ABILITIES = Level(0.0, 1.0, 1.0, 0.3)


@dataclass(frozen=True, eq=False)
class Started:
    """A scorer with one output for each trait, in its targets' units, and the blends that it learned."""

    fitted: Fitted
    blends: Mapping[str, Blend]
    estimates: Floats
    """Essays × traits: what it learned."""


def check_settings(settings: PipelineSettings) -> None:
    if settings.scorer not in _SCORERS:
        raise UsageError(Hint("base"), f" works with the scorers {' and '.join(_SCORERS)}, not {settings.scorer}")
    for name in ("shared_scorer", "overall_from_traits"):
        if getattr(settings, name):
            raise UsageError("give either ", Hint("base"), " or ", Hint(name, switch=True))


def with_base_scale(data: TrainingData, base: TrainedModel) -> TrainingData:
    """Few marks can't show where a scale ends. Where none is declared, the base's serves if the marks fit it."""
    scales, warnings, marked = dict(data.traits.scales), list(data.warnings), data.ratings or data.essays
    declared = data.ratings.declared_scale if data.ratings else data.essays.declared_scales.get(OVERALL)
    scale, *others = set(base.scales.values())
    for prompt, own in data.essays.by_prompt().items():
        table = data.ratings.table if data.ratings else own.table.assign(score=own.scores[OVERALL])
        marks = table["score"][table["id"].isin(own.ids)].dropna().to_numpy()
        if declared or data.traits.scale(OVERALL, prompt) or len(marks) >= 5 * LEAST_ESSAYS:
            continue
        is_wide = len(marks) < LEAST_ESSAYS / 2 or np.ptp(marks) >= (scale.maximum - scale.minimum) / 4
        advice = Remedy(" If that is wrong, ", Use("scale", form="MIN:MAX"), ".")
        if not others and is_wide and scale.holds(marks).all():
            scales[OVERALL, prompt] = scale
            warnings.append(f"The scale{on_prompt(prompt)} is taken to be the base's, {scale}." + Detail(advice))
        elif len(np.unique(marks)) > 1:
            ends = f"{marks.min():g} to {marks.max():g}"
            warnings.append(f"The scale{on_prompt(prompt)} is taken from the few marks: {ends}." + Detail(advice))
        else:
            cause = f"{marked.reading.source} has too few marks{on_prompt(prompt)} to show the scale; "
            raise UsageError(cause, Use("scale", form="MIN:MAX"))
    return replace(data, traits=replace(data.traits, scales=scales), warnings=tuple(warnings))


def is_learnable(labels: Labels) -> bool:
    """Whether there are enough marks, and different ones, to train a scorer and to test it."""
    values = labels.targets.values[labels.known]
    enough = len(values) >= LEAST_ESSAYS and len(np.unique(essay_groups(labels.essays)[labels.known])) >= LEAST_ESSAYS
    return enough and bool(np.ptp(values) and np.nanmin(labels.marks) < np.nanmax(labels.marks))


def marked_rows(labels: Labels) -> Bools:
    """The essays that a scorer can learn from. Raters that are learned along with it need the overall mark."""
    marked: Bools = np.any([own.known for own in labels.by_trait.values()], axis=0)
    return labels.known if labels.link else marked


def start(labels: Labels, texts: list[str], model: TrainedModel, settings: TrainSettings, run: Run) -> Started | str:
    """The scorer for one prompt's marked essays and pile, whose `texts` are as read; or why the base is not used."""
    if (n := int(labels.known.sum())) >= NEEDLESS_FROM:
        return f"it adds nothing to {n:,} marks"
    if (base := Base.of(model, texts)).unsuited:
        return base.unsuited
    ranking, own = base.ranking(texts, run.progress), _own_predictions(labels, texts, settings, run)
    blends, columns = {}, []
    for name, part in labels.by_trait.items():
        level = _OF_ABILITIES if part.targets.shrunk else base.level(name, part.scale)
        seen, unseen = own.get(name, np.zeros((2, len(texts))))
        predictors = np.column_stack([np.ones(len(texts)), ranking * part.scale.sign, unseen])
        marks = part.targets.values[:, 0] * _unshrinking(part)
        if name == OVERALL and is_learnable(part):
            alone = Blend.fit(marks, predictors * (1, 1, 0), level).pearson
            if alone < _LEAST_PEARSON:
                return f"it ranks the {count(n, 'marked essay')} unlike their marks"
        blends[name] = Blend.fit(marks, predictors, level, stretch=run.rescaled)
        columns.append(np.column_stack([predictors[:, :2], seen]) @ blends[name].line)
    estimates = np.column_stack(columns)
    levels, targets = labels.scale.index(estimates[:, 0]), Targets(estimates, np.zeros_like(estimates))
    data = TrainingSet(texts, targets, levels, labels.scale.n_levels, essay_groups(labels.essays))
    fitted = scorer_class(settings.pipeline.scorer).fit(data, settings.scorer, run)
    chosen = {"weight of the base": round(blends[OVERALL].base_share, 2)}
    return Started(replace(fitted, chosen=chosen, learning_curve={}), blends, estimates)


def _unshrinking(labels: Labels) -> float:
    """The factor that gives posterior means the SD of what they measure."""
    if not labels.targets.shrunk:
        return 1.0
    known = labels.targets.select(labels.known)
    return float(known.spread()[0] / max(known.values.std(), 1e-9))


def _own_predictions(labels: Labels, texts: list[str], settings: TrainSettings, run: Run) -> dict[str, Floats]:
    """For each trait with enough marks, 2 × essays: a scorer's standardised predictions, and those out of sample."""
    if not is_learnable(labels):
        return {}
    learnable = replace(labels, traits={name: own for name, own in labels.traits.items() if is_learnable(own)})
    rows = np.flatnonzero(marked_rows(learnable))
    data, (readouts,) = training_set([learnable.select(rows)])
    data = replace(data, texts=[texts[row] for row in rows])
    fitted = scorer_class(settings.pipeline.scorer).fit(data, settings.scorer, replace(run, experiment=True))
    outputs, found = fitted.scorer.predict(texts), {}
    for name, readout in readouts.items():
        seen, unseen, held_out = readout.of(outputs), readout.of(outputs), readout.of(fitted.held_out)
        unseen[rows] = np.where(np.isnan(held_out), unseen[rows], held_out)
        found[name] = np.array([(seen - unseen.mean()) / max(float(unseen.std()), 1e-9), standard(unseen)])
    return found


def calibration_of(labels: Labels, blend: Blend, estimates: Floats) -> Calibration:
    """For raw marks that are too few to set an interval: the blend's own, widened by the raters' disagreement."""
    scale, centre = labels.scale, float(blend.line[0])
    disagreement = np.nanmean((labels.marks - labels.targets.values) ** 2) if labels.known.any() else 0
    sd = float(np.sqrt(blend.sd**2 * (1 - blend.pearson**2) + blend.mean_error**2 + disagreement))
    reach = sd * float(special.stdtrit(LEAST_ESSAYS, (1 + COVERAGE) / 2))
    interval = Interval(centre * (1 - blend.pearson), blend.pearson, reach, sd)
    percentiles = np.percentile(np.clip(estimates, scale.minimum, scale.maximum), range(1, 100))
    return Calibration(scale, 0.0, 1.0, None, interval, (1.0,), tuple(percentiles.tolist()))
