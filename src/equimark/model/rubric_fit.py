"""Whether a rubric fits a trained model, and the model under it."""

from dataclasses import replace

import numpy as np

from equimark.core.errors import UsageError
from equimark.core.essays import OVERALL
from equimark.core.messages import Hint, Message, Remedy
from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.values.criteria import criterion_named
from equimark.model.prompt_model import PromptModel
from equimark.model.trained import TrainedModel

_LEAST_REACH = 0.75
"""A scale that was inferred from marks may stop short of the rubric's, but reaches this far up it."""
_FEW_LEVELS = 11
"""On a total with no more than these, another top level means another scale."""
_MOST_GAP = 0.02
"""Between the mean overall mark and the total of the criteria's mean marks, as a share of the scale."""


def under_rubric(model: TrainedModel, rubric: Rubric) -> TrainedModel:
    """The model with the rubric's grades and descriptors. Traits that are its criteria then add up to the score."""
    prompts = {prompt: _under(own, rubric) for prompt, own in model.prompts.items()}
    return TrainedModel(model.scorer_name, prompts, model.about, model.digest and f"{model.digest} {rubric.to_json()}")


def cautions(model: TrainedModel, rubric: Rubric) -> list[str]:
    """A warning for each of the model's scales that stops short of the top of the rubric's total."""
    return [
        f"The model's scores stop at {top:g}. They are graded as totals out of {rubric.scale.maximum:g}."
        for top in dict.fromkeys(scale.maximum for scale in model.scales.values())
        if top < rubric.scale.maximum
    ]


def _under(model: PromptModel, rubric: Rubric) -> PromptModel:
    overall = model.traits[OVERALL]
    names = model.rubric.names if model.rubric else list(model.traits)[1:]
    found = {name: own for name in names if (own := criterion_named(rubric, name))}
    has_all = len(set(found.values())) == len(found) == len(rubric.criteria)
    if model.rubric:
        if not has_all or len(found) < len(names):
            raise _misfit(f"its criteria are {listing(rubric.names, 12)}, and the model's {listing(names, 12)}")
        criteria = tuple(_same(own, found[own.name]) for own in model.rubric.criteria)
        return replace(model, rubric=Rubric(criteria, rubric.grades or model.rubric.grades))
    has_other_top = rubric.scale.n_levels <= _FEW_LEVELS and overall.scale.maximum != rubric.scale.maximum
    if has_other_top or not _within(overall.scale, rubric.scale):
        raise _misfit(f"its total runs from {rubric.scale}, and the model scores from {overall.scale}")
    if not has_all:
        return model
    for name, own in found.items():
        if not _within(scale := model.traits[name].scale, own.scale):
            raise _misfit(f"it marks {own.name} from {own.scale}, and the model from {scale}")
    means = {name: own.interval.centre(np.array(own.percentiles)).mean() for name, own in model.traits.items()}
    renamed = Rubric(tuple(replace(own, name=name) for name, own in found.items()), rubric.grades)
    if abs(renamed.total(means) - means[OVERALL]) > _MOST_GAP * (rubric.scale.maximum - rubric.scale.minimum):
        raise _misfit("the model's overall score is not the weighted sum of those criteria")
    return replace(model, rubric=renamed)


def _same(trained: Criterion, given: Criterion) -> Criterion:
    """The trained criterion with the given one's descriptors. Its steps may be finer, as the marks were."""
    ends, trained_ends = ((own.minimum, own.maximum, own.downward) for own in (given.scale, trained.scale))
    if ends != trained_ends or not trained.scale.holds(given.scale.levels).all():
        raise _misfit(f"it marks {given.name} from {given.scale}, and the model from {trained.scale}")
    if given.weight != trained.weight:
        raise _misfit(f"it gives {given.name} the weight {given.weight:g}, and the model {trained.weight:g}")
    return replace(trained, levels=given.levels)


def _within(scale: Scale, whole: Scale) -> bool:
    reach = whole.minimum + _LEAST_REACH * (whole.maximum - whole.minimum)
    return scale.downward == whole.downward and bool(whole.holds(scale.levels).all()) and scale.maximum >= reach


def _misfit(why: str) -> UsageError:
    advice = Remedy(". Train again with ", Hint("rubric"), ", or give only the boundaries, with ", Hint("grades"))
    return UsageError(Message(f"the rubric doesn't fit the model: {why}", advice))
