"""Array work on several cores. NumPy and SciPy let other threads run while they compute."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_FEWEST_PARTS, _MOST_THREADS = 4, 4
_BLAS_LOCK, _blas_limit, _blas_blocks = threading.Lock(), ExitStack(), list[None]()


def cores() -> int:
    """How many this process may use. A container sees all of its host's, but may have a quota."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text(encoding="ascii").split())
        return min(seen, math.ceil(quota / period))
    return seen


def allowed_threads() -> int:
    """A worker among several is given its share of the cores by `OMP_NUM_THREADS`."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(share), cores()) if share.isdecimal() and int(share) else cores()


def in_threads(function: Callable[[_Part], _Result], parts: Sequence[_Part]) -> Iterator[_Result]:
    """`map`, on the `allowed_threads`. The order is kept, so no sum depends on their number."""
    threads = min(allowed_threads(), _MOST_THREADS) if len(parts) >= _FEWEST_PARTS else 1
    if threads == 1:
        yield from map(function, parts)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[_Result]] = deque()
        for part in parts:
            waiting.append(pool.submit(function, part))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


@contextmanager
def meanwhile(work: Callable[[], _Result], *, worth_it: bool) -> Iterator[Callable[[], _Result]]:
    """A function that gives the result of `work`, which runs beside the block or else before it."""
    if worth_it and allowed_threads() > 1:
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(work).result
    else:
        result = work()
        yield lambda: result


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small matrix products, between which BLAS's own threads would only spin. Blocks may overlap."""
    with _BLAS_LOCK:
        if not _blas_blocks:
            _blas_limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _blas_blocks.append(None)
    try:
        yield
    finally:
        with _BLAS_LOCK:
            _blas_blocks.pop()
            if not _blas_blocks:
                _blas_limit.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
