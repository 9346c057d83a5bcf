"""`adjust`: measure the raters, and give each essay a mark to issue and a rater-adjusted score."""

from dataclasses import replace

import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.grades import Grades
from equimark.core.messages import Detail, Hint, Message, Remedy, Use
from equimark.core.options import names
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.files.rater_lists import read_ids
from equimark.jobs.panel import Panel, load_panel
from equimark.jobs.reader import Reader, grades_of
from equimark.jobs.requests import AdjustRequest
from equimark.jobs.result import claim
from equimark.moderation.adjust import adjust
from equimark.moderation.adjustment import Adjustment
from equimark.moderation.issued import ModerationSettings
from equimark.moderation.saved_fit import load_fit
from equimark.raters import RaterSettings


def run(request: AdjustRequest) -> Panel:
    settings = RaterSettings(request.model, request.method, request.priors, request.seed, draws=request.draws)
    standard, observers = request.standard, request.observer
    moderation = ModerationSettings(
        None if standard is None else str(standard),
        tuple(map(str, [observers] if isinstance(observers, int) else names(observers))),
        request.resolve,
        request.drop_self_marks,
    )
    if request.name_raters and not request.statements:
        raise UsageError(Hint("name_raters", switch=True), " is for statements; ", Use("statements", switch=True))
    with claim(request, Panel.KIND) as (gate, inputs):
        grades, reader, anchor = grades_of(request), Reader(request, request.essays, request.ratings), request.anchor
        essays, ratings = (None, None) if request.essays is None else reader.both()
        ratings = reader.ratings() if ratings is None else ratings
        grades, on_grades = _grades_for_totals(grades, ratings)
        benchmarks, are_raw, on_benchmarks = _benchmarks(request, ratings)
        adjustment = adjust(
            ratings,
            settings,
            moderation,
            grades=grades,
            anchor=None
            if anchor is None
            else anchor.saved_fit()
            if isinstance(anchor, Adjustment)
            else load_fit(anchor),
            benchmarks=benchmarks,
            raw_benchmarks=are_raw,
            compare=request.compare,
            essays=essays,
            text=request.text,
            progress=request.progress,
        )
        adjustment = replace(adjustment, notes=(*on_grades, *on_benchmarks, *adjustment.notes))
        return Panel(
            **vars(adjustment), _with_statements=request.statements, _name_raters=request.name_raters, inputs=inputs
        ).through(gate)


def _grades_for_totals(grades: Grades | None, ratings: Ratings) -> tuple[Grades | None, list[str]]:
    """Where only headers state a rubric, boundaries that all lie within one criterion's marks are for the mean mark."""
    rubric = ratings.rubric
    if grades is None or rubric is None or not rubric.from_headers:
        return grades or (rubric.grades if rubric else None), []
    n, top = len(rubric.criteria), rubric.scale.maximum
    if max(grades.boundaries) * n > top or grades.boundaries == (top / n,):
        return grades, []
    scaled = replace(grades, boundaries=tuple(round(n * boundary, 9) for boundary in grades.boundaries))
    headline = f"The grade boundaries are low for totals out of {top:g}, so they are taken to be for the mean mark."
    advice = Remedy(" If they are for the total, state them in a rubric file: ", Hint("rubric", form="FILE"), ".")
    return scaled, [Message(headline, Detail(f" For the total they are {scaled.text}.", advice))]


def _benchmarks(
    request: AdjustRequest, ratings: Ratings
) -> "tuple[dict[str | None, pd.Series[float]] | None, bool, list[str]]":
    """By prompt and ID, the marks that the anchor gave the benchmark scripts; whether they are raw; and warnings."""
    if request.benchmarks is None:
        return None, False, []
    if request.anchor is None:
        raise UsageError(Hint("benchmarks"), " needs the earlier output that holds their marks: ", Use("anchor"))
    ids, place = (
        read_ids(request.benchmarks),
        "the benchmarks" if isinstance(request.benchmarks, pd.DataFrame) else str(request.benchmarks),
    )
    earlier = request.anchor if isinstance(request.anchor, Adjustment) else load_panel(request.anchor)
    scores, warnings = earlier.table("scores"), list[str]()
    if are_raw := "moderated" not in scores:
        if ratings.rubric:
            cause = Message("the anchor has no totals; run ", Hint(job="adjust"), " again on the earlier marks")
            raise DataError(cause, place)
        scores = scores.assign(moderated=scores["raw_mean"])
        warnings.append("The anchor has no moderated marks, so the benchmark scripts' raw means stand in for them.")
    scores = scores[scores["id"].isin(ids)].dropna(subset="moderated")
    if unknown := [name for name in ids if name not in set(scores["id"])]:
        raise DataError(f"the anchor has no mark for {count(len(unknown), 'script')}: {listing(unknown)}", place)
    marked = set(ratings.table["id"][ratings.table["id"].isin(ids)])
    if not marked:
        raise DataError(f"none of these scripts was marked again in {ratings.reading.source}", place)
    if idle := [name for name in ids if name not in marked]:
        warnings.append(f"Of the benchmark scripts, {len(idle):,} got no new mark: {listing(idle)}.")
    by_prompt = "prompt" in scores and "prompt" in ratings.table
    parts = {str(key): own for key, own in scores.groupby("prompt")} if by_prompt else {}
    return (
        {key: own.set_index("id")["moderated"] for key, own in (parts.items() or [(None, scores)])},
        are_raw,
        warnings,
    )
