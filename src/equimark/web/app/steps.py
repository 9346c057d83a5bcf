"""The jobs. Each calls the library, fills a part, and then names it in the project."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from equimark import files
from equimark.core.errors import UsageError
from equimark.core.grades import Grades
from equimark.core.progress import Progress
from equimark.evaluation.demo import demo as simulate
from equimark.jobs.preview import criteria
from equimark.model.folder import write_model
from equimark.model.trained import scores_and_warnings
from equimark.moderation.adjust import adjust
from equimark.moderation.adjustment import Panel
from equimark.report.raters import panel_page
from equimark.report.raters.folder import write_adjustment
from equimark.report.training import training_page
from equimark.scoring.rows import Extras
from equimark.training.settings import TrainSettings
from equimark.training.train import Training
from equimark.training.train import train as run_training
from equimark.web.app.piles import ESSAYS, SCORES, find_pile
from equimark.web.app.records import Pile, Project, Result, Settings, Upload
from equimark.web.app.workspace import Workspace
from equimark.web.wording import for_people, page_for_people


def boundaries(settings: Settings) -> Grades | None:
    return Grades.parse(settings.grades) if settings.grades else None


def raters(space: Workspace, project: Project, settings: Settings, progress: Progress) -> None:
    if project.marks is None:
        raise UsageError("Add a marks sheet first.")
    progress("Reading the files", 0, None)
    ratings = space.marks(project.id, project.marks)
    essays = space.essays(project.id, project.essays, scored=False) if settings.link and project.essays else None
    panel = adjust(ratings, grades=boundaries(settings), essays=essays, progress=progress)
    _keep_panel(space, project, panel, settings, progress)


def _keep_panel(space: Workspace, project: Project, panel: Panel, settings: Settings, progress: Progress) -> None:
    with space.store.draft(project.id) as part:
        progress("Writing the report", 0, None)
        with files.output_folder(part / "raters", force=False) as folder:
            write_adjustment(panel, page_for_people(panel_page(panel)), folder)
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
    cache_gb = 0 if settings.scorer == "encoder" else None
    wishes = TrainSettings.make(scorer=settings.scorer, target=target, traits=traits, cache_gb=cache_gb)
    _keep_training(space, project, run_training(essays, ratings, wishes, progress=progress), settings, progress)


def _keep_training(space: Workspace, project: Project, made: Training, settings: Settings, progress: Progress) -> None:
    def write(folder: Path) -> None:
        progress("Writing the report", 0, None)
        write_model(made.model, folder)
        files.write_text(page_for_people(training_page(made)).html(), folder / "report.html")
        progress("Writing the report", 1, 1)

    advised = made.mark_next.sort_values("rank", kind="stable")["id"].tolist() if len(made.mark_next) else []
    keep_model(space, project.id, write, settings=settings, inputs=(project.marks, project.essays), mark_next=advised)


def keep_model(space: Workspace, project: str, write: Callable[[Path], object], **made: Any) -> None:
    """`made` holds the `Result`'s fields, for a model that was trained here."""
    with space.store.draft(project) as part:
        with files.output_folder(part / "model", force=False) as folder:
            write(folder)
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
    scores, warnings = scores_and_warnings(model, essays, Extras(boundaries(settings), duplicates=True), progress)
    with space.store.draft(project.id) as part:
        files.write_table(scores, part / SCORES)
        files.write_table(essays.table, part / ESSAYS)
        check_typed_marks()  # again, since marks can be typed while a job runs
        scored = Result(part=part.name, settings=settings, warnings=tuple(map(for_people, warnings)))
        done = {"scored": scored, "model": project.model.part}
        space.store.change(project.id, lambda now: now.with_pile(find_pile(now, key).model_copy(update=done)))


def demo(space: Workspace, project: Project, progress: Progress) -> None:
    store, uploads = space.store, []
    with ExitStack() as drafts:
        scratch = drafts.enter_context(store.draft(project.id))
        made = simulate(scratch, 0, progress)
        for name in ("marks", "essays", "new_essays"):
            part = drafts.enter_context(store.draft(project.id))
            uploads.append(Upload(part=part.name, name=f"{name.replace('_', ' ')} (simulated).csv"))
            (scratch / f"{name}.csv").rename(part / uploads[-1].name)
        project = store.update(project.id, marks=uploads[0], essays=uploads[1], piles=(Pile(upload=uploads[2]),))
    _keep_panel(space, project, made.panel, Settings(), progress)
    _keep_training(space, project, made.training, Settings(), progress)
    score(space, store.get(project.id), uploads[2].part, Settings(), progress)
