"""Long work in a process of its own. On a thread, LAPACK would hold the interpreter for half a second at a time."""

import multiprocessing
from collections.abc import Callable
from typing import Any, TypeVar

from equimark.core.progress import Progress
from equimark.runtime.pool import WorkerError
from equimark.runtime.workers import follow_parent

T = TypeVar("T")


def run_apart(work: Callable[[Progress], T], progress: Progress) -> T:
    """`work(progress)`, with its errors. It and its result must pickle. An error from `progress` ends the process."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    with theirs:
        (process := context.Process(target=_serve, args=(work, theirs), daemon=True)).start()
    try:
        while (message := ours.recv())[0] == "progress":
            progress(*message[1])
    except EOFError:
        raise WorkerError("The work was stopped from outside, perhaps for lack of memory.") from None
    finally:
        ours.close()
        process.kill()
        process.join()
    if message[0] == "error":
        raise message[1]
    result: T = message[1]
    return result


def _serve(work: Callable[[Progress], Any], pipe: Any) -> None:
    follow_parent()
    try:
        pipe.send(("result", work(lambda *report: pipe.send(("progress", report)))))
    except Exception as error:
        pipe.send(("error", error))
