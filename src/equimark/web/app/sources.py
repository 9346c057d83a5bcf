"""What each of a project's results was made from, for the rule in `staleness`."""

import functools
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from equimark.core.errors import UsageError
from equimark.core.grades import Grades
from equimark.model.card import card_of, unreliable
from equimark.model.folder import MANIFEST
from equimark.web.app.records import Pile, Project, StoredResult, Upload
from equimark.web.app.staleness import Caveats, changed, stamp
from equimark.web.app.store import Store

MARKS, ESSAYS, KEPT = "the marks sheet", "the marked essays", "the columns to keep"
SCORER, PILE, OBSERVERS = "the scorer", "the pile", "the observers"


def as_read(upload: Upload | None) -> str:
    """The stamp of a file's content and corrections. Kept columns are only carried along, and change no figure."""
    return stamp(upload and [upload.digest or upload.part, upload.length, upload.choices.model_dump(exclude={"keep"})])


def _of_files(uploads: Sequence[Upload | None]) -> dict[str, str]:
    """For the marks, or the marks and the essays."""
    return dict(zip((MARKS, ESSAYS), map(as_read, uploads), strict=False))


def of_raters(project: Project) -> Caveats:
    """The kept columns count here, since the moderated marks and the statements show them."""
    if project.raters is None:
        return Caveats()
    then = project.raters.inputs
    made_from, now = _of_files(then), _of_files((project.marks, project.essays))
    if then and then[0] and project.marks:
        made_from[KEPT], now[KEPT] = stamp(then[0].choices.keep), stamp(project.marks.choices.keep)
    return Caveats(changed(made_from, now))


def observers_of(project: Project) -> tuple[str, ...]:
    """The raters who had no vote when the marks were last moderated. No scorer learns from them either."""
    return tuple(sorted(project.raters.settings.observer)) if project.raters and project.marks else ()


def _of_training(project: Project, model: StoredResult) -> tuple[dict[str, str], dict[str, str]]:
    """What a scorer was trained from, and the same things now. One from elsewhere has no sources here."""
    made_from = _of_files(model.inputs) | ({OBSERVERS: stamp(model.settings.observer)} if model.inputs else {})
    return made_from, _of_files((project.marks, project.essays)) | {OBSERVERS: stamp(observers_of(project))}


def of_model(store: Store, project: Project) -> Caveats:
    if project.model is None:
        return Caveats()
    differing = changed(*_of_training(project, project.model))
    return Caveats(differing, _cautions(store.path(project.id, project.model.part)))


def of_pile(store: Store, project: Project, pile: Pile) -> Caveats:
    if pile.scored is None or pile.model is None:
        return Caveats()
    made_from = {SCORER: pile.model, PILE: as_read(pile.as_scored)}
    now = {PILE: as_read(pile.upload)}
    if project.model:
        trained_from, inputs_now = _of_training(project, project.model)
        now |= inputs_now | {SCORER: project.model.part}
        made_from |= trained_from if project.model.part == pile.model else {}
    cautions = _cautions(store.path(project.id, pile.model))
    if pile.scored.settings.grades and grades_of(pile) is None:
        cautions += ("The grade boundaries of these scores are ambiguous. Correct them, and score again.",)
    return Caveats(changed(made_from, now), cautions)


def grades_of(pile: Pile) -> Grades | None:
    """The boundaries that a pile was scored with. An earlier version took some spellings that are now refused."""
    with suppress(UsageError):
        return Grades.parse(pile.scored.settings.grades) if pile.scored and pile.scored.settings.grades else None
    return None


@functools.lru_cache(maxsize=256)
def _cautions(part: Path) -> tuple[str, ...]:
    """From the manifest alone, since a list of projects can't wait for their models to load. A part never changes."""
    try:
        manifest = json.loads((part / "model" / MANIFEST).read_bytes())
        return tuple(unreliable(card_of(manifest["scorer"], manifest["about"])))
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return ("The scorer's files are damaged.",)
