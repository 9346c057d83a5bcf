"""What an interrupted job leaves behind so that the same command can go on from there."""

import contextlib
import hashlib
import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from equimark import files
from equimark.core.errors import EquimarkError
from equimark.core.version import __version__
from equimark.files.output.atomic import PathLike, resolved, writing

_RESULT, _FITS = ".result", (".checkpoint", ".draft")
_PART = re.compile(r"(\d+)-([0-9a-f]{32})\.part")
_OF_THE_JOURNAL = re.compile(rf"{_PART.pattern}(-[0-9a-f]{{32}})?|scored-so-far")
"""Parts, their drafts, and the one file in which the first release kept them."""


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
    """Finished parts, a file each, which has a checksum and a JSON value. Its name is its place and its inputs' key.

    Any process that reaches the folder may `save_part`. The parts that count are those that are then taken, in order.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._keys = folder, list[str]()
        self._earlier: dict[int, list[str]] = {}
        for name in filter(None, (_PART.fullmatch(path.name) for path in folder.glob("*"))):
            self._earlier.setdefault(int(name[1]), []).append(name[2])
        self.found = bool(self._earlier)
        """Whether an earlier run left any."""

    def earlier(self, place: int) -> list[str]:
        """The keys of the whole parts that earlier runs left for a place."""
        return [key for key in self._earlier.get(place, ()) if self.holds(place, key)]

    def holds(self, place: int, key: str) -> bool:
        return self._content(place, key) is not None

    def make_folder(self) -> None:
        """For this user alone."""
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # some file systems have no modes
            self.folder.chmod(0o700)

    def take(self, key: str, value: object = None) -> None:
        """Add the next part: this value, or else what is saved already."""
        if value is not None:
            self.make_folder()
            with writing(self.folder):
                save_part(self.folder, len(self), key, value)
        self._keys.append(key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Any]:
        for place, key in enumerate(self._keys):
            if (content := self._content(place, key)) is None:
                raise EquimarkError(f"{self.folder} changed while in use; is another run writing the same output?")
            yield json.loads(content)

    def _content(self, place: int, key: str) -> bytes | None:
        with contextlib.suppress(OSError):
            checksum, _, content = (self.folder / f"{place}-{key}.part").read_bytes().partition(b" ")
            return content if checksum == b"%08x" % zlib.crc32(content) else None
        return None


def save_part(folder: Path, place: int, key: str, value: object) -> None:
    """Whole or not at all, since a cluster may run a task twice."""
    content, draft = json.dumps(value).encode(), folder / f"{place}-{key}.part-{uuid.uuid4().hex}"
    draft.write_bytes(b"%08x %s" % (zlib.crc32(content), content))
    draft.replace(draft.with_suffix(".part"))


@contextlib.contextmanager
def open_journal(output: PathLike) -> Iterator[Journal]:
    """The journal in OUTPUT.resume, which is emptied when the block succeeds. An empty folder is never left."""
    folder = resume_folder(output)
    try:
        yield Journal(folder)
        for path in folder.glob("*"):
            if _OF_THE_JOURNAL.fullmatch(path.name):
                path.unlink(missing_ok=True)
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _clear(folder: Path, suffixes: tuple[str, ...]) -> None:
    if is_main_process():
        for suffix in suffixes:
            for path in folder.glob("?" * 32 + suffix):
                path.unlink()
