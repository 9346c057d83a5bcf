"""The one gate through which every job writes. It refuses whatever would lose a user's file."""

import contextvars
import os
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from enum import Enum
from pathlib import Path
from typing import BinaryIO

from equimark.core.errors import EquimarkError, UsageError
from equimark.core.messages import Hint, Remedy, Use
from equimark.core.wording import listing
from equimark.files import windows_names
from equimark.files.formats.sources import open_source
from equimark.files.options import ReadOptions
from equimark.files.output.atomic import PathLike, atomic_file, atomic_folder, contents, receipt, resolved
from equimark.files.output.writers import TableWriter

_FORCE = Hint("force", switch=True)


class OutputKind(Enum):
    """What an output is, in words, and what it is known by: a file in its folder, or columns in its header."""

    MODEL = "a trained model", "manifest.json"
    RATERS = "measured raters", "fit.json"
    CROSSVAL = "a cross-validation", "predictions.csv"
    STABILITY = "a test of stability", "pairs.csv"
    EVALUATION = "an evaluation", "agreement.csv"
    DEMO = "the demo", "new_essays.csv"
    FEEDBACK = "pupils' feedback", "pages.csv"
    FILLED = "a filled grade sheet", None
    SCORES = "scores", frozenset({"estimate", "low", "high", "flags", "review"})
    GRADEBOOK = "a gradebook", frozenset({"source", "human_marks"})
    PLAN = "a marking plan", frozenset({"id", "rater", "reason"})
    MARK_NEXT = "essays to mark next", frozenset({"rank", "id"})

    def __init__(self, words: str, sign: str | frozenset[str] | None) -> None:
        self.words, self.sign, self.is_folder = words, sign, isinstance(sign, str)


class Gate:
    """A claim on an output's place. It is checked at once, and again just before the output takes that place.

    Even with `force` it replaces none of the `inputs`, which may grow meanwhile, no output of another kind, and no
    file that has appeared or changed since the claim.
    """

    def __init__(self, path: PathLike, kind: OutputKind, *, force: bool, inputs: Collection[Path] = ()) -> None:
        self.path, self.force, self.inputs = Path(path), force, inputs
        self._kind, self._target = kind, resolved(path)
        self._claimed: dict[str, tuple[int, ...]] | None = None
        if windows_names.IS_WINDOWS and (devices := list(filter(windows_names.is_device, self.path.parts))):
            raise UsageError(f"can't write {path}: Windows keeps the name {devices[0]} for a device; choose another")
        self.check()
        if isinstance(kind.sign, frozenset):
            self.table()  # which checks the name's ending

    def folder(self) -> AbstractContextManager[Path]:
        """An empty folder that becomes the output when the block ends."""
        return atomic_folder(self.path, self.check)

    def file(self) -> AbstractContextManager[BinaryIO]:
        """An empty file that becomes the output when the block ends."""
        return atomic_file(self.path, self.check)

    def table(self) -> TableWriter:
        """A writer whose table becomes the output when its block ends."""
        return TableWriter(self.path, self.check)

    def check(self) -> None:
        """Raise a `UsageError` if writing now would fail, or lose something."""
        try:
            found = self._found()
            self._check_inputs(found)
            files = {name: stamp for name, stamp in found.items() if not (self._target / name).is_dir()}
            if self._claimed is None and files:
                self._check_replaceable()
        except OSError as error:
            raise UsageError(f"can't write {self.path}: {error.strerror}") from error
        self._claimed = files if self._claimed is None else self._claimed
        if new := sorted(dict(files.items() - self._claimed.items())):
            raise UsageError(f"{self.path / new[0]} was saved during the run, so it is kept; move it, and run again")

    def _found(self) -> dict[str, tuple[int, ...]]:
        """The device, inode, time and size of what stands there, by relative path."""
        path, target = self.path, self._target
        parent = next((parent for parent in target.parents if parent.exists()), target)
        if not parent.is_dir():
            raise UsageError(f"can't write {path}: {parent} is a file, not a folder")
        if not (target.is_dir() or os.access(parent, os.W_OK | os.X_OK)):
            raise UsageError(f"can't write {path}: no permission to write in {parent}")
        if not target.exists():
            return {}
        if self._kind.is_folder and not target.is_dir():
            raise UsageError(f"{path} is a file, and the output is a folder; choose another name")
        if not self._kind.is_folder and not target.is_file():
            raise UsageError(f"{path} is {'a folder' if target.is_dir() else 'not a plain file'}; name a file to write")
        names = self._own_contents() if self._kind.is_folder else []
        stats = {name: (target / name).lstat() for name in ("", *names)}
        return {name: (own.st_dev, own.st_ino, own.st_mtime_ns, own.st_size) for name, own in stats.items()}

    def _own_contents(self) -> list[str]:
        ours = receipt(self._target)
        if stranger := next((name for name in contents(self._target) if name not in ours), None):
            others = listing([stranger] if ours else [child.name for child in sorted(self._target.iterdir())], 3)
            raise UsageError(
                f"{self.path} already exists and holds {others}, which Equimark didn't write there",
                Remedy(", so even ", _FORCE, " won't replace it"),
                ". Choose a new or empty folder",
            )
        return list(contents(self._target))

    def _check_inputs(self, found: dict[str, tuple[int, ...]]) -> None:
        identities = {stamp[:2] for stamp in found.values()}
        for path in self.inputs if found else ():
            with suppress(OSError):
                if ((own := path.stat()).st_dev, own.st_ino) in identities:
                    raise UsageError(f"writing {self.path} would replace the input {path}; choose another output")

    def _check_replaceable(self) -> None:
        kind = _kind_of_folder(self._target) if self._kind.is_folder else _kind_of_file(self._target)
        if kind not in (None, self._kind):
            what = f"{'holds' if kind.is_folder == self._kind.is_folder else 'is part of'} {kind.words}"
            raise UsageError(f"{self.path} {what}, which only its like may replace; choose another name")
        if not self.force:
            remedy = Remedy(Use("force", switch=True), " to replace it, or ")
            raise UsageError(f"{self.path} already exists; ", remedy, "choose another name")


def _header_of(path: Path) -> list[str]:
    """The column names of a table that is about to be replaced; none if it is no table. It isn't noted as an input."""

    def read() -> list[str]:
        with suppress(EquimarkError), open_source(path, ReadOptions(), frozenset(), essays=False) as sheets:
            return [header.name for header in sheets[0].headers]
        return []

    return contextvars.Context().run(read)


def _kind_of_folder(folder: Path) -> OutputKind | None:
    written = receipt(folder)
    return next((kind for kind in OutputKind if kind.sign in written), None)


def _kind_of_file(path: Path) -> OutputKind | None:
    """By its header or, inside an output folder, that folder's. The demo's scores are meant to be made again."""
    header = set(_header_of(path))
    own = next((kind for kind in OutputKind if isinstance(kind.sign, frozenset) and kind.sign <= header), None)
    around = _kind_of_folder(path.parent) if path.name in receipt(path.parent) else None
    return own if around is None or (around, own) == (OutputKind.DEMO, OutputKind.SCORES) else around
