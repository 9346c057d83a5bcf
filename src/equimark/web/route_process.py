"""A route's turns in a process of their own. On a thread, each pause of the interpreter would be the server's too."""

import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from equimark.runtime.workers import can_fork, follow_parent
from equimark.web.turns import Answer, Route

MOST_IN_A_TURN = 128


class Turns:
    """Takes a route's turns here, one at a time."""

    def __init__(self, route: Route[Any], left: Any = None) -> None:
        self.route, self.left = route, [0] * MOST_IN_A_TURN if left is None else left
        """For each place, the number of the latest turn whose client there has left."""

    def take(self, number: int, contents: Sequence[bytes]) -> Iterator[Answer]:
        return self.route.answers(contents, lambda place: self.left[place] == number)


class TurnsApart(Turns):
    """Takes them in another process, which ends with this one. One that has died is replaced at the next turn."""

    def __init__(self, route: Route[Any], *, at_once: bool) -> None:
        super().__init__(route, multiprocessing.RawArray("q", MOST_IN_A_TURN))
        self._process: Any = None
        if at_once or can_fork():
            self._start()

    def take(self, number: int, contents: Sequence[bytes]) -> Iterator[Answer]:
        if self._process is None or not self._process.is_alive():
            self._start()
        try:
            self._pipe.send((number, contents))
            yield from iter(self._pipe.recv, None)
        except (EOFError, OSError):
            self._process.kill()
            self._process.join()
            raise

    def _start(self) -> None:
        context: Any = multiprocessing.get_context("fork" if can_fork() else "spawn")
        self._pipe, theirs = context.Pipe()
        with theirs:
            process = context.Process(target=_serve, args=(Turns(self.route, self.left), theirs), daemon=True)
            process.start()
        self._process = process


def _serve(turns: Turns, pipe: Any) -> None:
    follow_parent()
    with suppress(EOFError, ConnectionError):
        while True:
            for answer in turns.take(*pipe.recv()):
                pipe.send(answer)
            pipe.send(None)
