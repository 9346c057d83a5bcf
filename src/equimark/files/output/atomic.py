"""Putting files and folders in place whole, and refusing to replace what isn't ours."""

import ctypes
import errno
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from equimark.core.errors import EquimarkError, UsageError
from equimark.core.wording import listing

PathLike = str | os.PathLike[str]

RECEIPT = ".equimark.json"
"""The file in an output folder that lists what Equimark wrote there."""

_UNFINISHED = ".equimark-unfinished-"
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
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


def check_output(path: PathLike, *, force: bool, folder: bool) -> None:
    """Raise a `UsageError` now if writing a file or a folder at `path` would fail, or lose something."""
    target = _resolve(path)
    try:
        if not target.exists():
            _check_creatable(path, target)
        elif folder:
            _check_folder(path, target, force)
        elif not target.is_file():
            raise UsageError(f"{path} is {'a folder' if target.is_dir() else 'not a plain file'}; name a file to write")
        elif not force:
            raise UsageError(f"{path} already exists; pass --force to replace it, or choose another name")
        else:
            _check_creatable(path, target)
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from error


def _resolve(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _check_creatable(path: PathLike, target: Path) -> None:
    parent = next(parent for parent in target.parents if parent.exists())
    if not parent.is_dir():
        raise UsageError(f"can't write {path}: {parent} is a file, not a folder")
    if not os.access(parent, os.W_OK | os.X_OK):
        raise UsageError(f"can't write {path}: no permission to write in {parent}")


def _check_folder(path: PathLike, target: Path, force: bool) -> None:
    if not target.is_dir():
        raise UsageError(f"{path} is a file, and the output is a folder; choose another name")
    ours = _receipt(target)
    for name in _contents(target):
        if name not in ours:
            others = listing([child.name for child in sorted(target.iterdir())] if not ours else [name], 3)
            raise UsageError(
                f"{path} already exists and holds {others}, which Equimark didn't write there, so even --force "
                "won't replace it. Choose a new or empty folder"
            )
    if ours and not force and any(_contents(target)):
        raise UsageError(f"{path} already exists; pass --force to replace it, or choose another name")


def _contents(folder: Path, prefix: str = "") -> Iterator[str]:
    """Everything under a folder that someone might miss, as relative paths. Links are not followed."""
    for child in sorted(folder.iterdir()):
        if child.name in _SYSTEM_FILES or child.name == RECEIPT or child.name.startswith(_UNFINISHED):
            continue
        yield prefix + child.name
        if child.is_dir() and not child.is_symlink():
            yield from _contents(child, f"{prefix}{child.name}/")


def _receipt(folder: Path) -> set[str]:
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
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a hidden file that takes the place of `path` when the block ends without an error."""
    target = _resolve(path)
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
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        with suppress(OSError):
            file.close()
        draft.unlink(missing_ok=True)


@contextmanager
def output_folder(path: PathLike, *, force: bool) -> Iterator[Path]:
    """Yield a hidden folder that takes the place of `path` when the block ends without an error."""
    check_output(path, force=force, folder=True)
    target = _resolve(path)
    fixed = target.exists() and _must_stay(target)
    draft = _unfinished(target if fixed else target.parent)
    with writing(path):
        draft.mkdir(parents=True)
    try:
        try:
            yield draft
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise _write_error(path, OSError(error.errno, os.strerror(error.errno))) from error
            raise
        # The work may have taken hours, in which someone may have saved a file there.
        check_output(path, force=force, folder=True)
        with writing(path):
            _seal(draft)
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
    names = set(_contents(draft))
    for name in names:
        if (draft / name).is_file():
            with (draft / name).open("rb+" if os.name == "nt" else "rb") as file:
                os.fsync(file.fileno())
    _write_receipt(draft, names)


def _replace_folder(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    shutil.copymode(target, draft)
    if _exchange(draft, target):
        return
    old = target.with_name(f"{target.name}.old-{secrets.token_hex(3)}")
    try:
        target.rename(old)
        draft.rename(target)
    finally:
        if not target.exists():
            old.rename(target)
    shutil.rmtree(old, ignore_errors=True)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(here, bytes(first), here, bytes(second), swap) == 0)
    return hasattr(libc, "renamex_np") and bool(libc.renamex_np(bytes(first), bytes(second), swap) == 0)


def _move_contents(draft: Path, target: Path) -> None:
    """Replace a folder's files one by one, each of them whole."""
    old, new = _receipt(target) & set(_contents(target)), _receipt(draft)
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
