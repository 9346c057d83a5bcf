"""What goes back to the pupils: their feedback and the platform's sheet, both made by `gradebook`."""

from equimark.core.messages import Hint, Use, worded
from equimark.jobs import gradebook
from equimark.jobs.requests import GradebookRequest
from equimark.web.app import downloads, mark_log
from equimark.web.app.inputs import source_of
from equimark.web.app.records import Record, Words
from equimark.web.app.store import BusyError, GoneError
from equimark.web.app.workspace import Workspace
from equimark.web.wording import in_the_app

_TICKS = {"convert": "“Convert the marks to the sheet’s maximum”", "overwrite": "“Replace what the sheet has already”"}
_COLUMNS = {"grade": "“Column for the grades”", "fill.id": "“Column that names the pupils”"}


class Filling(Record):
    """How the sheet is to be filled."""

    feedback: bool = True
    convert: bool = False
    overwrite: bool = False
    grade: Words = ""
    pupil: Words = ""


def on_the_form(message: str) -> str:
    """A message of `gradebook`, with its hints as the fields of the sheet's form."""

    def control(hint: Hint) -> str | None:
        if label := _TICKS.get(hint.option):
            return f"tick {label}" if isinstance(hint, Use) else label
        if label := _COLUMNS.get(hint.key):
            return f"fill in {label}" if isinstance(hint, Use) else label
        return in_the_app(hint)

    return worded(message, control)


def final_scores(space: Workspace, key: str, filling: Filling | None) -> gradebook.FinalScores:
    """The moderated marks with their feedback, or in the sheet. Marks that are out of date never go to pupils."""
    project, folder = space.store.get(key), space.store.path(key)
    scores = downloads.result_folder(space.store, key, "raters") / "scores.csv"
    if space.describe(key)["raters"]["stale"]:
        raise BusyError("The marks have changed since they were moderated. Moderate them again first.")
    if project.round is None or project.marks is None:
        raise GoneError("This project has no round.")
    sheet, columns = project.round.sheet, dict[str, str]()
    if filling:
        if sheet is None:
            raise GoneError("Add the platform's grade sheet first.")
        columns = {role: name for role, name in (("grade", filling.grade), ("fill.id", filling.pupil)) if name}
    wishes, with_comments = filling or Filling(), project.marks.corrected(keep=(mark_log.COMMENT,))
    request = GradebookRequest(
        scores,
        fill=source_of(folder, sheet) if filling and sheet else None,
        convert=wishes.convert,
        overwrite=wishes.overwrite,
        feedback=wishes.feedback,
        ratings=space.marks(key, with_comments) if wishes.feedback else None,
        columns=columns,
    )
    return gradebook.run(request)


def feedback_pages(space: Workspace, project: str) -> bytes:
    """A zip with a page for each pupil."""
    result = final_scores(space, project, None)
    with space.store.draft(project) as folder:
        result.save(folder / "pupils.csv")
        return downloads.zipped(folder / "pupils-feedback")


def filled_sheet(space: Workspace, project: str, filling: Filling) -> bytes:
    result = final_scores(space, project, filling)
    with space.store.draft(project) as folder:
        result.save(folder / "sheet.csv")
        return (folder / "sheet.csv").read_bytes()
