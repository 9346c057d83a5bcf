"""The store, with what is held in memory about it: the jobs, and what has been read lately."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from copy import copy
from dataclasses import asdict
from typing import Any, TypeVar

from equimark import files
from equimark.core.errors import EquimarkError
from equimark.core.essays import OVERALL, Essays
from equimark.core.ratings import Ratings
from equimark.core.wording import count
from equimark.files.rubrics import parse_rubric
from equimark.jobs.model import Model, load
from equimark.text.document import forget_documents
from equimark.training.data import training_data
from equimark.training.header_rubric import unread_criteria
from equimark.web.app.background import Job, Jobs
from equimark.web.app.inputs import reader_arguments, source_of
from equimark.web.app.preview import UploadKind, preview, problem_of
from equimark.web.app.records import Project, Result, Step, Upload
from equimark.web.app.store import Store
from equimark.web.wording import for_people

_T = TypeVar("_T")
_REMEMBERED = 10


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
        source = source_of(self.store.path(project), upload)
        rubric = parse_rubric(upload.choices.rubric, "Rubric") if upload.choices.rubric else None
        return self.remembered(key, lambda: files.read_ratings(source, rubric=rubric, **reader_arguments(upload)))

    def essays(self, project: str, upload: Upload, *, scored: bool) -> Essays:
        key = (project, scored, upload.model_dump_json())
        source = source_of(self.store.path(project), upload)

        def read() -> Essays:
            essays = files.read_essays(source, scored=scored, **reader_arguments(upload))
            criteria = unread_criteria(essays) if scored and essays.scores.columns.empty else []
            return files.read_essays(source, traits=criteria, **reader_arguments(upload)) if criteria else essays

        return self.remembered(key, read)

    def preview(self, project: str, upload: Upload, kind: UploadKind) -> dict[str, Any]:
        read: Essays | Ratings | EquimarkError
        try:
            scored = kind == "marked essays"
            read = self.marks(project, upload) if kind == "marks" else self.essays(project, upload, scored=scored)
        except EquimarkError as error:
            read = error
        return preview(self.store.path(project), upload, kind, read)

    def files(self, project: Project) -> dict[str, Any]:
        """The previews of the marks and the essays, and what they give together."""
        key = (project.id, project.model_dump_json(include={"marks", "essays"}))
        return self.remembered(key, lambda: self._files(project))

    def _files(self, project: Project) -> dict[str, Any]:
        marks = project.marks and self.preview(project.id, project.marks, "marks")
        kind: UploadKind = "essays" if project.marks else "marked essays"
        essays = project.essays and self.preview(project.id, project.essays, kind)
        view: dict[str, Any] = {"marks": marks, "essays": essays, "together": None}
        if project.essays and not any(each and "problem" in each for each in (marks, essays)):
            ratings = self.marks(project.id, project.marks) if project.marks else None
            try:
                marked = self.essays(project.id, project.essays, scored=not project.marks)
                data = training_data(
                    marked, ratings, traits=marked.scores.columns.drop(OVERALL, errors="ignore").tolist()
                )
                headline = f"{count(len(data.essays), 'essay')} with both text and marks"
                view["together"] = {"headline": headline, "warnings": [*map(for_people, data.left_out + data.warnings)]}
            except EquimarkError as error:
                view["together"] = {"problem": problem_of(error)}
        return view

    def describe(self, key: str) -> dict[str, Any]:
        """What every page of a project needs. It reads no upload, so it can be asked for often."""
        with self.jobs.lock:  # so that a job that is done has its results
            job, project = copy(self.jobs.of(key)), self.store.get(key)
        job = job or (Job(project.unfinished, "interrupted") if project.unfinished else None)

        def result(made: Result | None) -> dict[str, Any] | None:
            if made is None:
                return None
            now = (project.marks, project.essays)[: len(made.inputs)]
            told = made.model_dump(include={"warnings", "mark_next"})
            return {"own": bool(now), "stale": now != made.inputs, **told, **dict(made.settings)}

        piles = [
            {
                "id": pile.upload.part,
                "name": pile.upload.name,
                "scored": result(pile.scored),
                "stale": bool(pile.scored and project.model and pile.model != project.model.part),
                "typed": len(self.store.typed(project.id, pile.upload.part)),
            }
            for pile in project.piles
        ]
        return project.model_dump(include={"id", "name", "created", "simulated"}) | {
            "marks": project.marks and project.marks.name,
            "essays": project.essays and project.essays.name,
            "raters": result(project.raters),
            "model": result(project.model),
            "piles": piles,
            "round": bool(project.round and project.round.part),
            "job": job and asdict(job) | {"active": job.active},
        }
