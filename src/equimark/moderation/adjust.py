"""Measure the raters and adjust the scores, one prompt at a time."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.kept import kept_name
from equimark.core.messages import Detail, Hint, Message, Use
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.threads import meanwhile
from equimark.core.wording import listing
from equimark.moderation.adjustment import RATER_COLUMNS, Adjustment
from equimark.moderation.issued import IssuedMarks, ModerationSettings, issue, points_per_mark
from equimark.moderation.matching import match_to_ratings
from equimark.moderation.observers import measure_observers
from equimark.moderation.saved_fit import SavedFit
from equimark.moderation.text_link import Mode, TextLink, link_by_text, text_mode
from equimark.moderation.voters import counted, with_names_checked
from equimark.raters import RaterSettings, fit_raters
from equimark.raters.analysis import Analysis, analyse_fit
from equimark.raters.coding import Coding
from equimark.raters.fit import coding_for
from equimark.raters.layout import Anchor

COMPARED_RATINGS, COMPARED_LEVELS = 10_000, 12
"""The models are compared unasked up to these sizes, where it takes a few seconds."""

_SIDE_BY_SIDE = range(5_000, 3_000_000)
"""So many ratings are moderated while they are fitted. With more, the two would need too much memory together."""
_DEFAULTS, _EVERYONE = RaterSettings(), ModerationSettings()


def adjust(
    ratings: Ratings,
    settings: RaterSettings = _DEFAULTS,
    moderation: ModerationSettings = _EVERYONE,
    *,
    grades: Grades | None = None,
    anchor: SavedFit | None = None,
    benchmarks: "Mapping[str | None, pd.Series[float]] | None" = None,
    raw_benchmarks: bool = False,
    compare: bool | None = None,
    essays: Essays | None = None,
    text: str | None = None,
    progress: Progress = silent,
) -> Adjustment:
    """The measured raters, and each essay's mark to issue and its rater-adjusted score.

    `anchor` is an earlier fit: its raters stay fixed, and the scores are on its scale. `benchmarks` holds, by prompt
    and ID, the earlier marks of scripts that were marked again, unmoderated if `raw_benchmarks`.
    `compare` tests the three models and the plain mean on
    held-out ratings; by default only small tables are tested. With `essays`, their text informs the raters (`text` is
    "link", the default) or each adjusted score too ("score").
    """
    if not len(ratings):
        raise DataError("there are no ratings", ratings.reading.source)
    if essays is None and text is not None:
        raise UsageError(Hint("text"), " needs the essays: ", Use("essays"))
    if essays is not None and anchor is not None:
        raise UsageError(Use("anchor"), " or ", Hint("essays"), ", not both: each sets the scale in its own way")
    mode = None if essays is None else text_mode(text or "link", settings)
    moderation = with_names_checked(moderation, ratings)
    texts, ratings, matching = ({}, ratings, []) if essays is None else match_to_ratings(essays, ratings)
    ratings, notes = counted(ratings, moderation)
    analyses, links, issued, observed = {}, dict[str | None, TextLink](), {}, {}
    for prompt, part in ratings.by_prompt().items():
        try:
            key = None if anchor is None else _saved_prompt(prompt, anchor)
            fixed = None if anchor is None else anchor.anchors[key]
            watching = part.table["rater"].isin(moderation.observers).to_numpy()
            voting = part.select(~watching) if watching.any() else part
            cheap = fixed is None and len(ratings) <= COMPARED_RATINGS and voting.scale.n_levels <= COMPARED_LEVELS
            compared = cheap and not mode if compare is None else compare
            guessed = fixed.coding.scale if fixed else voting.scale
            total = part.rubric.scale if part.rubric else part.declared_scale or guessed
            moderate = partial(
                issue,
                part,
                moderation,
                grades,
                earlier=anchor.standard(key, total, points_per_mark(part)) if anchor else None,
                benchmarks=benchmarks.get(prompt, benchmarks.get(None)) if benchmarks else None,
                raw_benchmarks=raw_benchmarks,
                guessed_scale=guessed,
            )
            voting = _facets_as_items(voting)
            coding = coding_for(voting, fixed)
            analyse = partial(_analyse, voting, settings, fixed, coding, compared, progress)
            if mode:
                analysis, link = analyse(mode, texts.get(prompt))
                issued[prompt] = moderate(from_text=link.differences() if link else None)
            else:
                with meanwhile(moderate, worth_it=len(part) in _SIDE_BY_SIDE) as marks:
                    (analysis, link), issued[prompt] = analyse(None, None), marks()
            if watching.any():
                observed[prompt] = measure_observers(_facets_as_items(part), analysis, issued[prompt], progress)
        except DataError as error:
            cause = error.cause if prompt is None else f"prompt {prompt}: " + error.cause
            raise DataError(cause, ratings.reading.source, error.row) from None
        analyses[prompt] = _with_marks(analysis, issued[prompt])
        links |= {prompt: link} if link else {}
    earlier = anchor or SavedFit({}, {})
    return Adjustment(
        analyses,
        ratings.reading,
        grades,
        earlier.anchors,
        mode,
        links,
        issued,
        observed,
        earlier.standards,
        (*matching, *notes),
    )


def _analyse(
    ratings: Ratings,
    settings: RaterSettings,
    anchor: Anchor | None,
    coding: Coding,
    compare: bool,
    progress: Progress,
    mode: Mode | None,
    texts: Essays | None,
) -> tuple[Analysis, TextLink | None]:
    fit = fit_raters(ratings, settings, anchor=anchor, coding=coding, progress=progress)
    if mode is None or texts is None:
        return analyse_fit(fit, ratings, compare=compare, progress=progress), None
    link = link_by_text(fit, ratings, texts, progress)
    analysis = analyse_fit(link.fit(mode), ratings, compare=compare, progress=progress)
    return replace(analysis, scores=analysis.scores.join(link.columns(mode))), link


def _facets_as_items(ratings: Ratings) -> Ratings:
    """For the rater model, each item at each level of the further facets is an item with its own difficulty."""
    if ratings.facets is None:
        return ratings
    parts = pd.concat([ratings.table.filter(["item"]), ratings.facets], axis=1)
    first, rubric = parts.iloc[:, 0], ratings.rubric
    items = first.str.cat(parts.iloc[:, 1:], sep="/") if len(parts.columns) > 1 else first
    if rubric:
        named = dict(zip(items, first, strict=True))
        rubric = Rubric(
            tuple(replace(rubric.criteria[rubric.names.index(old)], name=new) for new, old in named.items())
        )
    return replace(ratings, table=ratings.table.assign(item=items), rubric=rubric, facets=None)


def _saved_prompt(prompt: str | None, saved: SavedFit) -> str | None:
    """The prompt of the saved fit that anchors this one."""
    anchors = saved.anchors
    if prompt in anchors:
        return prompt
    if None in anchors or (prompt is None and len(anchors) == 1):
        return None if None in anchors else next(iter(anchors))
    missing = (
        Message("these ratings name none; ", Use("columns", key="prompt", form="NAME"))
        if prompt is None
        else "not this one"
    )
    raise DataError(f"the anchor has the prompts {listing(anchors)}, but " + missing)


def _with_marks(analysis: Analysis, issued: IssuedMarks) -> Analysis:
    """The scores gain the grades, the kept columns and the marks to issue, in that order."""
    essays, marks = analysis.fit.marks.essays, issued.scores
    marks = (marks if marks.index.equals(essays) else marks.reindex(essays)).set_axis(analysis.scores.index)
    grades = marks.filter(["raw_grade", "grade"])
    analysis = _with_kept(
        replace(analysis, scores=analysis.scores.join(grades)),
        issued.ratings,
        {*marks.columns, *RATER_COLUMNS, "grade_chance", "benchmark"},
    )
    scores = analysis.scores.join(marks.drop(columns=grades.columns))
    return replace(analysis, scores=scores, warnings=(*analysis.warnings, *_other_winner(scores, issued)))


def _other_winner(scores: pd.DataFrame, issued: IssuedMarks) -> Iterator[str]:
    """Where everyone marked everything, as in a contest: a warning if `adjusted` has another winner than the marks."""
    n_raters = int((~issued.moderation.raters["observer"]).sum())
    if len(issued.markings) != len(scores) * n_raters or scores["moderated"].isna().any():
        return
    ranked = (scores.set_index("id")[["moderated", "adjusted"]] * issued.scale.sign).round(6)
    by_marks, by_model = (ranked.nlargest(3, [first, then]).index for first, then in permutations(ranked.columns))
    if ranked["moderated"][by_model[0]] < ranked["moderated"][by_marks[0]]:
        yield Message(
            f"The marks put {listing(by_marks)} at the top, but the adjusted scores put {listing(by_model)}.",
            Detail(" The rater model counts an erratic rater, or criterion, for less. Rank by the moderated marks."),
        )


def _with_kept(analysis: Analysis, ratings: Ratings, taken: Collection[str]) -> Analysis:
    """A kept column goes with the essays, or with the raters if it describes them instead."""
    if ratings.kept is None:
        return analysis
    marks, scores, raters = analysis.fit.marks, analysis.scores.copy(deep=False), analysis.raters.copy()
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
        table[kept_name(str(name), {*table.columns, *taken, "prompt"})] = values.reindex(
            np.arange(len(table)), fill_value=""
        ).to_numpy()
    return replace(analysis, scores=scores, raters=raters)
