"""The workers of a Dask scheduler. Only this module imports Dask."""

import asyncio
import ctypes
import functools
import logging
import os
import platform
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin

from equimark.core.errors import UsageError
from equimark.core.messages import Hint
from equimark.runtime.pool import WorkerError, Workers, held, hold, release

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER, _SECONDS_BETWEEN_COUNTS = 10, 120, 5
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_SECONDS_TO_SWEEP = 1
"""Long enough for a delivery that was sent just before its client died to arrive."""


class _Delivery(WorkerPlugin):  # type: ignore[misc]
    """The scheduler keeps a plugin, and gives it to every worker before its first task, also after a restart."""

    def __init__(self, name: str, packed: bytes) -> None:
        self.name, self._packed = name, packed

    def setup(self, worker: object) -> None:
        hold(self.name, self._packed)
        _keep_freed_memory(True)

    def teardown(self, worker: object) -> None:
        release(self.name)
        _keep_freed_memory(bool(held))


def _keep_freed_memory(keep: bool) -> None:
    """Dask has glibc hand back freed memory at once, and getting it again makes scoring take half as long again."""
    usual = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if usual.isdecimal() and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**26 if keep else int(usual))
        mallopt(_M_MMAP_THRESHOLD, 2**25 if keep else 2**17)


class _Sweeper(SchedulerPlugin):  # type: ignore[misc]
    """Takes a client's delivery off the scheduler and the workers when that client goes, even if it was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            self._sweeping = asyncio.create_task(self._sweep(scheduler))

    async def _sweep(self, scheduler: Any) -> None:
        await asyncio.sleep(_SECONDS_TO_SWEEP)
        scheduler.remove_plugin(self.name)
        if self.name in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self.name)


@contextmanager
def connect(address: str, key: str, packed: bytes) -> Iterator[Workers]:
    with _client(address) as client:
        try:
            _deliver(client, address, _Delivery(key, packed))
            yield Workers(key, functools.partial(_submit, client, address), _counter(client, address))
        finally:
            if client.status == "running":
                with suppress(OSError, KeyError, ValueError, CancelledError):
                    client.unregister_worker_plugin(key)
                    client.unregister_scheduler_plugin(key)
            else:
                _close_quietly(client)


def _close_quietly(client: Any) -> None:
    """A client that is closed while it tries to reconnect logs a long traceback."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        client.close()
    finally:
        logger.disabled = was_disabled


def _client(address: str) -> Any:
    # Given no address, Dask would start a cluster of its own or join one from its settings.
    if not address.strip():
        raise UsageError(Hint("scheduler"), " needs an address, such as tcp://127.0.0.1:8786")
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"can't read the scheduler's address {address!r}; write tcp://HOST:PORT") from error
    except (OSError, RuntimeError, TypeError) as error:
        raise WorkerError(f"no Dask scheduler answers at {address} ({error})") from error


def _deliver(client: Any, address: str, delivery: _Delivery) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError as error:
        raise _no_workers(address) from error
    try:
        client.register_plugin(_Sweeper(delivery.name, client.id))
        client.register_plugin(delivery)
    except (ImportError, AttributeError) as error:
        raise WorkerError(f"the scheduler and every worker need this version of Equimark ({error})") from error


def _no_workers(address: str) -> WorkerError:
    return WorkerError(f"the scheduler has no workers; start some with: dask worker {address}")


def _counter(client: Any, address: str) -> Callable[[], int]:
    """The workers' threads, counted afresh now and then, since workers come and go. Too long without is an error."""
    last_seen = time.monotonic()

    @functools.lru_cache(maxsize=1)
    def threads(period: float) -> int:
        nonlocal last_seen
        with suppress(OSError, CancelledError):
            if client.status == "running" and (n := int(sum(client.nthreads().values()))):
                last_seen = time.monotonic()
                return n
        if time.monotonic() - last_seen > _SECONDS_FOR_A_WORKER:
            raise _no_workers(address)
        return 1

    return lambda: threads(time.monotonic() // _SECONDS_BETWEEN_COUNTS)


def _submit(client: Any, address: str, fn: Callable[..., Any], /, *args: Any) -> Future[Any]:
    """Unlike Dask's own executor, this waits for a result that was lost with its worker to be computed again."""
    lost = WorkerError(f"the scheduler at {address} was lost, or dropped the work")
    if client.status != "running":
        raise lost
    local: Future[Any] = Future()
    local.set_running_or_notify_cancel()

    def fetch(remote: Any) -> None:
        try:
            local.set_result(remote.result())
        except KilledWorker:
            local.set_exception(WorkerError("one task has killed several workers in turn, perhaps for lack of memory"))
        except BaseException as error:
            local.set_exception(lost if isinstance(error, CancelledError) or client.status != "running" else error)

    # Inside a partial, the arguments are not searched for Dask's own objects.
    client.submit(functools.partial(fn, *args), pure=False).add_done_callback(fetch)
    return local
