"""A route's requests wait here for their turn, unparsed. One whose client leaves is dropped, or its work stopped."""

import asyncio
import functools
import itertools
import re
import threading
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from equimark.web import limits
from equimark.web.errors import NOT_JSON
from equimark.web.route_process import MOST_IN_A_TURN, Turns
from equimark.web.turns import Answer

_BYTES_IN_A_TURN = 250_000
"""Of the requests that share one."""
_JSON = re.compile(r"\s*application/([^;]*\+)?json\s*(;.*)?", re.IGNORECASE)


class RequestQueue:
    def __init__(self, turns: Turns) -> None:
        self._turns, self._numbers = turns, itertools.count(1)
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._waiting: dict[Future[Answer], bytes] = {}

    async def answer(self, request: Request) -> Response:
        self._need_room()
        content = b"".join([part async for part in request.stream()])
        if not content:
            raise HTTPException(422, "the body: field required")
        if not _JSON.fullmatch(request.headers.get("content-type", "")):
            raise HTTPException(415, NOT_JSON)
        self._need_room()
        future = Future[Answer]()
        with self._lock:
            self._waiting[future] = content
        self._thread.submit(self._take_turn)
        # After the body, the only message that can come is that the client has left.
        answer, left = asyncio.wrap_future(future), asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait(list[asyncio.Future[Any]]([answer, left]), return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise ClientDisconnect
            return Response(answer.result().content, answer.result().status, media_type="application/json")
        finally:
            answer.cancel()
            left.cancel()
            with self._lock:
                self._waiting.pop(future, None)

    def _need_room(self) -> None:
        if len(self._waiting) >= limits.WAITING:
            raise HTTPException(503, f"{limits.WAITING} requests are waiting already", {"Retry-After": "1"})

    def _next(self) -> dict[Future[Answer], bytes]:
        """The first request, and as many of those after it as fit."""
        with self._lock:
            sizes = itertools.accumulate(map(len, itertools.islice(self._waiting.values(), MOST_IN_A_TURN)))
            n = max(sum(size <= _BYTES_IN_A_TURN for size in sizes), 1)
            return {future: self._waiting.pop(future) for future in list(self._waiting)[:n]}

    def _take_turn(self) -> None:
        if not (requests := self._next()):
            return
        number, futures = next(self._numbers), list(requests)

        def note_left(place: int, _: object) -> None:
            self._turns.left[place] = number

        for place, future in enumerate(futures):
            future.add_done_callback(functools.partial(note_left, place))
        try:
            for answer in self._turns.take(number, list(requests.values())):
                with suppress(InvalidStateError):  # its client has left
                    futures[answer.place].set_result(answer)
        except Exception as error:
            for future in futures:
                with suppress(InvalidStateError):
                    future.set_exception(error)
