"""The routes of piles: adding, correcting, scoring, reviewing and downloading them."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from equimark.scoring.review import Budget
from equimark.web.app import downloads, inputs, steps
from equimark.web.app.parameters import Files, Idle, Json, Name, Space, Text
from equimark.web.app.piles import NewerMarkError, OffScaleError, Review, find_pile
from equimark.web.app.records import Choices, Pile, Project, Settings, Upload
from equimark.web.wording import for_people

_T = TypeVar("_T")

router = APIRouter(prefix="/projects/{project}/piles")


class TypedMark(BaseModel):
    mark: Annotated[str, Field(max_length=100)]
    was: str | None = None
    widen: bool = False


def _of_review(space: Space, project: str, pile: str, use: Callable[[Review], _T]) -> _T:
    """Scoring again removes the earlier scores, perhaps just as they are being read. Then the new ones are."""
    try:
        return use(Review(space, project, pile))
    except FileNotFoundError:
        return use(Review(space, project, pile))


@router.post("/upload")
def add_pile(space: Space, now: Idle, uploaded: Files) -> None:
    with space.store.draft(now.id) as part:
        upload = inputs.keep_files(uploaded, part).model_copy(update={"keeps_names": True})
        upload = space.with_names(now.id, upload, "essays")
        pile = Pile(upload=upload, added=datetime.now(UTC).isoformat(timespec="seconds"))
        space.store.change(now.id, lambda project: project.with_pile(project.titled(pile, upload.name)))


@router.post("/{pile}/upload")
def replace_file(space: Space, now: Idle, pile: str, uploaded: Files) -> None:
    with space.store.draft(now.id) as part:
        earlier = find_pile(now, pile).upload
        _set_upload(
            space, now.id, pile, space.in_place_of(now.id, earlier, inputs.keep_files(uploaded, part), "essays")
        )
    space.forget()


@router.get("/{pile}/preview")
def preview_pile(space: Space, project: str, pile: str) -> Json:
    return space.preview(project, find_pile(space.store.get(project), pile).upload, "essays")


@router.put("/{pile}")
def correct_pile(space: Space, now: Idle, pile: str, choices: Choices) -> None:
    _set_upload(
        space, now.id, pile, space.with_names(now.id, find_pile(now, pile).upload.with_choices(choices), "essays")
    )


def _set_upload(space: Space, project: str, pile: str, upload: Upload) -> None:
    def change(now: Project) -> Project:
        held = find_pile(now, pile)
        changed = held.with_upload(upload)
        follows_file = held.upload.name != upload.name and held.title in (None, held.upload.name)
        return now.with_pile(now.titled(changed, upload.name) if follows_file else changed)

    space.store.change(project, change)


@router.patch("/{pile}")
def rename_pile(space: Space, project: str, pile: str, name: Name) -> None:
    space.store.change(project, lambda now: now.with_pile(now.titled(find_pile(now, pile), name)))


@router.delete("/{pile}")
def delete_pile(space: Space, now: Idle, pile: str) -> None:
    space.store.change(now.id, lambda project: project.without_pile(pile))
    space.forget()


@router.post("/{pile}/score")
def score(space: Space, now: Idle, pile: str, settings: Settings) -> None:
    space.choose(now.id, find_pile(now, pile).id, settings)
    steps.boundaries(settings)
    space.jobs.start(now.id, "score", partial(steps.score, space, now, pile, settings))


@router.get("/{pile}/queue")
def queue(space: Space, project: str, pile: str) -> Json:
    return _of_review(space, project, pile, Review.queue)


@router.put("/{pile}/budget")
def set_budget(space: Space, project: str, pile: str, budget: Text) -> None:
    change = {"budget": budget if budget and Budget.parse(budget) else None}
    space.store.change(project, lambda now: now.with_pile(find_pile(now, pile).model_copy(update=change)))


@router.get("/{pile}/essays/{key}")
def essay(space: Space, project: str, pile: str, key: str) -> Json:
    return _of_review(space, project, pile, lambda review: review.essay(key))


@router.put("/{pile}/essays/{key}")
def type_mark(space: Space, project: str, pile: str, key: str, typed: TypedMark) -> Response:
    """A refusal that can be overruled says how: with the `newer` mark as `was`, or with `widen`."""
    try:
        mark = _of_review(
            space, project, pile, lambda own: own.type_mark(key, typed.mark, was=typed.was, widen=typed.widen)
        )
    except NewerMarkError as error:
        return JSONResponse({"detail": for_people(error.message), "newer": error.newer}, 409)
    except OffScaleError as error:
        return JSONResponse({"detail": for_people(error.message), "can_widen": True}, 422)
    return JSONResponse({"mark": mark})


@router.get("/{pile}/download/{table}.{form}")
def download(
    space: Space, project: str, pile: str, table: Literal["scores", "gradebook"], form: Literal["csv", "xlsx"]
) -> Response:
    review = Review(space, project, pile)
    rows = review.marked() if table == "scores" else review.gradebook()
    return downloads.table_download(space.store, project, rows, f"{table}.{form}", review.caveats)
