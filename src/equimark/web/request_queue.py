"""A route's requests take turns on one thread: memory stays flat, and `/health` answers meanwhile."""

import asyncio
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from fastapi import HTTPException
from fastapi.responses import JSONResponse

from equimark.core.errors import EquimarkError
from equimark.web import limits
from equimark.web.wording import for_programs

Body = TypeVar("Body")

_ROOM = 128
"""The sizes of the requests that share a turn add up to no more."""


@dataclass(frozen=True, eq=False)
class _Waiting(Generic[Body]):
    body: Body
    kind: Hashable
    size: int
    answer: Future[JSONResponse] = field(default_factory=Future)


class RequestQueue(Generic[Body]):
    """Small requests of one kind that are waiting anyway share a turn, since most of a turn's cost is fixed."""

    def __init__(self, work: Callable[[Sequence[Body]], Sequence[object]]) -> None:
        self._work, self._thread, self._lock = work, ThreadPoolExecutor(1), threading.Lock()
        self._waiting: list[_Waiting[Body]] = []

    async def answer(self, body: Body, kind: Hashable = None, size: int = _ROOM) -> JSONResponse:
        """Bodies of one `kind` must be refused for the same causes, or not at all."""
        request = _Waiting(body, kind, size)
        with self._lock:
            if len(self._waiting) >= limits.WAITING:
                raise HTTPException(429, f"{limits.WAITING} requests are waiting already", {"Retry-After": "1"})
            self._waiting.append(request)
        self._thread.submit(self._take_turn)
        try:
            return await asyncio.wrap_future(request.answer)
        except EquimarkError as error:
            raise HTTPException(422, for_programs(error.message)) from None

    def _next(self) -> list[_Waiting[Body]]:
        with self._lock:
            chosen, room = self._waiting[:1], _ROOM - sum(first.size for first in self._waiting[:1])
            for request in self._waiting[1:]:
                if request.kind == chosen[0].kind and request.size <= room:
                    chosen.append(request)
                    room -= request.size
            self._waiting = [request for request in self._waiting if request not in chosen]
        return [request for request in chosen if request.answer.set_running_or_notify_cancel()]

    def _take_turn(self) -> None:
        if not (requests := self._next()):
            return
        try:
            answers = [JSONResponse(content) for content in self._work([request.body for request in requests])]
        except Exception as error:
            for request in requests:
                request.answer.set_exception(error)
            return
        for request, answer in zip(requests, answers, strict=True):
            request.answer.set_result(answer)
