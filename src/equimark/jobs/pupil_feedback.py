"""Gathering each pupil's feedback for `gradebook`, and writing its pages."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from equimark import files
from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Message, Use
from equimark.core.pupils import Pupil
from equimark.core.wording import count, listing
from equimark.files.comments import Remarks
from equimark.files.platforms.pairing import pair, rows_of
from equimark.files.table import shown
from equimark.files.windows_names import within_limit
from equimark.jobs.moderated_marks import Moderated, marks_given
from equimark.jobs.reader import options_for
from equimark.jobs.requests import GradebookRequest
from equimark.report.file_names import with_file_names
from equimark.report.page import Page
from equimark.report.pupil_feedback import feedback_page, is_feedback_line
from equimark.scoring.feedback import Evidence, Feedback, feedback_on, without_names
from equimark.scoring.fill import Matches
from equimark.scoring.final_marks import FinalMark
from equimark.scoring.gradebook import HUMAN, MODERATED, Basis


@dataclass(frozen=True, eq=False)
class Book:
    """A gradebook, and all that is known of it."""

    table: pd.DataFrame
    basis: Basis
    how: Moderated
    marks: Mapping[str, FinalMark]


@dataclass(frozen=True)
class Told:
    """The feedback by essay, and what the teacher should know of it."""

    feedback: Mapping[str, Feedback]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class PupilPage:
    """One reader's page."""

    essay: str
    pupil: str
    page: Page


def feedback_for(
    request: GradebookRequest, comment: str | None, book: Book, matches: Matches | None, converted: Mapping[str, str]
) -> Told:
    """Feedback on each essay that has a final score. `comment` names the columns of comments, if the user did."""
    evidence, notes, warnings = _evidence(request, comment, book)
    rows = _rows_by_essay(matches)
    readers = {essay: [own.writer, *rows.get(essay, ())] for essay, own in book.marks.items()}
    everyone = [*(own.writer for own in book.marks.values()), *(matches.roll.pupils.values() if matches else ())]
    comments = {essay: [text for text in own if not is_feedback_line(text)] for essay, own in evidence.comments.items()}
    if earlier := [shown(essay) for essay, own in comments.items() if own != evidence.comments[essay]]:
        warnings.append(f"Earlier feedback stands in place of a comment, and is not repeated, for {listing(earlier)}.")
    comments, cut = without_names(comments, readers, everyone)
    evidence = replace(evidence, comments=comments, converted=converted)
    feedback = {
        essay: feedback_on(own, book.table, book.basis, evidence)
        for essay, own in book.marks.items()
        if own.is_final and not (matches and essay in matches.passed_over)
    }
    return Told(feedback, tuple(notes), (*warnings, *cut, *_gaps(request, book, evidence, feedback)))


def _evidence(request: GradebookRequest, comment: str | None, book: Book) -> tuple[Evidence, list[str], list[str]]:
    """With a note on where the comments are from, and warnings."""
    evidence, warnings = Evidence(book.how.rubric), list[str]()
    comments: dict[str, list[str]] = defaultdict(list)
    sources: list[tuple[Remarks, str | None]] = []
    if request.ratings is not None:
        if not book.basis.scored.is_moderated:
            raise UsageError(Hint("ratings"), " is for moderated marks; give other marks after the scores")
        given = marks_given(request.ratings, options_for("ratings", request), comment, book.basis.scored, book.how)
        evidence, warnings = Evidence(given.rubric, criteria=given.criteria), list(given.warnings)
        sources.append((given.remarks, comment))
        for essay, texts in given.remarks.comments(comment).items():
            if essay in book.marks and book.marks[essay].source == MODERATED:
                comments[essay] += texts
    if (remarks := book.basis.returned.remarks) and (request.marks is not None or request.ratings is None):
        sources.append((remarks, wish := comment if request.ratings is None else None))
        found, writers = remarks.comments(wish), [own.writer for own in book.marks.values()]
        essay_of = pair(rows_of(remarks.ids.values, book.basis.returned.reading.pupils), writers).essay_of
        for name in filter(essay_of.__contains__, found):
            comments[essay_of[name]] += [text for text in found[name] if text not in comments[essay_of[name]]]
        if lost := [shown(name) for name in found if name not in essay_of]:
            warnings.append(f"No single essay fits the comments for {listing(lost)}, so they are not used.")
    notes = [
        f"The comments are from {listing(shown(name) for name, _ in columns)} in {own.source}."
        for own, wish in sources
        if (columns := own.chosen(wish))
    ]
    return replace(evidence, comments=comments), notes, warnings


def _gaps(request: GradebookRequest, book: Book, evidence: Evidence, feedback: Mapping[str, Feedback]) -> Iterator[str]:
    """What the feedback lacks, and how to supply it."""
    bare = [shown(essay) for essay, own in feedback.items() if not own.levels]
    is_moderated, ratings = book.basis.scored.is_moderated, Use("ratings", form="FILE")
    if is_moderated and request.marks is not None and all(own.source == HUMAN for own in book.marks.values()):
        yield Message(
            "The marks replace every moderated one. If they are those that were moderated, ", ratings, " instead."
        )
    if evidence.rubric is None:
        yield Message("The feedback has no descriptors. For those, ", Use("rubric", form="FILE"), ".")
    if is_moderated and request.ratings is None and bare:
        yield Message("Moderated marks are totals. For the criteria and the comments, ", ratings, " with the marks.")
    elif evidence.rubric and bare:
        yield f"Only a total is known for {count(len(bare), 'essay')}, so the feedback has no levels: {listing(bare)}."


def _rows_by_essay(matches: Matches | None, without: Collection[int] = ()) -> dict[str, list[Pupil]]:
    rows: dict[str, list[Pupil]] = defaultdict(list)
    if matches:
        for row, essay in matches.essay_of.items():
            rows[essay] += [] if row in without else [matches.roll.pupils[row]]
    return rows


def pages_of(
    feedback: Mapping[str, Feedback], book: Book, matches: Matches | None = None, standing: Collection[int] = ()
) -> tuple[PupilPage, ...]:
    """A page for each essay, or each member of its group. Where another grade is `standing` in the sheet, none."""
    rows, pages = _rows_by_essay(matches, standing), []
    for essay, own in feedback.items():
        for reader in rows.get(essay, [book.marks[essay].writer]):
            pupil = reader.id if reader.name in reader.id else f"{reader.name} ({reader.id})"
            pages.append(PupilPage(essay, pupil, feedback_page(own, pupil)))
    return tuple(pages)


def write_pages(pages: Sequence[PupilPage], folder: Path) -> None:
    """The pages, and `pages.csv`, which tells the teacher whose each is."""
    named, rows = with_file_names(((own.pupil, None, own.page) for own in pages), "pupil"), []
    for own, (name, page) in zip(pages, named, strict=True):
        path = within_limit(folder / name)
        path.write_text(page.html(), encoding="utf-8", errors="replace")
        rows.append((own.essay, own.pupil, path.name))
    files.write_table(pd.DataFrame(rows, columns=["id", "pupil", "file"]), folder / "pages.csv")
