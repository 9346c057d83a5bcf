"""The app's long steps. Each makes a job's request, saves the result in a part, and names that in the project."""

from contextlib import ExitStack
from dataclasses import fields
from typing import Any

from equimark import files
from equimark.core.errors import UsageError
from equimark.core.grades import Grades
from equimark.core.progress import Progress
from equimark.files.output.gate import Gate
from equimark.jobs.adjust import Panel
from equimark.jobs.adjust import run as run_adjust
from equimark.jobs.demo import run as run_demo
from equimark.jobs.model import Model
from equimark.jobs.requests import AdjustRequest, DemoRequest, ScoreRequest, TrainRequest
from equimark.jobs.score import run as run_score
from equimark.jobs.train import run as run_train
from equimark.web.app.piles import ESSAYS, SCORES, find_pile
from equimark.web.app.preview import criteria
from equimark.web.app.records import Pile, Project, Result, Settings, Upload
from equimark.web.app.workspace import Workspace
from equimark.web.wording import for_people, in_the_app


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
    _keep_panel(space, project, panel, settings, progress)


def _keep_panel(space: Workspace, project: Project, panel: Panel, settings: Settings, progress: Progress) -> None:
    with space.store.draft(project.id) as part:
        progress("Writing the report", 0, None)
        panel.through(Gate(part / "raters", panel.KIND, force=False), in_the_app)
        progress("Writing the report", 1, 1)
        used = (project.marks, project.essays)[: 1 + settings.link]
        space.store.update(project.id, raters=Result(part=part.name, settings=settings, inputs=used))


def train(space: Workspace, project: Project, settings: Settings, progress: Progress) -> None:
    if project.essays is None:
        raise UsageError("Add the marked essays first.")
    progress("Reading the files", 0, None)
    ratings = space.marks(project.id, project.marks) if project.marks else None
    essays = space.essays(project.id, project.essays, scored=ratings is None)
    target = "joint" if settings.link and ratings else None
    traits = criteria(ratings) if settings.criteria and ratings else None
    # The encoder's cache is outside the store, so its vectors of the essays would outlive a deleted project.
    config = {"cache_gb": 0} if settings.scorer == "encoder" else None
    rubric = ratings.rubric if traits and ratings else None
    request = TrainRequest(
        essays,
        ratings,
        scorer=settings.scorer,
        target=target,
        traits=traits,
        rubric=rubric,
        config=config,
        progress=progress,
    )
    _keep_training(space, project, run_train(request), settings, progress)


def _keep_training(space: Workspace, project: Project, model: Model, settings: Settings, progress: Progress) -> None:
    progress("Writing the report", 0, None)
    model.report()
    progress("Writing the report", 1, 1)
    advised = model.to_mark.sort_values("rank", kind="stable")["id"].tolist()
    keep_model(space, project.id, model, settings=settings, inputs=(project.marks, project.essays), mark_next=advised)


def keep_model(space: Workspace, project: str, model: Model, **made: Any) -> None:
    """`made` holds the `Result`'s fields, for a model that was trained here."""
    with space.store.draft(project) as part:
        model.through(Gate(part / "model", model.KIND, force=False), in_the_app)
        space.store.update(project, model=Result(part=part.name, **made))


def score(space: Workspace, project: Project, key: str, settings: Settings, progress: Progress) -> None:
    """The essays are kept as they were read, beside their scores, for review."""
    if project.model is None:
        raise UsageError("Train a scorer first.")
    progress("Reading the files", 0, None)
    pile, model = find_pile(project, key), space.model(project.id, project.model.part)
    essays = space.essays(project.id, pile.upload, scored=False)
    is_rescaled = pile.model is not None and space.model(project.id, pile.model).scales != model.scales

    def check_typed_marks() -> None:
        if is_rescaled and space.store.typed(project.id, key):
            cause = "The marks typed for this pile are on another scale than the new scorer's."
            raise UsageError(f"{cause} Add the pile anew.")

    check_typed_marks()
    scores = run_score(ScoreRequest(model, essays, grades=settings.grades or None, duplicates=True, progress=progress))
    with space.store.draft(project.id) as part:
        scores.save(part / SCORES)
        files.write_table(essays.table, part / ESSAYS)
        check_typed_marks()  # again, since marks can be typed while a job runs
        scored = Result(part=part.name, settings=settings, warnings=tuple(map(for_people, scores.warnings)))
        done = {"scored": scored, "model": project.model.part}
        space.store.change(project.id, lambda now: now.with_pile(find_pile(now, key).model_copy(update=done)))


def demo(space: Workspace, project: Project, progress: Progress) -> None:
    store, uploads, made = space.store, [], run_demo(DemoRequest(output=None, progress=progress))
    with ExitStack() as drafts:
        for name in ("marks", "essays", "new_essays"):
            part = drafts.enter_context(store.draft(project.id))
            uploads.append(Upload(part=part.name, name=f"{name.replace('_', ' ')} (simulated).csv"))
            (part / uploads[-1].name).write_bytes(made.templates[f"{name}.csv"])
        project = store.update(project.id, marks=uploads[0], essays=uploads[1], piles=(Pile(upload=uploads[2]),))
    _keep_panel(space, project, made.panel, Settings(), progress)
    _keep_training(space, project, made.model, Settings(), progress)
    score(space, store.get(project.id), uploads[2].part, Settings(), progress)
