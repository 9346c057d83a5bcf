"""Putting files and folders in place whole."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import repeat
from pathlib import Path
from typing import BinaryIO

from equimark.core.errors import EquimarkError
from equimark.files.inputs import RECEIPT, at_home

PathLike = str | os.PathLike[str]

_UNFINISHED = ".equimark-unfinished-"
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_SYNCS_AT_ONCE = 8
_NO_ROOM = {errno.ENOSPC, errno.EFBIG, errno.EDQUOT}


class WriteError(EquimarkError, OSError):
    """An output couldn't be written. Whatever stood at its path is unchanged."""


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Give an `OSError` inside the block a message that names the output."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise _write_error(path, error) from error


def _write_error(path: PathLike, error: OSError) -> WriteError:
    shown = Path(*(part for part in Path(path).parts if not part.startswith(_UNFINISHED)))
    hint = " (is it open in another program?)" if isinstance(error, PermissionError) else ""
    failure = WriteError(f"can't write {shown}: {error.strerror or error}{hint}. Any earlier output is unchanged")
    failure.errno = error.errno
    return failure


def resolved(path: PathLike) -> Path:
    """Where a path really leads, with `~` spelt out and links followed."""
    return Path(os.path.realpath(at_home(path)))


def contents(folder: Path, prefix: str = "") -> Iterator[str]:
    """Everything under a folder that someone might miss, as relative paths. Links are not followed."""
    with os.scandir(folder) as entries:
        children = sorted(entries, key=lambda entry: entry.name)
    for child in children:
        if child.name in _SYSTEM_FILES or child.name == RECEIPT or child.name.startswith(_UNFINISHED):
            continue
        yield prefix + child.name
        if child.is_dir(follow_symlinks=False):
            yield from contents(folder / child.name, f"{prefix}{child.name}/")


def receipt(folder: Path) -> set[str]:
    """What Equimark wrote into a folder, as relative paths."""
    try:
        return set(json.loads((folder / RECEIPT).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return set()


def _write_receipt(folder: Path, names: set[str]) -> None:
    with atomic_file(folder / RECEIPT) as file:
        file.write(json.dumps({"written_by": "equimark", "files": sorted(names)}, indent=1).encode())


def _unfinished(parent: Path) -> Path:
    return parent / f"{_UNFINISHED}{secrets.token_hex(6)}"


@contextmanager
def atomic_file(path: PathLike, check: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """A hidden file that takes the place of `path` if the block ends without an error, and `check` raises none."""
    target = resolved(path)
    draft = _unfinished(target.parent)
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("xb")
    try:
        yield file
        with writing(path):
            file.flush()
            os.fsync(file.fileno())
            file.close()
            check()
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        with suppress(OSError):
            file.close()
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: PathLike, check: Callable[[], None]) -> Iterator[Path]:
    """A hidden folder that takes the place of `path`, as `atomic_file` does."""
    target = resolved(path)
    fixed = target.exists() and _must_stay(target)
    draft = _unfinished(target if fixed else target.parent)
    # A name that fits Windows' limit inside the draft then fits it in the output too.
    draft = draft.with_name(draft.name.ljust(min(len(target.name), 200), "_"))
    with writing(path):
        draft.mkdir(parents=True)
    try:
        try:
            yield draft
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise _write_error(path, OSError(error.errno, os.strerror(error.errno))) from error
            raise
        with writing(path):
            _seal(draft)
            check()
            if fixed:
                _move_contents(draft, target)
            else:
                _replace_folder(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _must_stay(folder: Path) -> bool:
    """Whether the folder can't be swapped for another: the shell stands in it, or it is a mounted volume."""
    return Path.cwd().is_relative_to(folder) or os.path.ismount(folder) or not os.access(folder.parent, os.W_OK)


def _seal(draft: Path) -> None:
    names = set(contents(draft))
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:  # The disk then settles many files in one go.
        list(pool.map(_sync, (list(names)[at::_SYNCS_AT_ONCE] for at in range(_SYNCS_AT_ONCE)), repeat(draft)))
    _write_receipt(draft, names)


def _sync(names: list[str], folder: Path) -> None:
    for path in filter(Path.is_file, map(folder.joinpath, names)):
        with path.open("rb+" if os.name == "nt" else "rb", buffering=0) as file:
            os.fsync(file.fileno())


def _replace_folder(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    shutil.copymode(target, draft)
    old = target.with_name(f"{target.name}.old-{secrets.token_hex(3)}")
    try:
        target.rename(old)
        draft.rename(target)
    finally:
        if not target.exists():
            old.rename(target)
    shutil.rmtree(old, ignore_errors=True)


def _move_contents(draft: Path, target: Path) -> None:
    """Replace a folder's files one by one, each of them whole."""
    old, new = receipt(target) & set(contents(target)), receipt(draft)
    _write_receipt(target, old | new)
    for name in sorted(new):
        if (draft / name).is_dir():
            (target / name).mkdir(exist_ok=True)
        else:
            (draft / name).replace(target / name)
    for name in sorted(old - new, reverse=True):
        if (target / name).is_dir():
            shutil.rmtree(target / name)
        else:
            (target / name).unlink()
    _write_receipt(target, new)
