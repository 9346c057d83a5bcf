"""A project's marks and marked essays taken together: what there is to train on, and what is missing."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from equimark.core.errors import EquimarkError, UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.wording import count
from equimark.files.layout.mark_columns import names_criterion
from equimark.files.values.headers import meaning, without_scale
from equimark.moderation.matching import has_ratings
from equimark.training.data import training_data
from equimark.training.traits import criteria_to_read
from equimark.web.app.gaps import gaps
from equimark.web.app.preview import criteria, problem_of
from equimark.web.app.records import Project, Upload
from equimark.web.app.workspace import Workspace
from equimark.web.wording import for_people

_Read = TypeVar("_Read", Essays, Ratings)


@dataclass(frozen=True, eq=False)
class TrainingInputs:
    """What a scorer learns from."""

    essays: Essays
    ratings: Ratings | None
    traits: list[str] | None = None
    rubric: Rubric | None = None


def marked(space: Workspace, project: Project, *, by_criterion: bool) -> TrainingInputs:
    """The files as training takes them; `by_criterion`, with any criteria that they have as traits."""
    if project.essays is None:
        raise UsageError("Add the marked essays first.")
    ratings = space.marks(project.id, project.marks) if project.marks else None
    essays = space.essays(project.id, project.essays, scored=ratings is None)
    if not by_criterion:
        return TrainingInputs(essays, ratings)
    if ratings is None or project.marks is None:
        unread = _criteria_among(_with_unused(space, project, project.essays, essays), essays)
        if not unread or list(essays.scores) != [OVERALL]:
            return TrainingInputs(essays, None)
        return TrainingInputs(space.essays(project.id, project.essays, scored=True, traits=unread), None, unread)
    if items := criteria(ratings):
        return TrainingInputs(essays, ratings, items, ratings.rubric)
    unread = _criteria_among(_with_unused(space, project, project.marks, ratings), ratings)
    if wider := criteria_to_read(unread, ratings):
        with_them = project.marks.corrected(columns=project.marks.choices.columns | {"score": wider})
        return TrainingInputs(essays, space.marks(project.id, with_them), unread)
    return TrainingInputs(essays, ratings)


def _with_unused(space: Workspace, project: Project, upload: Upload, read: _Read) -> _Read:
    """The same file, with the columns that took no role kept too."""
    if read.reading.unused:
        upload = upload.corrected(keep=(*upload.choices.keep, *read.reading.unused))
        with suppress(EquimarkError):  # two of them may have one name
            if isinstance(read, Ratings):
                return space.marks(project.id, upload)
            return space.essays(project.id, upload, scored=project.marks is None)
    return read


def _criteria_among(whole: Essays | Ratings, read: Essays | Ratings) -> list[str]:
    """The unused columns of numbers whose headers name a criterion, or state a maximum."""
    found = []
    for header, cells in pd.DataFrame(whole.kept).filter(read.reading.unused).items():
        about, numbers = meaning(str(header)), pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
        is_named = names_criterion(about) or (about.high is not None and not about.kind)
        if is_named and not about.names_rater and numbers.notna().mean() > 0.5 and numbers.nunique() > 1:
            found.append(without_scale(str(header))[0])
    return found


def files_view(space: Workspace, project: Project) -> dict[str, Any]:
    """The previews of the marks and the essays, and what they give together."""

    def view() -> dict[str, Any]:
        marks = project.marks and space.preview(project.id, project.marks, "marks")
        essays = project.essays and space.preview(
            project.id, project.essays, "essays" if project.marks else "marked essays"
        )
        are_read = essays and not any(each and "problem" in each for each in (marks, essays))
        return {"marks": marks, "essays": essays, "together": _together(space, project) if are_read else None}

    return space.remembered((project.id, project.model_dump_json(include={"marks", "essays"})), view)


def _together(space: Workspace, project: Project) -> dict[str, Any]:
    try:
        own, missing, offered = marked(space, project, by_criterion=False), [], None
        data = training_data(own.essays, own.ratings, traits=[str(n) for n in own.essays.scores if n != OVERALL])
        if own.ratings and project.marks and project.essays and (data.left_out or gaps(own.essays, own.ratings)):
            essays = _with_unused(space, project, project.essays, own.essays)
            missing = gaps(essays, _with_unused(space, project, project.marks, own.ratings))
    except EquimarkError as error:
        return {"problem": problem_of(error)} | _with_a_base(space, project)
    with suppress(EquimarkError):  # criteria that can't be read are not offered
        offered = marked(space, project, by_criterion=True).traits
    return {
        "headline": f"{count(len(data.essays), 'essay')} with both text and marks",
        "missing": missing,
        "warnings": [*map(for_people, data.left_out + data.warnings)],
        "criteria": offered or [],
    }


def _with_a_base(space: Workspace, project: Project) -> dict[str, Any]:
    """What there is to train on with a base, where too few marks are all that stands in the way."""
    try:
        own = marked(space, project, by_criterion=False)
        essays = training_data(own.essays, own.ratings, with_pile=True).essays
    except EquimarkError:
        return {}
    n = int((has_ratings(essays, own.ratings) if own.ratings else essays.scores.notna().any(axis=1)).sum())
    headline = f"{count(len(own.essays), 'essay')}, {n or 'none'} of them marked"
    return {"needs_base": True, "headline": headline, "missing": [], "warnings": [], "criteria": []}
