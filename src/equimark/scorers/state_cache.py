"""A disk cache for the output of frozen layers, shared by epochs, folds and ablations."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_dir

_KEEP_FREE = 2 * 10**9
"""Bytes of the disk that the cache never takes."""


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("EQUIMARK_CACHE") or user_cache_dir("equimark")) / name


class StateCache:
    """One .npy file per entry, up to `limit` bytes in all. A limit of 0 stores and reads nothing.

    When it is full, the entries unused for longest go, but never one that this object has used: an epoch reads
    its essays in a cycle, so each would be dropped just before its next use.
    """

    def __init__(self, limit: float, folder: Path | None = None) -> None:
        self.enabled = limit > 0
        self._limit = limit
        self._folder = folder or cache_folder("states")
        self._used: set[str] = set()
        self._size = 0
        self._oldest_last: list[tuple[float, int, Path]] | None = None

    def holds(self, key: str) -> bool:
        return self.enabled and self._path(key).exists()

    def get(self, key: str, compute: Callable[[], NDArray[Any]], *, mapped: bool = False) -> NDArray[Any]:
        if not self.enabled:
            return compute()
        path = self._path(key)
        try:
            states: NDArray[Any] = np.asarray(np.load(path, "r" if mapped else None, allow_pickle=False))
        except (OSError, ValueError, EOFError):
            states = compute()
            with contextlib.suppress(OSError):  # a cache that can't be written costs time, not the run
                self._store(path, states)
        if path.name not in self._used:
            self._used.add(path.name)
            with contextlib.suppress(OSError):
                os.utime(path)
        return states

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.npy"

    def _store(self, path: Path, states: NDArray[Any]) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        size = states.nbytes + 128
        if not self._make_room(size) or shutil.disk_usage(self._folder).free < _KEEP_FREE + size:
            return
        draft = path.with_name(f"{uuid.uuid4().hex}.npy")
        np.save(draft, states, allow_pickle=False)
        draft.replace(path)
        self._size += size

    def _make_room(self, size: int) -> bool:
        if self._oldest_last is None:
            entries = [(path.stat(), path) for path in self._folder.glob("*.npy")]
            self._oldest_last = sorted(((stat.st_mtime, stat.st_size, path) for stat, path in entries), reverse=True)
            self._size = sum(stat.st_size for stat, _ in entries)
        while self._size + size > self._limit and self._oldest_last:
            _, freed, path = self._oldest_last.pop()
            if path.name not in self._used:
                path.unlink(missing_ok=True)
                self._size -= freed
        return self._size + size <= self._limit
