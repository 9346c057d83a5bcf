"""Every refusal is `{"detail": "a sentence"}`. Neither it nor the log repeats what an essay says."""

import logging
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

UNEXPECTED = "Equimark failed in a way that it didn't foresee. The window in which it was started says where."
NOT_JSON = "send the body as JSON, with the header Content-Type: application/json"
MOST_PROBLEMS = 3

_log = logging.getLogger("equimark.web")


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail.encode("utf-8", "replace").decode()}, status, headers)


def log_failure(error: BaseException) -> None:
    """Where it happened, without the error's message, which might quote an essay."""
    _log.error("Unexpected %s at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, UnicodeDecodeError):
            return refusal(400, f"the body is not UTF-8, at byte {error.__cause__.start:,}")
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return refusal(415, NOT_JSON)
        return refusal(422, described([{**entry, "loc": entry["loc"][1:]} for entry in error.errors()]))


def described(problems: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's errors, in words."""
    said = "; ".join(map(_problem, problems[:MOST_PROBLEMS]))
    return f"{said}; and more" if len(problems) > MOST_PROBLEMS else said


def _problem(entry: Mapping[str, Any]) -> str:
    """Such as `essays[2].text: field required`."""
    path = list(entry["loc"])
    message = entry["msg"].removeprefix("Value error, ")
    if entry["type"] == "json_invalid":
        return f"the body is not JSON: {entry['ctx']['error']} at character {path[0]}"
    if entry["type"] == "too_long":
        message = f"has {entry['ctx']['actual_length']:,} entries, past the limit of {entry['ctx']['max_length']:,}"
    if entry["type"] == "string_too_long":
        message = f"has {len(entry['input']):,} characters, past the limit of {entry['ctx']['max_length']:,}"
    if entry["type"] in ("model_type", "model_attributes_type"):
        message = "must be a JSON object"
    if entry["type"] == "extra_forbidden":
        key = str(path.pop())
        message = "has the unknown key " + (repr(key) if len(key) <= 30 and key.isidentifier() else "(not repeated)")
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    return f"{place or 'the body'}: {message[0].lower()}{message[1:]}"
