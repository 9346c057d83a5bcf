"""A marker's routes. They give the marker's own scripts, by number, and the rubric: nothing else."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import Field

from equimark.core.errors import EquimarkError, UsageError
from equimark.core.rubric import Criterion
from equimark.web.app.records import Record
from equimark.web.app.store import GoneError
from equimark.web.errors import add_handlers, refusal
from equimark.web.rounds.ledger import Ledger, Ledgers, OutdatedError, levels_of
from equimark.web.rounds.records import Marker, Task
from equimark.web.rounds.scripts import anonymous_text

Json = dict[str, Any]
Short = Annotated[str, Field(max_length=1_000)]

_NO_LINK = "This link doesn't work. It may have been revoked: ask your coordinator for a new one."
_TROUBLE = "Equimark can't use its data folder just now. Tell your coordinator."


@dataclass(frozen=True)
class Seat:
    """Who is asking, and in which round."""

    project: str
    ledger: Ledger
    marker: Marker


class Save(Record):
    """Marks by criterion, and the version of the script's marks that the marker last saw."""

    version: int
    marks: Annotated[dict[Short, Short], Field(max_length=100)]
    comment: Annotated[str, Field(max_length=5_000)] = ""


async def _seat(request: Request) -> Seat:
    """From the header `Authorization: Desk PROJECT.SECRET`. A link holds that after its `#`, which is never sent."""
    scheme, _, link = request.headers.get("authorization", "").partition(" ")
    project, _, secret = link.partition(".")
    ledgers: Ledgers = request.app.state.ledgers
    if scheme.lower() == "desk":
        with suppress(GoneError):
            ledger = ledgers.opened(project) or await run_in_threadpool(ledgers.of, project)
            if marker := ledger.marker_with(secret):
                return Seat(project, ledger, marker)
    raise HTTPException(401, _NO_LINK)


Own = Annotated[Seat, Depends(_seat)]
router = APIRouter()


def desk_app(ledgers: Ledgers) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.ledgers = ledgers
    add_handlers(app)
    app.include_router(router)

    @app.exception_handler(EquimarkError)
    @app.exception_handler(OSError)
    async def refused(request: Request, error: Exception) -> Response:
        """Other messages name files, which are none of a marker's business. The desk tries again after a 503."""
        if isinstance(error, GoneError | UsageError):
            return refusal(404 if isinstance(error, GoneError) else 422, str(error))
        return refusal(503, _TROUBLE)

    return app


def _saved(ledger: Ledger, task: Task) -> Json:
    with ledger.lock:
        marking, version = ledger.marking(task), ledger.version(task)
    given = marking.model_dump(include={"marks", "comment"}) if marking else {"marks": {}, "comment": ""}
    return {"number": task.number, "version": version, **given}


def _criterion(own: Criterion) -> Json:
    """Its marks from worst to best, and each descriptor with the marks that earn it."""
    levels, scale = levels_of(own), own.scale
    values, starts = scale.levels.tolist()[:: scale.sign], sorted(own.levels, reverse=scale.downward)
    bands: dict[float, list[str]] = {}
    for level, value in zip(levels, values, strict=True):
        if reached := [start for start in starts if scale.sign * start <= scale.sign * value + 1e-9]:
            bands.setdefault(reached[-1], []).append(level)
    descriptors = [{"marks": marks, "text": own.levels[start]} for start, marks in bands.items()]
    return {"name": own.name, "levels": levels, "scale": str(scale), "descriptors": descriptors}


@router.get("/scripts")
def scripts(request: Request, seat: Own) -> Json:
    ledger, name = seat.ledger, seat.marker.name
    with ledger.lock:
        saved = [_saved(ledger, task) for _, task in sorted(ledger.desks[name].items()) if not task.is_withdrawn]
    return {
        "desk": seat.marker.desk,
        "marker": name,
        "title": request.app.state.ledgers.space.store.get(seat.project).name,
        "is_closed": ledger.is_closed,
        "criteria": [_criterion(own) for own in ledger.rubric.criteria],
        "scripts": saved,
    }


@router.get("/scripts/{number}")
def script(seat: Own, number: int) -> Json:
    held = seat.ledger.scripts[seat.ledger.task(seat.marker.name, number).script]
    return {"text": anonymous_text(held), "is_partly_read": held.is_partly_read}


@router.put("/scripts/{number}")
async def save(seat: Own, number: int, given: Save) -> Response:
    """Only the writing leaves the event loop, since each change of thread must wait for a job that is running."""
    ledger, name, comment = seat.ledger, seat.marker.name, given.comment.strip()
    try:
        version = await run_in_threadpool(ledger.save, name, number, given.version, given.marks, comment)
    except OutdatedError as error:
        newer = await run_in_threadpool(_saved, ledger, ledger.task(name, number))
        return JSONResponse({"detail": str(error), "newer": newer}, 409)
    return JSONResponse({"number": number, "version": version, "marks": given.marks, "comment": comment})
