"""What an interrupted job leaves behind so that the same command can go on from there."""

import contextlib
import hashlib
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from equimark import files
from equimark.core.errors import EquimarkError
from equimark.core.version import __version__
from equimark.files.output.atomic import PathLike, resolved, writing

_RESULT, _FITS = ".result", (".checkpoint", ".draft")
_JOURNAL = "scored-so-far"


def is_main_process() -> bool:
    """Under `accelerate launch` every process runs the command, and only the first may write."""
    return "LOCAL_RANK" not in os.environ or os.environ.get("RANK", "0") == "0"


def resume_folder(output: PathLike) -> Path:
    """Where a job keeps its finished parts: OUTPUT.resume."""
    return Path(f"{resolved(output)}.resume")


@contextlib.contextmanager
def resumable(output: PathLike | None) -> Iterator[Path | None]:
    """The folder OUTPUT.resume, which is made when first needed and cleared when the block succeeds."""
    if output is None:
        yield None
        return
    folder = resume_folder(output)
    yield folder
    _clear(folder, (_RESULT, *_FITS))
    with contextlib.suppress(OSError):
        folder.rmdir()


def fingerprint(inputs: object) -> str:
    """Of JSON values, and of this version of Equimark."""
    return hashlib.sha256(json.dumps([__version__, inputs], sort_keys=True).encode()).hexdigest()[:32]


def recalled(folder: Path | None, inputs: object) -> Any:
    """What `remember` has kept for these inputs, or None."""
    with contextlib.suppress(OSError, ValueError):
        return folder and json.loads((folder / f"{fingerprint(inputs)}{_RESULT}").read_bytes())
    return None


def remember(folder: Path | None, inputs: object, result: object) -> None:
    """Keep a result in the folder, in place of the checkpoints that led to it. Inputs and result are JSON values."""
    if folder and is_main_process() and recalled(folder, inputs) is None:
        files.write_text(json.dumps(result), folder / f"{fingerprint(inputs)}{_RESULT}")
        _clear(folder, _FITS)


class Journal:
    """Finished parts in their order, a line each: the inputs' fingerprint, a checksum and a JSON value."""

    def __init__(self, path: Path) -> None:
        self._path, self._keys, self._size = path, list[str](), 0
        self.found = path.exists()
        """Whether an earlier run left one."""

    def reuse(self, key: str) -> bool:
        """Keep the earlier run's next part, if it is whole and has this key."""
        if not self.found:
            return False
        with self._path.open("rb") as file:
            file.seek(self._size)
            line = file.readline()
        if _content(line, key) is None:
            return False
        self._keys.append(key)
        self._size += len(line)
        return True

    def add(self, key: str, value: object) -> None:
        """Write the next part, in the place of whatever else the earlier run left."""
        line = _line(key, json.dumps(value).encode())
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            with self._path.open("r+b") as file:
                file.seek(self._size)
                file.write(line)
                file.truncate()
        self._keys.append(key)
        self._size += len(line)

    def __iter__(self) -> Iterator[Any]:
        with self._path.open("rb") as file:
            for key in self._keys:
                if (content := _content(file.readline(), key)) is None:
                    raise EquimarkError(f"{self._path} changed while in use; is another run writing the same output?")
                yield json.loads(content)


@contextlib.contextmanager
def open_journal(output: PathLike) -> Iterator[Journal]:
    """The journal in OUTPUT.resume, which is removed when the block succeeds."""
    with resumable(output):
        yield Journal(path := resume_folder(output) / _JOURNAL)
        path.unlink(missing_ok=True)


def _line(key: str, content: bytes) -> bytes:
    return b"%s %08x %s\n" % (key.encode(), zlib.crc32(content), content)


def _content(line: bytes, key: str) -> bytes | None:
    content = line.split(b" ", 2)[-1][:-1]
    return content if line == _line(key, content) else None


def _clear(folder: Path, suffixes: tuple[str, ...]) -> None:
    if is_main_process():
        for suffix in suffixes:
            for path in folder.glob("?" * 32 + suffix):
                path.unlink()
