"""The store, with what is held in memory about it: the jobs, and what has been read lately."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict
from typing import Any, TypeVar

from equimark import files
from equimark.core.errors import EquimarkError
from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.files import MissingColumnError
from equimark.files.layout.mark_columns import names_criterion
from equimark.files.rubrics import parse_rubric
from equimark.files.values.headers import meaning
from equimark.jobs.model import Model, load
from equimark.text.document import forget_documents
from equimark.training.header_rubric import unread_criteria
from equimark.web.app import mark_log, sources
from equimark.web.app.background import Job, Jobs
from equimark.web.app.inputs import reader_arguments, source_of
from equimark.web.app.preview import UploadKind, preview
from equimark.web.app.records import Pile, Project, Settings, Step, StoredResult, Upload
from equimark.web.app.staleness import Caveats, stamp
from equimark.web.app.store import GoneError, Store

_T = TypeVar("_T")
_REMEMBERED = 16
_NAMES = ("name", "given_name", "family_name", "writer")


class Workspace:
    def __init__(self, store: Store, served: Model | None) -> None:
        self.store, self.served = store, served
        self.jobs = Jobs(self._note)
        self.on_delete: list[Callable[[str], None]] = []
        """Whatever else holds a project's essays in memory hears of its end."""
        self._memory: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        self.jobs.close()
        self.store.close()

    def _note(self, project: str, step: Step | None) -> None:
        if step:
            self.store.update(project, unfinished=step)
            return
        with suppress(EquimarkError, OSError):  # it may have been deleted meanwhile
            self.store.update(project, unfinished=None)
        self.forget()

    def remembered(self, key: Hashable, make: Callable[[], _T]) -> _T:
        memory = self._memory  # if `forget` replaces it meanwhile, the value goes with the old one
        found = memory.get(key)
        value: _T = make() if found is None else found
        with self._lock:
            memory.pop(key, None)
            memory[key] = value
            if len(memory) > _REMEMBERED:
                del memory[next(iter(memory))]
        return value

    def forget(self) -> None:
        """Drop every essay that is held in memory."""
        self._memory = {}
        forget_documents()

    def delete(self, project: str) -> None:
        self.jobs.cancel(project)
        try:
            self.store.delete(project)
        finally:
            self.forget()
            for listener in self.on_delete:
                listener(project)

    def model(self, project: str, part: str) -> Model:
        return self.remembered((project, part), lambda: load(self.store.path(project, part, "model")))

    def marks(self, project: str, upload: Upload) -> Ratings:
        key = (project, "marks", upload.model_dump_json())
        folder, keep = self.store.path(project), upload.choices.keep
        rubric = parse_rubric(upload.choices.rubric, "Rubric") if upload.choices.rubric else None

        def read() -> Ratings:
            if rubric and upload.length is not None:
                return mark_log.as_ratings(mark_log.table_of(folder, upload), rubric, keep)
            return files.read_ratings(source_of(folder, upload), rubric=rubric, **reader_arguments(upload))

        return self.remembered(key, read)

    def essays(self, project: str, upload: Upload, *, scored: bool, traits: Sequence[str] = ()) -> Essays:
        key = (project, scored, tuple(traits), upload.model_dump_json())
        source = source_of(self.store.path(project), upload)

        def read() -> Essays:
            essays = files.read_essays(source, scored=scored, traits=traits, **reader_arguments(upload))
            criteria = _criteria_alone(essays) if scored and essays.scores.columns.empty else []
            return files.read_essays(source, traits=criteria, **reader_arguments(upload)) if criteria else essays

        return self.remembered(key, read)

    def _read(self, project: str, upload: Upload, kind: UploadKind) -> Essays | Ratings | EquimarkError:
        try:
            scored = kind == "marked essays"
            return self.marks(project, upload) if kind == "marks" else self.essays(project, upload, scored=scored)
        except EquimarkError as error:
            return error

    def preview(self, project: str, upload: Upload, kind: UploadKind) -> dict[str, Any]:
        return preview(self.store.path(project), upload, kind, self._read(project, upload, kind))

    def with_names(self, project: str, upload: Upload, kind: UploadKind) -> Upload:
        """The upload with its columns of names kept, unless the user has said what to keep."""
        if not upload.keeps_names:
            return upload
        upload = upload.corrected(keep=())
        if isinstance(read := self._read(project, upload, kind), EquimarkError):
            return upload
        spare = [*read.reading.unused, read.reading.columns.get("writer", "")]
        names = tuple(name for name in spare if name and meaning(name).kind in _NAMES)
        named = upload.corrected(keep=names)
        return upload if isinstance(self._read(project, named, kind), EquimarkError) else named

    def in_place_of(self, project: str, earlier: Upload, upload: Upload, kind: UploadKind) -> Upload:
        """A new upload with the corrections of the one that it replaces, less any kept column that it lacks."""
        upload = upload.model_copy(update={"choices": earlier.choices, "keeps_names": earlier.keeps_names})
        while upload.choices.keep and isinstance(lack := self._read(project, upload, kind), MissingColumnError):
            if lack.option != "keep" or lack.name not in upload.choices.keep:
                break
            upload = upload.corrected(keep=tuple(name for name in upload.choices.keep if name != lack.name))
        return self.with_names(project, upload, kind)

    def choose(self, project: str, form: str, settings: Settings) -> None:
        """Remember what a form is set to."""

        def change(now: Project) -> Project:
            if form not in ("raters", "train", *now.titles()):
                raise GoneError("There is no such pile. It may have been deleted.")
            return now.model_copy(update={"chosen": now.chosen | {form: settings}})

        self.store.change(project, change)

    def describe(self, key: str) -> dict[str, Any]:
        """What every page of a project needs. It reads no upload, so it can be asked for often."""
        with self.jobs.lock, self.store.lock:  # so that a job that is done has its results
            job, project = copy(self.jobs.of(key)), self.store.get(key)
            titles = project.titles()
            piles = [self._pile_view(project, pile, titles[pile.id]) for pile in project.piles]
            model = _result_view(project.model, sources.of_model(self.store, project))
        job = job or (Job(project.unfinished, "interrupted") if project.unfinished else None)
        return project.model_dump(include={"id", "name", "created", "simulated", "chosen"}) | {
            "marks": project.marks and project.marks.name,
            "essays": project.essays and project.essays.name,
            "revision": stamp([own and own.model_dump(exclude={"length"}) for own in (project.marks, project.essays)]),
            "round": bool(project.round and project.round.part),
            "raters": _result_view(project.raters, sources.of_raters(project)),
            "model": model,
            "piles": piles,
            "job": job and asdict(job) | {"active": job.active},
        }

    def _pile_view(self, project: Project, pile: Pile, title: str) -> dict[str, Any]:
        typed, caveats = self.store.typed(project.id, pile.id), sources.of_pile(self.store, project, pile)
        return {
            "id": pile.id,
            "name": title,
            "file": pile.upload.name,
            "added": pile.added,
            "scored": _result_view(pile.scored, caveats),
            "stale": bool(caveats.changed),
            "is_changed": sources.PILE in caveats.changed,
            "typed": len(typed),
            "revision": stamp(typed, pile.model_dump()),
        }


def _criteria_alone(essays: Essays) -> list[str]:
    """The criteria of a table that has no overall score, which is then their sum."""
    named = [header for header in essays.reading.unused if names_criterion(meaning(header))]
    return unread_criteria(essays) or (named if len(named) > 1 else [])


def _result_view(made: StoredResult | None, caveats: Caveats) -> dict[str, Any] | None:
    if made is None:
        return None
    about = {"id": made.part, "own": bool(made.inputs), "files": [each.name for each in made.inputs if each]}
    return about | caveats.view() | made.model_dump(include={"warnings", "mark_next"}) | dict(made.settings)
