"""The public routes. They are promised to keep working, so add to them sparingly."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.openapi.constants import REF_TEMPLATE
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from equimark.core.errors import DataError
from equimark.core.progress import Progress
from equimark.core.version import __version__
from equimark.core.wording import listing
from equimark.files.output.writers import plain, records
from equimark.files.rubrics import parse_rubric
from equimark.jobs.adjust import run as run_adjust
from equimark.jobs.model import Model
from equimark.jobs.requests import AdjustRequest, ScoreRequest
from equimark.jobs.score import run as run_score
from equimark.web import limits, schemas
from equimark.web.request_queue import RequestQueue
from equimark.web.route_process import Turns, TurnsApart
from equimark.web.submitted import submitted_essays, submitted_ratings
from equimark.web.turns import Route
from equimark.web.wording import for_programs

REFUSALS = {
    400: "The body can't be read.",
    401: "The server has a token, and the request lacks it.",
    403: "The Host or the Origin is not this server's.",
    408: "The body stopped arriving, or came too slowly.",
    409: "The server was started without a model.",
    413: "The body is past the size limit.",
    415: "The body is not sent as application/json.",
    422: "A value is missing, wrong or past a limit.",
    503: "Too many requests are waiting. Try again after the seconds in Retry-After.",
}
_OF_BODIES = (400, 401, 403, 408, 413, 415, 422, 503)


def _answers(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Refusal, "description": REFUSALS[status]} for status in sorted(statuses)}


def _taking(body: type[BaseModel]) -> dict[str, Any]:
    """OpenAPI's account of a body. As an argument of the route, FastAPI would validate it on the event loop."""
    schema = {"$ref": REF_TEMPLATE.format(model=body.__name__)}
    return {"requestBody": {"content": {"application/json": {"schema": schema}}, "required": True}}


def body_schemas() -> dict[str, Any]:
    """The components that those accounts refer to."""
    bodies = (schemas.ScoreRequest, schemas.AdjustRequest)
    _, found = models_json_schema([(body, "validation") for body in bodies], ref_template=REF_TEMPLATE)
    return dict(jsonable_encoder(found["$defs"], exclude_none=True))


def public_routes(model: Model | None, *, apart: bool) -> APIRouter:
    """With `apart`, scoring and adjusting each have a process."""
    router = APIRouter()

    def queue(route: Route[Any], *, at_once: bool = False) -> RequestQueue:
        return RequestQueue(TurnsApart(route, at_once=at_once) if apart else Turns(route))

    scoring = queue(Route(schemas.ScoreRequest, partial(_score, model), _kind), at_once=model is not None)
    adjusting = queue(Route(schemas.AdjustRequest, _adjust_each))

    @router.get("/health", responses=_answers(403), openapi_extra={"security": []})
    async def health() -> schemas.Health:
        """Whether the server is up. It needs no token."""
        return schemas.Health(status="ok", version=__version__, model=model is not None)

    @router.post(
        "/v1/score",
        response_model=schemas.ScoreResponse,
        responses=_answers(409, *_OF_BODIES),
        openapi_extra=_taking(schemas.ScoreRequest),
    )
    async def score(request: Request) -> Response:
        """Score essays with the server's model, exactly as `equimark score` does. Nothing is stored."""
        return await scoring.answer(request)

    @router.get("/v1/model", response_model=dict[str, Any], responses=_answers(401, 403, 409))
    async def model_card() -> JSONResponse:
        """The model card: what the model was trained on, its scales, its out-of-sample accuracy and its limits."""
        return JSONResponse(plain(_served(model).card))

    @router.post(
        "/v1/adjust",
        response_model=schemas.AdjustResponse,
        responses=_answers(*_OF_BODIES),
        openapi_extra=_taking(schemas.AdjustRequest),
    )
    async def adjust(request: Request) -> Response:
        """Give moderated marks and measure the raters, as `equimark adjust` does. It needs no model."""
        return await adjusting.answer(request)

    return router


def _served(model: Model | None) -> Model:
    if model is None:
        raise HTTPException(409, "this server has no model; start it as: equimark serve MODEL")
    return model


def _score(given: Model | None, bodies: Sequence[schemas.ScoreRequest], progress: Progress) -> list[dict[str, Any]]:
    """The bodies have the same options and prompts."""
    model = _served(given)
    only = next(iter(model.scales)) if len(model.scales) == 1 else None
    sent = [essay for body in bodies for essay in body.essays]
    essays = submitted_essays([dict(essay) | {"prompt": essay.prompt or only} for essay in sent])
    if len(essays) and len(model.scales) > 1 and "prompt" not in essays.table:
        raise DataError(f"each needs a prompt, since the model has several: {listing(model.scales)}", "essays")
    grades, explain = bodies[0].grades or None, bodies[0].explain
    scores = run_score(ScoreRequest(model, essays, grades=grades, explain=explain, progress=progress))
    warnings = [for_programs(warning) for warning in scores.warnings]
    rows, ignored = iter(records(scores.table)), f"Keys other than {listing(schemas.Essay.model_fields)} are ignored."
    return [
        {
            "scores": list(islice(rows, len(body.essays))),
            "warnings": [*warnings, ignored] if any(essay.model_extra for essay in body.essays) else warnings,
        }
        for body in bodies
    ]


def _kind(body: schemas.ScoreRequest) -> Hashable:
    """What bodies must have in common to be scored together. One that breaks a rule of its own is refused."""
    if body.explain and len(body.essays) > limits.EXPLAINED:
        past = f"past the limit of {limits.EXPLAINED} to explain"
        raise HTTPException(422, f"essays: has {len(body.essays):,} entries, {past}")
    first: dict[str, int] = {}
    for at, essay in enumerate(body.essays):
        if first.setdefault(essay.id, at) != at:
            raise HTTPException(422, f"essays[{at}].id: duplicate ID: it is also that of essays[{first[essay.id]}]")
    return body.grades, body.explain, frozenset(essay.prompt for essay in body.essays)


def _adjust_each(bodies: Sequence[schemas.AdjustRequest], progress: Progress) -> list[dict[str, Any]]:
    return [_adjust(body, progress) for body in bodies]


def _adjust(body: schemas.AdjustRequest, progress: Progress) -> dict[str, Any]:
    rows = [rating.model_dump() for rating in body.ratings]
    for role, most in limits.NAMES.items():
        if (found := len({row[role] for row in rows})) > most:
            raise DataError(f"there are {found:,} {role}s, past the limit of {most:,}", "ratings")
    if body.rubric and body.scale:
        raise DataError("the rubric states the scales, so leave this out", "scale")
    rubric = parse_rubric(body.rubric.model_dump(), "rubric") if body.rubric else None
    ratings = submitted_ratings(rows, body.scale, limits.LEVELS, rubric)
    chosen = body.model_dump(exclude={"ratings", "scale", "grades", "rubric"})
    panel = run_adjust(AdjustRequest(ratings, grades=body.grades or None, compare=False, progress=progress, **chosen))
    summary = panel.summary
    summary["warnings"] = [for_programs(warning) for warning in summary["warnings"]]
    return {
        "marks": records(panel.marks),
        "raters": records(panel.raters),
        "scores": records(panel.scores),
        "summary": plain(summary),
    }
