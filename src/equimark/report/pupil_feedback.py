"""A pupil's feedback as a page, and as one line for a grade sheet. Only the rubric and markers speak of the essay."""

import pandas as pd

from equimark.files.comments import one_line
from equimark.report.page import Finding, Page, Section, Table
from equimark.scoring.feedback import Feedback
from equimark.scoring.gradebook import MACHINE, MODERATED

_OPENING = "Your mark: "


def feedback_page(feedback: Feedback, pupil: str) -> Page:
    """The page for one pupil, or one group."""
    sections = []
    if feedback.levels:
        rows = [(own.criterion, own.mark, own.reached, own.following) for own in feedback.levels]
        table = pd.DataFrame(rows, columns=["Criterion", "Your level", "What the rubric says of it", "The next level"])
        table = table.loc[:, (table != "").any()]
        table["Your level"] = table["Your level"].str.replace(" ", "\N{NO-BREAK SPACE}")
        caption = "These are the levels that the markers gave, before moderation." if feedback.as_marked else ""
        sections.append(Section("Your levels", (Table(table, caption, max_rows=len(table)),)))
    if feedback.comments:
        sections.append(Section(_heading(feedback), feedback.comments))
    finding = Finding(_mark(feedback), " ".join(_origin(feedback)))
    return Page("Feedback on your essay", pupil, (finding,), tuple(sections), footnote="")


def feedback_line(feedback: Feedback) -> str:
    """The same without markup or line breaks. It starts with a word, so no spreadsheet takes it for a formula."""
    sentences = [_mark(feedback), *_origin(feedback)]
    for own in feedback.levels:
        sentences.append(f"{own.criterion}: {own.mark}" + (f" - {own.reached}" if own.reached else ""))
        if own.following:
            sentences.append(f"Next level: {own.following}")
    if feedback.comments:
        sentences += [f"{_heading(feedback)}: {feedback.comments[0]}", *feedback.comments[1:]]
    lines = map(one_line, sentences)
    return " ".join(line if line.endswith((".", "!", "?", "。", "…")) else f"{line}." for line in lines)


def is_feedback_line(text: str) -> bool:
    """Whether a text is such a line, as when a filled sheet comes back with new marks."""
    return text.startswith(_OPENING)


def _mark(feedback: Feedback) -> str:
    return _OPENING + feedback.mark + (f" (grade: {feedback.grade})" if feedback.grade else "")


def _origin(feedback: Feedback) -> list[str]:
    sentences = []
    if feedback.source == MACHINE:
        sentences.append(f"A machine gave this mark{' and the levels' if feedback.levels else ''}, not a person.")
    elif feedback.source == MODERATED and feedback.as_marked:
        sentences.append(f"It is moderated: the markers gave {feedback.as_marked}, and markers differ in strictness.")
    if feedback.in_the_sheet:
        sentences.append(f"It is recorded as {feedback.in_the_sheet}.")
    return sentences


def _heading(feedback: Feedback) -> str:
    return "Marker's comment" if len(feedback.comments) == 1 else "Markers' comments"
