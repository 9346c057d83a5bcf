"""The app's long steps. Each makes a job's request, saves the result in a part, and names that in the project."""

from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from equimark import files
from equimark.core.errors import UsageError
from equimark.core.grades import Grades
from equimark.core.progress import Progress
from equimark.files.output.gate import Gate
from equimark.jobs.adjust import run as run_adjust
from equimark.jobs.demo import run as run_demo
from equimark.jobs.model import Model
from equimark.jobs.panel import Panel
from equimark.jobs.requests import AdjustRequest, DemoRequest, ScoreRequest, TrainRequest
from equimark.jobs.score import run as run_score
from equimark.jobs.train import run as run_train
from equimark.raters import describe_design
from equimark.runtime.apart import run_apart
from equimark.web.app.marked import marked
from equimark.web.app.piles import ESSAYS, SCORES, find_pile, markables
from equimark.web.app.records import Pile, Project, Settings, StoredResult, Upload
from equimark.web.app.sources import observers_of
from equimark.web.app.typed_marks import to_confirm
from equimark.web.app.workspace import Workspace
from equimark.web.wording import for_people, in_the_app

_APART_FROM = 500
"""Training on so many essays would stall the markers' saves, and is worth starting a process for."""


def boundaries(settings: Settings) -> Grades | None:
    return Grades.parse(settings.grades) if settings.grades else None


def raters(space: Workspace, project: Project, settings: Settings, progress: Progress) -> None:
    if project.marks is None:
        raise UsageError("Add a marks sheet first.")
    progress("Reading the files", 0, None)
    ratings = space.marks(project.id, project.marks)
    essays = space.essays(project.id, project.essays, scored=False) if settings.link and project.essays else None
    chosen = settings.model_dump(include={own.name for own in fields(AdjustRequest)} - {"grades"})
    request = AdjustRequest(ratings, grades=settings.grades or None, essays=essays, progress=progress, **chosen)
    panel = run_adjust(request)
    # The report on raters who share no essay asks for the essays, so their coming puts it out of date.
    lacks_essays = not project.essays and any(describe_design(own).n_panels > 1 for own in ratings.by_prompt().values())
    used = (project.marks, project.essays) if essays is not None or lacks_essays else (project.marks,)
    _keep_panel(space, project.id, panel, progress, settings=settings, inputs=used)


def _keep_panel(space: Workspace, project: str, panel: Panel, progress: Progress, **made: Any) -> None:
    with space.store.draft(project) as part:
        progress("Writing the report", 0, None)
        panel.through(Gate(part / "raters", panel.KIND, force=False), in_the_app)
        progress("Writing the report", 1, 1)
        space.store.update(project, raters=StoredResult(part=part.name, **made))


def train(space: Workspace, project: Project, settings: Settings, progress: Progress) -> None:
    progress("Reading the files", 0, None)
    data = marked(space, project, by_criterion=settings.criteria)
    settings = settings.model_copy(update={"observer": observers_of(project)})
    raters = set(data.ratings.table["rater"].unique()) if data.ratings else set()
    # The encoder's cache is outside the store, so its vectors of the essays would outlive a deleted project.
    config = {"cache_gb": 0} if settings.scorer == "encoder" else None
    request = TrainRequest(
        data.essays,
        data.ratings,
        scorer=settings.scorer,
        target="joint" if settings.link and data.ratings else None,
        traits=data.traits,
        rubric=data.rubric,
        config=config,
        base=_base(space, settings.base) if settings.base else None,
        observer=[name for name in settings.observer if name in raters],
    )
    with space.store.draft(project.id) as part:
        work = partial(_train_into, part, request)
        advised = run_apart(work, progress) if len(data.essays) >= _APART_FROM else work(progress)
        made = StoredResult(
            part=part.name, settings=settings, inputs=(project.marks, project.essays), mark_next=advised
        )
        space.store.update(project.id, model=made)


def _train_into(part: Path, request: TrainRequest, progress: Progress) -> tuple[str, ...]:
    """Save the model in the part, and give the essays to mark next."""
    model = run_train(replace(request, progress=progress))
    progress("Writing the report", 0, None)
    model.report()
    progress("Writing the report", 1, 1)
    _save_model(model, part)
    return _advised(model)


def _advised(model: Model) -> tuple[str, ...]:
    return tuple(model.to_mark.sort_values("rank", kind="stable")["id"])


def _save_model(model: Model, part: Path) -> None:
    model.through(Gate(part / "model", model.KIND, force=False), in_the_app)


def _base(space: Workspace, project: str) -> Model:
    if project not in space.store.ids() or (made := space.store.get(project).model) is None:
        raise UsageError("The project to start from has been deleted. Choose another under “Start from”.")
    return space.model(project, made.part)


def keep_model(space: Workspace, project: str, model: Model, **made: Any) -> None:
    """`made` holds the `StoredResult`'s fields, for a model that was trained here."""
    with space.store.draft(project) as part:
        _save_model(model, part)
        space.store.update(project, model=StoredResult(part=part.name, **made))


def score(space: Workspace, project: Project, key: str, settings: Settings, progress: Progress) -> None:
    """The essays are kept as they were read, beside their scores, for review."""
    if project.model is None:
        raise UsageError("Train a scorer first.")
    progress("Reading the files", 0, None)
    pile, model = find_pile(project, key), space.model(project.id, project.model.part)
    essays = space.essays(project.id, pile.upload, scored=False)
    earlier = {}
    if pile.scored and pile.model:
        earlier = markables(space.store.path(project.id, pile.scored.part), space.model(project.id, pile.model))
    scores = run_score(ScoreRequest(model, essays, grades=settings.grades or None, duplicates=True, progress=progress))
    with space.store.draft(project.id) as part:
        scores.save(part / SCORES)
        files.write_table(essays.table, part / ESSAYS)
        warnings, present = tuple(map(for_people, scores.warnings)), markables(part, model)
        scored = StoredResult(part=part.name, settings=settings, inputs=(pile.upload,), warnings=warnings)
        done = {"scored": scored, "model": project.model.part}

        def with_scores(now: Project) -> Project:
            """The typed marks are read only now, since they can be typed while a job runs."""
            held = find_pile(now, key)
            doubts = to_confirm(space.store.typed(now.id, key), earlier, present) | held.to_confirm
            return now.with_pile(held.model_copy(update=done | {"to_confirm": doubts}))

        space.store.change(project.id, with_scores)


def demo(space: Workspace, project: Project, progress: Progress) -> None:
    store, uploads, made = space.store, [], run_demo(DemoRequest(output=None, progress=progress))
    with ExitStack() as drafts:
        for name in ("marks", "essays", "new_essays"):
            part = drafts.enter_context(store.draft(project.id))
            uploads.append(Upload(part=part.name, name=f"{name.replace('_', ' ')} (simulated).csv"))
            (part / uploads[-1].name).write_bytes(made.templates[f"{name}.csv"])
        project = store.update(project.id, marks=uploads[0], essays=uploads[1], piles=(Pile(upload=uploads[2]),))
    _keep_panel(space, project.id, made.panel, progress, inputs=(project.marks,))
    keep_model(space, project.id, made.model, inputs=(project.marks, project.essays), mark_next=_advised(made.model))
    score(space, store.get(project.id), uploads[2].part, Settings(), progress)
