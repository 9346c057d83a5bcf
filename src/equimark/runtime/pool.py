"""What local processes and a cluster have in common: an executor, and an object that each worker gets once."""

import functools
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from equimark.core.errors import EquimarkError
from equimark.core.version import __version__

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 1

held: dict[str, Callable[[], Any]] = {}
"""In a worker: for each job, the way to its shared object."""
_unpacking = threading.Lock()


class WorkerError(EquimarkError):
    """The workers couldn't be reached, or were lost."""


@dataclass(frozen=True, eq=False)
class Workers:
    """Where a job's tasks run. A task can be handed the job's shared object."""

    key: str
    """The name of the shared object in `held`."""
    submit: Callable[..., Future[Any]]
    """As `Executor.submit`."""
    size: Callable[[], int]
    """How many tasks run at once just now."""

    def submit_with_shared(self, fn: Callable[..., T], /, *args: Any) -> Future[T]:
        """Run `fn(shared, *args)`."""
        return self.submit(_with_shared, self.key, __version__, fn, *args)

    def in_order(self, futures: Iterable[Future[T]]) -> Iterator[T]:
        """The futures' results. From a generator, only enough are drawn ahead to keep every worker busy."""
        flying: deque[Future[T]] = deque()
        for future in futures:
            flying.append(future)
            while flying and (flying[0].done() or len(flying) > 2 * self.size() + 1):
                yield self._result(flying.popleft())
        while flying:
            yield self._result(flying.popleft())

    def _result(self, future: Future[T]) -> T:
        while not wait([future], _SECONDS_BETWEEN_LOOKS).done:
            self.size()  # which raises if the workers have left for good
        return future.result()


def hold(key: str, packed: bytes) -> None:
    """Keep a job's shared object in this worker. The first task that needs it unpacks it, and reports any error."""
    held[key] = functools.cache(lambda: pickle.loads(packed))


def release(key: str) -> None:
    held.pop(key, None)


def _with_shared(key: str, version: str, fn: Callable[..., T], *args: Any) -> T:
    if version != __version__:
        raise WorkerError(f"a worker has Equimark {__version__} and this command is {version}; install the same on all")
    with _unpacking:
        shared = held[key]()
    return fn(shared, *args)
