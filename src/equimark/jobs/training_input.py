"""The settings and the data of a job that trains: `train`, `crossval` or `stability`."""

import os
from collections.abc import Sequence
from dataclasses import fields, replace

from equimark.core.errors import DataError
from equimark.core.essays import OVERALL, Essays
from equimark.core.options import names
from equimark.core.ratings import Ratings
from equimark.core.traits import Traits
from equimark.files import MissingColumnError
from equimark.jobs.reader import Reader, pairs
from equimark.jobs.requests import CrossvalRequest, StabilityRequest, TrainRequest
from equimark.training.options import TrainsTraits
from equimark.training.settings import TrainSettings
from equimark.training.traits import criteria_in_words, criteria_to_read, not_rated

TrainingRequest = TrainRequest | CrossvalRequest | StabilityRequest


def settings_of(request: TrainingRequest) -> TrainSettings:
    """The request's settings. Essays that are already read bring their traits, unless it names some."""
    given = {}
    for own in fields(TrainsTraits):
        option, value = own.metadata.get("option"), getattr(request, own.name, None)
        if option and own.name not in ("config", "changes") and value is not None and value is not False:
            given[own.name] = names(value) if option.repeat else os.fspath(value) if own.name == "encoder" else value
    settings = TrainSettings.make(request.config, pairs(request.changes), **given)
    takes_traits = isinstance(request, TrainsTraits) and request.traits is None and not settings.pipeline.traits
    if takes_traits and isinstance(request.essays, Essays):
        own_traits = tuple(str(name) for name in request.essays.scores if name != OVERALL)
        return replace(settings, pipeline=replace(settings.pipeline, traits=own_traits))
    return settings


def read_marked(
    request: TrainingRequest, settings: TrainSettings, also_keep: Sequence[str] = ()
) -> tuple[Essays, Ratings | None]:
    """The essays and any ratings, with the traits and the groups that the settings name."""
    traits, groups = Traits.parse(settings.pipeline.traits), settings.pipeline.groups
    reader, usual = Reader(request, request.essays, request.ratings), traits.scale_of_the_rest(request.scale)
    for table in (reader.for_essays, reader.for_ratings):
        table.keep.extend(groups)
        table.scale = None if usual else table.scale

    def with_traits(essays: Essays, ratings: Ratings) -> tuple[Essays, Ratings]:
        if wider := criteria_to_read(traits.names, ratings):
            reader.for_ratings.columns["score"] = wider
            ratings = reader.read_ratings()
        if own := not_rated(traits.names, ratings):
            reader.for_essays.columns["score"] = "none"
            try:
                essays = reader.read_essays(scored=True, traits=own)
            except MissingColumnError as error:  # the user may have meant one of the criteria
                raise DataError(error.cause + f". {criteria_in_words(ratings)}", error.source) from None
        return essays, ratings

    try:
        essays, ratings = reader.both(traits=traits.names, also_keep=also_keep, more=with_traits)
    except MissingColumnError as error:
        raise (error.named_by("groups") if error.name in groups else error) from None
    if usual:
        essays = replace(essays, declared_scales=dict.fromkeys(essays.scores.columns, usual))
        ratings = None if ratings is None else replace(ratings, declared_scale=usual)
    return essays, ratings
