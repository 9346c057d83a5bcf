"""Where work is done: in this process, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from typing import Any, TypeVar

from equimark.core.errors import needs_extra
from equimark.core.messages import Hint
from equimark.core.threads import cores
from equimark.runtime.pool import WorkerError, Workers, held, hold, release

T = TypeVar("T")

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_UNSAFE_TO_FORK = ("torch", "onnxruntime", "jax", "sklearn", "tokenizers")
"""Their thread pools may hang in a forked process."""
_MOST_ON_WINDOWS = 61


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None, *, shared: object = None) -> Iterator[Workers]:
    """`jobs` local processes, or the workers of a Dask `scheduler`. With neither, or one job, tasks run at once here.

    Tasks must be module-level functions of arguments that can be pickled. `shared` goes to each worker once.
    Leaving the block ends whatever is unfinished.
    """
    key = f"equimark-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        if scheduler is not None:
            with needs_extra("cluster", "a Dask cluster"):
                from equimark.runtime.cluster import connect
            yield stack.enter_context(connect(scheduler, key, pickle.dumps(shared)))
            return
        held[key] = lambda: shared
        stack.callback(release, key)
        if jobs is None or jobs == 1:
            yield Workers(key, run_now, lambda: 1)
        else:
            yield stack.enter_context(_processes(jobs, key, shared))


def run_now(fn: Callable[..., T], /, *args: Any) -> Future[T]:
    """The finished future of a call that is made here and now."""
    future: Future[T] = Future()
    future.set_result(fn(*args))
    return future


def can_fork() -> bool:
    """A forked worker starts at once with everything loaded, where a spawned one takes a second or two."""
    alone = threading.active_count() == 1 and not any(name in sys.modules for name in _UNSAFE_TO_FORK)
    return sys.platform == "linux" and alone


@contextmanager
def _processes(jobs: int, key: str, shared: object) -> Iterator[Workers]:
    jobs = min(jobs, _MOST_ON_WINDOWS) if sys.platform == "win32" else jobs
    forked = can_fork()
    context = multiprocessing.get_context("fork" if forked else "spawn")
    stopped, stop = multiprocessing.Pipe(duplex=False)
    start = (max(1, cores() // jobs), stopped, key, None if forked else pickle.dumps(shared))
    with stopped, stop, ProcessPoolExecutor(jobs, context, _start_worker, start) as pool:
        try:
            if forked:
                pool.submit(int)  # All are forked at the first task, which must come before the caller starts a thread.
            yield Workers(key, pool.submit, lambda: jobs)
        except BaseException as error:
            stop.send(None)
            if isinstance(error, BrokenExecutor):
                raise WorkerError(
                    "a worker process died, perhaps for lack of memory; try fewer ", Hint("jobs")
                ) from error
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(threads: int, stopped: Any, key: str, packed: bytes | None) -> None:
    from threadpoolctl import threadpool_limits

    follow_parent(stopped)
    # The variables reach the libraries that are yet to be loaded, and threadpoolctl the others.
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))
    threadpool_limits(threads)
    if packed is not None:
        hold(key, packed)


def follow_parent(*stops: Any) -> None:
    """In a child process: leave Ctrl-C to the parent, and end when it goes or one of these pipes has something."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    threading.Thread(target=_end_at, args=([*stops, *([parent.sentinel] if parent else [])],), daemon=True).start()


def _end_at(signs: list[Any]) -> None:
    wait(signs)
    os._exit(1)
