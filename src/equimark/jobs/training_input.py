"""The settings and the data of a job that trains: `train`, `crossval` or `stability`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.messages import Hint, Use
from equimark.core.options import names
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.traits import Traits
from equimark.files import MissingColumnError
from equimark.files.table import Notes
from equimark.files.values.scales import fine_enough
from equimark.jobs.reader import Reader, grades_of, pairs
from equimark.jobs.requests import CrossvalRequest, StabilityRequest, TrainRequest
from equimark.moderation.voters import without_observers
from equimark.training import header_rubric
from equimark.training.options import TrainsTraits
from equimark.training.settings import TrainSettings
from equimark.training.traits import criteria_in_words, criteria_to_read, not_rated

TrainingRequest = TrainRequest | CrossvalRequest | StabilityRequest


@dataclass(frozen=True, eq=False)
class MarkedEssays:
    """What there is to learn from."""

    essays: Essays
    ratings: Ratings | None
    rubric: Rubric | None
    """Set where its criteria are to be learned, and their total."""
    grades: Grades | None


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


def read_marked(request: TrainingRequest, settings: TrainSettings, also_keep: Sequence[str] = ()) -> MarkedEssays:
    """The essays and any ratings, with the rubric's criteria, and the traits and the groups that the settings name."""
    traits, groups = Traits.parse(settings.pipeline.traits), settings.pipeline.groups
    reader, usual = Reader(request, request.essays, request.ratings), traits.scale_of_the_rest(request.scale)
    further = [name for name in traits.names if not (reader.rubric and reader.rubric.find(name))]
    for table in (reader.for_essays, reader.for_ratings):
        table.keep.extend(groups)
        table.scale = None if usual else table.scale

    def with_traits(essays: Essays, ratings: Ratings) -> tuple[Essays, Ratings]:
        if wider := criteria_to_read(further, ratings):
            reader.for_ratings.columns["score"] = wider
            ratings = reader.read_ratings()
        if own := not_rated(further, ratings):
            reader.for_essays.columns["score"] = "none"
            try:
                essays = reader.read_essays(scored=True, traits=own)
            except MissingColumnError as error:  # the user may have meant one of the criteria
                raise DataError(error.cause + f". {criteria_in_words(ratings)}", error.source) from None
        return essays, ratings

    def with_criteria(essays: Essays) -> Essays:
        """Essays without any score are read again for columns such as `Content /18`."""
        criteria = [] if len(essays.scores.columns) or traits.scales else header_rubric.unread_criteria(essays)
        return reader.read_essays(scored=True, traits=criteria) if criteria else essays

    try:
        essays, ratings = reader.both(traits=further, also_keep=also_keep, more=with_traits, more_alone=with_criteria)
    except MissingColumnError as error:
        if (pile := _pile_alone(request, reader) if error.option == "rubric" else None) is None:
            raise (error.named_by("groups") if error.name in groups else error) from None
        essays, ratings = pile, None
    if observers := [] if isinstance(request, StabilityRequest) else names(request.observer):
        if ratings is None:
            raise UsageError(Hint("observer"), " names a rater of the ratings; ", Use("ratings"))
        ratings = without_observers(ratings, observers)
    if usual:
        essays = replace(essays, declared_scales=dict.fromkeys(essays.scores.columns, usual))
        ratings = None if ratings is None else replace(ratings, declared_scale=usual)
    return _with_rubric(
        MarkedEssays(essays, ratings, reader.rubric, grades_of(request)), traits, has_scale=bool(request.scale)
    )


def _pile_alone(request: TrainingRequest, reader: Reader) -> Essays | None:
    """With a base, the essays may have a column for none of the rubric's criteria."""
    if not (isinstance(request, TrainRequest) and request.base and reader.rubric and request.ratings is None):
        return None
    essays = reader.read_essays(scored=False)
    return None if any(map(reader.rubric.find, essays.reading.unused)) else reader.announce(request.essays, essays)


def _with_rubric(marked: MarkedEssays, traits: Traits, *, has_scale: bool) -> MarkedEssays:
    """With the rubric as the marks were read by it, or else the one that their headers state, and with its grades."""
    essays, ratings, rubric = marked.essays, marked.ratings, marked.rubric
    if ratings is not None and ratings.rubric and (rubric or not ratings.rubric.from_headers):
        rubric = ratings.rubric
    elif ratings is not None:
        ratings, rubric = header_rubric.of_ratings(ratings, traits)
    elif rubric:
        essays, rubric = _under_criteria(essays, rubric)
    else:
        read = replace(traits, names=traits.names or tuple(essays.scores.columns))
        rubric = header_rubric.of_essays(essays, read, has_scale=has_scale)
    if rubric is None:
        return marked
    grades = marked.grades or rubric.grades
    return MarkedEssays(essays, ratings, replace(rubric, grades=grades and grades.on(rubric.scale)), grades)


def _under_criteria(essays: Essays, rubric: Rubric) -> tuple[Essays, Rubric]:
    """The essays' scores under the criteria's own names, and the rubric with steps as fine as the marks."""
    names = {name: own.name for name in essays.scores.columns if (own := rubric.find(name))}
    if not names and len(rubric.criteria) == 1:
        names = {OVERALL: rubric.names[0]}
    scores = essays.scores.rename(columns=names)
    criteria = tuple(
        replace(own, scale=fine_enough(own.scale, scores[own.name].dropna().to_numpy(), Notes()))
        if own.name in scores
        else own
        for own in rubric.criteria
    )
    return replace(essays, scores=scores), replace(rubric, criteria=criteria)
