"""The projects on disk, as plain files, so that deleting one leaves nothing behind in a database's free pages.

    store.json                        the format and its version
    projects/ID/project.json          `records.Project`, replaced atomically
    projects/ID/typed-PILE.json       the marks typed in review
    projects/ID/PART/                 an upload, a result, or the logs of a marking round

A part is filled first and named in project.json after. So a kill leaves the old state or the new one, and whatever no
project names can be swept away.

Version 2 adds the rounds. Version 1 becomes it by its number alone, which keeps out a release that would sweep them.
"""

import json
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import filelock
import platformdirs

from equimark import files
from equimark.core.errors import DataError, EquimarkError, UsageError
from equimark.core.messages import Hint, Remedy
from equimark.core.version import __version__
from equimark.web.app import mark_log
from equimark.web.app.records import KEY, Choices, Project, Upload

FORMAT, FORMAT_VERSION = "equimark-store", 2

_RECORD = "project.json"
_ELSEWHERE = Remedy(", or choose another ", Hint("data_dir"))


class GoneError(EquimarkError):
    """The project, or the thing in it, doesn't exist."""


class BusyError(EquimarkError):
    """It can't be done just now."""


class Store:
    """Making one only looks at the folder. `open` creates it, and keeps other servers out."""

    def __init__(self, folder: Path | None = None) -> None:
        default = platformdirs.user_data_path("equimark", appauthor=False) / "app"
        self.folder = (folder or default).expanduser().resolve()
        self.lock = threading.RLock()
        """Held while a record or typed marks are read or written. Hold it to do several of those as one."""
        self._claim = filelock.FileLock(self.folder / ".lock", timeout=0, thread_local=False)
        self._drafts: set[Path] = set()
        self._check()

    def _check(self) -> None:
        path = self.folder / "store.json"
        if not path.exists():
            if self.folder.is_file() or any(not child.name.startswith(".") for child in self.folder.glob("*")):
                raise UsageError(f"{self.folder} holds other files; give ", Hint("data_dir"), " a new or empty folder")
            return
        try:
            about = json.loads(path.read_bytes())
            is_ours, is_newer = about["format"] == FORMAT, about["format_version"] > FORMAT_VERSION
        except (ValueError, LookupError, TypeError):
            is_ours = is_newer = False
        if not is_ours:
            raise DataError("it is damaged, or not Equimark's; restore it" + _ELSEWHERE, str(path))
        if is_newer:
            cause = f"its projects are in format version {about['format_version']}, which is newer than Equimark"
            raise DataError(f"{cause} {__version__} can open; upgrade" + _ELSEWHERE, str(self.folder))

    def open(self) -> None:
        with self.lock:
            if self._claim.is_locked:
                return
            self._check()
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            try:
                self._claim.acquire()
            except filelock.Timeout:
                raise BusyError(f"another Equimark is using {self.folder}; stop it", _ELSEWHERE) from None
            files.write_json({"format": FORMAT, "format_version": FORMAT_VERSION}, self.folder / "store.json")
            for folder in self._folders():
                self._sweep(folder.name)

    def close(self) -> None:
        self._claim.release()

    def path(self, project: str, *names: str) -> Path:
        if not re.fullmatch(KEY, project):
            raise GoneError("There is no such project.")
        return self.folder.joinpath("projects", project, *names)

    def _folders(self) -> list[Path]:
        return [folder for folder in self.folder.glob("projects/*") if re.fullmatch(KEY, folder.name)]

    def ids(self) -> list[str]:
        return [folder.name for folder in self._folders() if (folder / _RECORD).exists()]

    def create(self, name: str, *, simulated: bool = False) -> Project:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        project = Project(id=secrets.token_hex(8), name=name, created=now, simulated=simulated)
        with self.lock:
            self._save(project)
        return project

    def get(self, project: str) -> Project:
        with self.lock:
            return self._with_round_marks(self._record(project))

    def _record(self, project: str) -> Project:
        try:
            return Project.model_validate_json(self.path(project, _RECORD).read_bytes())
        except FileNotFoundError:
            raise GoneError("There is no such project. It may have been deleted.") from None
        except ValueError:
            raise DataError("this project's record is damaged", str(self.path(project, _RECORD))) from None

    def _with_round_marks(self, project: Project) -> Project:
        """A round's marks, as they stand just now, are its project's marks sheet."""
        if project.round is None or project.round.part is None:
            return project
        log = self.path(project.id, project.round.part, mark_log.FILE)
        if not log.exists():
            raise DataError("the marks of this project's round are missing; restore them from a backup", str(log))
        choices = Choices(columns=mark_log.ROLES, keep=project.round.keep, rubric=project.round.rubric)
        marks = Upload(part=project.round.part, name=mark_log.NAME, choices=choices, length=log.stat().st_size)
        return project.model_copy(update={"marks": marks})

    def change(self, project: str, change: Callable[[Project], Project]) -> Project:
        with self.lock:
            changed = change(old := self.get(project))
            if changed.round and changed.round.part and changed.marks != old.marks:
                raise UsageError("This project's marks come from its marking round. For a sheet, start a new project.")
            self._save(changed)
            self._sweep(project)
        return changed

    def update(self, project: str, **values: object) -> Project:
        return self.change(project, lambda old: old.model_copy(update=values))

    def _save(self, project: Project) -> None:
        files.write_json(project.model_dump(), self.path(project.id, _RECORD))

    @contextmanager
    def draft(self, project: str) -> Iterator[Path]:
        """An empty part. It is removed after the block, unless the project names it by then."""
        folder = self.path(project, secrets.token_hex(8))
        with self.lock:
            self.get(project)
            folder.mkdir()
            self._drafts.add(folder)
        try:
            yield folder
        finally:
            with self.lock:
                self._drafts.remove(folder)
                self._sweep(project)

    def typed(self, project: str, pile: str) -> dict[str, str]:
        """The marks typed for a pile, by essay ID."""
        path = self.path(project, f"typed-{pile}.json")
        try:
            with self.lock:
                return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError):
            raise DataError("this file of typed marks is damaged; restore it or remove it", str(path)) from None

    def type_mark(self, project: str, pile: str, essay: str, mark: str | None) -> None:
        with self.lock:
            if pile not in (each.id for each in self.get(project).piles):
                raise GoneError("This pile has been deleted.")
            marks = {name: value for name, value in (self.typed(project, pile) | {essay: mark}).items() if value}
            files.write_json(marks, self.path(project, f"typed-{pile}.json"))

    def delete(self, project: str) -> None:
        """What a running job still writes goes when its draft ends."""
        folder = self.path(project)
        with self.lock:
            (folder / _RECORD).unlink(missing_ok=True)
            self._sweep(project)
            if folder.exists() and not any(draft.parent == folder for draft in self._drafts):
                raise BusyError(f"Some files in {folder} are in use. They will go when Equimark next starts.")

    def _sweep(self, project: str) -> None:
        folder = self.path(project)
        if not (folder / _RECORD).exists():
            shutil.rmtree(folder, ignore_errors=True)
            return
        with suppress(DataError):  # a damaged record no longer says what is wanted, so everything stays
            record = self.get(project)
            wanted = {_RECORD, *record.parts(), *(f"typed-{pile.id}.json" for pile in record.piles)}
            for child in folder.iterdir():
                if child.name in wanted or child in self._drafts:
                    continue
                if child.is_dir():
                    shutil.rmtree(child, ignore_errors=True)
                else:
                    child.unlink()
