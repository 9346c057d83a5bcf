"""`train`: train a scorer on marked essays, with the raters' differences removed."""

from equimark.core.messages import Hint, Message, Remedy
from equimark.core.ratings import Ratings
from equimark.core.wording import listing
from equimark.jobs.model import Model
from equimark.jobs.reader import grades_of
from equimark.jobs.requests import TrainRequest
from equimark.jobs.result import claim
from equimark.jobs.training_input import read_marked, settings_of
from equimark.runtime.resume import resumable
from equimark.training.train import train


def run(request: TrainRequest) -> Model:
    with claim(request, Model.KIND) as (gate, inputs), resumable(request.output) as checkpoints:
        settings, grades = settings_of(request), grades_of(request)
        essays, ratings = read_marked(request, settings)
        if ratings is not None and not settings.pipeline.traits and (criteria := _criteria(ratings)):
            advice = Remedy(" ", Hint("traits", form="NAME"), " scores one apart.")
            request.progress(Message(f"One score is learned from {listing(criteria)}.", advice), 0, 0)
        training = train(essays, ratings, settings, progress=request.progress, checkpoints=checkpoints)
        return Model(**vars(training.model), _training=training, _grades=grades, inputs=inputs).through(gate)


def _criteria(ratings: Ratings) -> list[str]:
    """The items, if some essay is marked on several."""
    items = ratings.table.filter(["id", "item"]).drop_duplicates()
    return items["item"].unique().tolist() if items["id"].duplicated().any() else []
