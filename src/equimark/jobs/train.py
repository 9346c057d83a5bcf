"""`train`: train a scorer on marked essays, with the raters' differences removed."""

from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.core.wording import listing
from equimark.jobs.model import Model
from equimark.jobs.requests import TrainRequest
from equimark.jobs.result import claim
from equimark.jobs.training_input import MarkedEssays, read_marked, settings_of
from equimark.model.trained import TrainedModel
from equimark.runtime.resume import resumable
from equimark.training.header_rubric import unread_criteria
from equimark.training.train import train


def run(request: TrainRequest) -> Model:
    with claim(request, Model.KIND) as (gate, inputs), resumable(request.output) as checkpoints:
        settings = settings_of(request)
        base = request.base if isinstance(request.base, TrainedModel | None) else TrainedModel.read(request.base)
        marked = read_marked(request, settings)
        if not marked.rubric and not settings.pipeline.traits and (note := _about_criteria(marked)):
            request.progress(note, 0, 0)
        training = train(
            marked.essays,
            marked.ratings,
            settings,
            base=base,
            rubric=marked.rubric,
            grades=marked.grades,
            progress=request.progress,
            checkpoints=checkpoints,
        )
        return Model(**vars(training.model), _training=training, _grades=marked.grades, inputs=inputs).through(gate)


def _about_criteria(marked: MarkedEssays) -> Message | None:
    """How to have the criteria scored, where the marks have some and only one score will be learned."""
    by_rubric = Message(" To score each, and their total, ", Use("rubric", form="FILE"))
    if marked.ratings is None:
        if not (criteria := unread_criteria(marked.essays)):
            return None
        advice = Remedy(by_rubric, " or ", Hint("columns", "none", key="score"), ".")
        return Message(f"One score is learned, and {listing(criteria)} are not used.", advice)
    items = marked.ratings.table.filter(["id", "item"]).drop_duplicates()
    if "item" not in items or not items["id"].duplicated().any():
        return None
    stated = marked.ratings.rubric
    if stated and len({own.scale for own in stated.criteria}) > 1:
        advice = Remedy(by_rubric, ", or name them all with ", Hint("traits", form="NAME"), ".")
    else:
        advice = Remedy(" ", Hint("traits", form="NAME"), " scores one apart.", by_rubric, ".")
    return Message(f"One score is learned from {listing(items['item'].unique())}.", advice)
