"""Where work is done: in this process, in local processes, or on a Dask cluster. Each is an `Executor`."""

import functools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from concurrent.futures import wait as futures_wait
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from typing import Any, TypeVar

from equimark.core.cores import cores
from equimark.core.errors import EquimarkError, UsageError, needs_extra
from equimark.core.version import __version__

T = TypeVar("T")

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_UNSAFE_TO_FORK = ("torch", "onnxruntime", "jax", "sklearn", "tokenizers")
"""Their thread pools may hang in a forked process."""
_MOST_ON_WINDOWS = 61
_SECONDS_BETWEEN_LOOKS = 1

_held: dict[str, Callable[[], Any]] = {}
"""In a worker: for each job, the way to its shared object."""
_unpacking = threading.Lock()


class WorkerError(EquimarkError):
    """The workers couldn't be reached, or were lost."""


class Workers(Executor):
    """An `Executor` that knows how many tasks it runs at once, and can hand a task the job's shared object."""

    def __init__(self, key: str, submit: Callable[..., Future[Any]], size: Callable[[], int]) -> None:
        self._key, self._submit, self._size = key, submit, size

    @property
    def size(self) -> int:
        return self._size()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._submit(fn, *args, **kwargs)

    def submit_with_shared(self, fn: Callable[..., T], /, *args: Any) -> Future[T]:
        """Run `fn(shared, *args)`."""
        return self._submit(_with_shared, self._key, __version__, fn, *args)

    def in_order(self, futures: Iterable[Future[T]]) -> Iterator[T]:
        """The futures' results. From a generator, only enough are drawn ahead to keep every worker busy."""
        flying: deque[Future[T]] = deque()
        for future in futures:
            flying.append(future)
            while flying and (flying[0].done() or len(flying) > 2 * self.size + 1):
                yield self._result(flying.popleft())
        while flying:
            yield self._result(flying.popleft())

    def _result(self, future: Future[T]) -> T:
        while not futures_wait([future], _SECONDS_BETWEEN_LOOKS).done:
            self._size()  # which raises if the workers have left for good
        return future.result()


def check_workers(jobs: int | None, scheduler: str | None) -> None:
    if jobs is not None and scheduler is not None:
        raise UsageError("pass --jobs for this machine or --scheduler for a cluster, not both")
    if jobs is not None and jobs < 1:
        raise UsageError("--jobs must be at least 1")


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None, *, shared: object = None) -> Iterator[Workers]:
    """`jobs` local processes, or the workers of a Dask `scheduler`. With neither, or one job, tasks run at once here.

    Tasks must be module-level functions of arguments that can be pickled. `shared` goes to each worker once.
    Leaving the block ends whatever is unfinished.
    """
    check_workers(jobs, scheduler)
    key = f"equimark-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        if scheduler is not None:
            with needs_extra("cluster", "--scheduler"):
                from equimark.runtime.cluster import connect
            yield stack.enter_context(connect(scheduler, key, pickle.dumps(shared)))
            return
        _held[key] = lambda: shared
        stack.callback(release, key)
        if jobs is None or jobs == 1:
            yield Workers(key, _run_now, lambda: 1)
        else:
            yield stack.enter_context(_processes(jobs, key, shared))


def _run_now(fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(fn(*args, **kwargs))
    return future


def hold(key: str, packed: bytes) -> None:
    """Keep a job's shared object in this worker. The first task that needs it unpacks it, and reports any error."""
    _held[key] = functools.cache(lambda: pickle.loads(packed))


def release(key: str) -> None:
    _held.pop(key, None)


def _with_shared(key: str, version: str, fn: Callable[..., T], *args: Any) -> T:
    if version != __version__:
        raise WorkerError(f"a worker has Equimark {__version__} and this command is {version}; install the same on all")
    with _unpacking:
        shared = _held[key]()
    return fn(shared, *args)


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
                raise WorkerError("a worker process died, perhaps for lack of memory; try fewer --jobs") from error
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(threads: int, stopped: Any, key: str, packed: bytes | None) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The variables reach the libraries that are yet to be loaded, and threadpoolctl the others.
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))
    threadpool_limits(threads)
    if packed is not None:
        hold(key, packed)
    threading.Thread(target=_end_with_parent, args=(stopped,), daemon=True).start()


def _end_with_parent(stopped: Any) -> None:
    parent = multiprocessing.parent_process()
    wait([stopped, *([parent.sentinel] if parent else [])])
    os._exit(1)
