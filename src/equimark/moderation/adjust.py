"""Measure the raters and adjust the scores, one prompt at a time."""

from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.kept import kept_name
from equimark.core.messages import Detail, Hint, Message, Use
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.wording import listing
from equimark.moderation.adjustment import Adjustment
from equimark.moderation.matching import match_to_ratings
from equimark.moderation.saved_fit import load_fit
from equimark.moderation.text_link import link_by_text, text_mode
from equimark.raters import RaterSettings, fit_raters
from equimark.raters.analysis import Analysis, analyse_fit
from equimark.raters.layout import Anchor

COMPARED_RATINGS, COMPARED_LEVELS = 10_000, 12
"""The models are compared unasked up to these sizes, where it takes a few seconds."""

_DEFAULTS = RaterSettings()


def adjust(
    ratings: Ratings,
    settings: RaterSettings = _DEFAULTS,
    *,
    grades: Grades | None = None,
    anchor: Adjustment | str | PathLike[str] | None = None,
    compare: bool | None = None,
    essays: Essays | None = None,
    text: str | None = None,
    progress: Progress = silent,
) -> Adjustment:
    """The measured raters, and for each essay the score that the whole panel would be expected to give it.

    `anchor` is an earlier result, or its folder: its raters stay fixed, and the scores are on its scale. `compare`
    tests the three models and the plain mean on held-out ratings; by default only small tables are tested.
    With `essays`, their text informs the raters (`text` is "link", the default) or each score too ("score").
    """
    if not len(ratings):
        raise DataError("there are no ratings", ratings.reading.source)
    if essays is None and text is not None:
        raise UsageError(Hint("text"), " needs the essays: ", Use("essays"))
    if essays is not None and anchor is not None:
        raise UsageError(Use("anchor"), " or ", Hint("essays"), ", not both: each sets the scale in its own way")
    mode = None if essays is None else text_mode(text or "link", settings)
    anchors = None if anchor is None else anchor.anchors() if isinstance(anchor, Adjustment) else load_fit(anchor)
    texts, ratings, matching = ({}, ratings, []) if essays is None else match_to_ratings(essays, ratings)
    parts = ratings.by_prompt()
    analyses, links = {}, {}
    for prompt, part in parts.items():
        try:
            fixed = None if anchors is None else _anchor_for(prompt, anchors)
            cheap = fixed is None and len(ratings) <= COMPARED_RATINGS and part.scale.n_levels <= COMPARED_LEVELS
            fit = fit_raters(part, settings, anchor=fixed, progress=progress)
            if mode:
                links[prompt] = link_by_text(fit, part, texts[prompt], progress)
                fit = links[prompt].fit(mode)
            analysis = analyse_fit(
                fit, part, compare=cheap and not mode if compare is None else compare, progress=progress
            )
            if mode:
                analysis = replace(analysis, scores=analysis.scores.join(links[prompt].columns(mode)))
        except DataError as error:
            cause = error.cause if prompt is None else f"prompt {prompt}: " + error.cause
            raise DataError(cause, ratings.reading.source, error.row) from None
        if not analyses:
            analysis = replace(analysis, warnings=(*matching, *analysis.warnings))
        analyses[prompt] = _with_kept(with_grades(analysis, grades), part)
    return Adjustment(analyses, ratings.reading, grades, anchors or {}, mode, links)


def _anchor_for(prompt: str | None, anchors: dict[str | None, Anchor]) -> Anchor:
    if prompt in anchors:
        return anchors[prompt]
    if None in anchors or (prompt is None and len(anchors) == 1):
        return anchors.get(None) or next(iter(anchors.values()))
    missing = (
        Message("these ratings name none; ", Use("columns", key="prompt", form="NAME"))
        if prompt is None
        else "not this one"
    )
    raise DataError(f"the anchor has the prompts {listing(anchors)}, but " + missing)


def with_grades(analysis: Analysis, grades: Grades | None) -> Analysis:
    if grades is None:
        return analysis
    scores, scale = analysis.scores, analysis.fit.scale
    scores = scores.assign(raw_grade=grades.of(scores["raw_mean"]), grade=grades.of(scores["adjusted"]))
    beyond = [f"{boundary:g}" for boundary in grades.boundaries if boundary >= scale.maximum]
    warning = (
        f"No adjusted score can reach the grade boundary {listing(beyond)}, since an expected mark stays below the "
        f"top of the scale, {scale.maximum:g}."
    ) + Detail(" Put boundaries between levels.")
    return replace(analysis, scores=scores, warnings=(*analysis.warnings, *[warning] * bool(beyond)))


def _with_kept(analysis: Analysis, ratings: Ratings) -> Analysis:
    """A kept column goes with the essays, or with the raters if it describes them instead."""
    if ratings.kept is None:
        return analysis
    marks, scores, raters = analysis.fit.marks, analysis.scores.copy(), analysis.raters.copy()
    for name, column in ratings.kept.items():
        by_essay, by_rater = (
            pd.DataFrame({"key": key, "value": column})[column != ""].drop_duplicates()
            for key in (marks.essay, marks.rater)
        )
        about_raters = by_rater["key"].is_unique and not by_essay["key"].is_unique
        table, pairs = (raters, by_rater) if about_raters else (scores, by_essay)
        values = pairs.set_index("key")["value"].astype(str)
        if not values.index.is_unique:
            values = values.groupby(level=0).agg(";".join)
        table[kept_name(str(name), {*table.columns, "prompt"})] = values.reindex(
            np.arange(len(table)), fill_value=""
        ).to_numpy()
    return replace(analysis, scores=scores, raters=raters)
