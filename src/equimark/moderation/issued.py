"""One prompt's marks to issue, with their grades: ratings in, a row for each candidate out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, slices
from equimark.core.errors import DataError, check_choice
from equimark.core.grades import Grades
from equimark.core.messages import Detail, Grave, Hint, Message, Remedy, Use
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.moderation.moderated import Moderation
from equimark.moderation.parts import moderate_in_parts
from equimark.moderation.precision import DECIMALS, Classification
from equimark.moderation.saved_standard import SavedStandard
from equimark.moderation.totals import RULES, facet_names, is_complete, markings_of, resolved, total_scale

_LINKING_SCRIPTS, _SHORT_SCALE = 5, 7
_LARGE_MOVE = 0.25
"""Of a cohort's mean, in SDs of the marks."""


@dataclass(frozen=True)
class ModerationSettings:
    """Whose marks count, and whose standard they are put on."""

    standard: str | None = None
    observers: tuple[str, ...] = ()
    resolve: str = "mean"
    drop_self_marks: bool = False

    def __post_init__(self) -> None:
        check_choice("rule for a third marker", self.resolve, RULES)


@dataclass(frozen=True, eq=False, repr=False)
class IssuedMarks:
    """The marks to issue, and all that a report or a statement needs to account for them."""

    ratings: Ratings
    """Those of the raters who have a vote."""
    settings: ModerationSettings
    scale: Scale
    """Of the total."""
    grades: Grades | None
    moderation: Moderation
    """Its `essays` keep only `raw_total`, `raters` and `group`, since `scores` has the marks."""
    markings: pd.DataFrame
    """Of those raters, as `markings_of` gives them, with whether each `counts`."""
    scores: pd.DataFrame
    """By `id`: the columns that scores.csv gains."""
    classification: Classification | None
    warnings: tuple[str, ...]
    scale_is_stated: bool
    """Otherwise its ends are merely the lowest and the highest mark given."""

    @cached_property
    def n_shared(self) -> int:
        """How many scripts two or more raters marked."""
        if self.markings["counts"].all() and not self.markings["part"].any():
            return int((self.moderation.essays["raters"] > 1).sum())
        return int((self.markings.groupby("id")["rater"].nunique() > 1).sum())

    @cached_property
    def changes(self) -> tuple[int, int]:
        """How many candidates' grades get better, and how many worse."""
        return grade_changes(self.scores["raw_total"], self.scores["moderated"], self.scale, self.grades)

    def mark_again(self) -> pd.DataFrame:
        """Where groups of raters share no script: the `id`, `group` and `marked_by` of a few scripts of each."""
        if self.moderation.essays["group"].nunique() == 1:
            return pd.DataFrame()
        essays = self.moderation.essays[self.moderation.essays["group"] > 0].sort_values("raw_total", kind="stable")
        groups = essays.groupby("group")
        slot = (groups.cumcount() + 0.5) * _LINKING_SCRIPTS / groups["group"].transform("size")
        nearest = (slot % 1 - 0.5).abs().groupby([essays["group"], slot // 1]).idxmin()
        table = pd.DataFrame({"id": nearest.to_numpy(), "group": nearest.index.get_level_values(0)})
        voters = self.moderation.raters[self.moderation.raters["group"] > 0]
        table["marked_by"] = table["group"].map({key: listing(own.index, 3) for key, own in voters.groupby("group")})
        return table


def issue(
    ratings: Ratings,
    settings: ModerationSettings,
    grades: Grades | None,
    *,
    earlier: SavedStandard | None = None,
    benchmarks: "pd.Series[float] | None" = None,
    raw_benchmarks: bool = False,
    guessed_scale: Scale | None = None,
    from_text: pd.DataFrame | None = None,
) -> IssuedMarks:
    """The marks of one prompt's ratings, observers' included. `from_text` is in the units of one rating.

    `guessed_scale` serves where the ratings state none.
    """
    is_stated = bool(ratings.rubric or ratings.declared_scale)
    ratings = replace(ratings, declared_scale=ratings.declared_scale or guessed_scale)
    scale, watching = total_scale(ratings), ratings.table["rater"].isin(settings.observers).to_numpy()
    voting = ratings.select(~watching) if watching.any() else ratings
    markings = markings_of(voting)
    if markings.empty:
        raise DataError("no essay has a mark on every criterion of the rubric", ratings.reading.source)
    markings["counts"] = resolved(markings, settings.resolve)
    markings = markings.drop(columns="order")
    observed = _observed(ratings, watching) if watching.any() else markings[:0]
    facets, confounded = _separable(markings, facet_names(ratings))
    standard = settings.standard if (markings["rater"] == settings.standard).any() else None
    if benchmarks is not None and not markings["id"][markings["part"] == 0].isin(benchmarks.index).any():
        benchmarks = None
    if from_text is not None:
        from_text = from_text[["expected", "panel_se"]] * points_per_mark(ratings)
    moderation = moderate_in_parts(
        pd.concat([markings, observed], ignore_index=True) if len(observed) else markings,
        scale.minimum,
        scale.maximum,
        standard=standard,
        observers=observed["rater"].unique().tolist(),
        facets=facets,
        earlier=earlier,
        benchmarks=benchmarks,
        text_evidence=from_text,
        raw_benchmarks=raw_benchmarks,
    )
    grades = grades and grades.on(scale)
    scores = _scores(moderation, grades)
    if scale.labels:
        scores["label"] = np.array(scale.labels, object)[scale.index(as_shown(scores["moderated"].to_numpy(), 1))]
    classification = None
    if grades:
        classification = moderation.classify(grades.boundaries, scale.downward)
        scores["grade_chance"] = classification.grade_chance
    kept: dict[str, type] = {"raw_total": float, "raters": np.int32, "group": np.int32}
    moderation = replace(moderation, essays=moderation.essays[list(kept)].astype(kept).copy())
    if benchmarks is not None:
        scores["benchmark"] = scores.index.isin(benchmarks.index)
    if len(observed) or "item" in voting.table:
        scores = scores.reindex(pd.Index(voting.table["id"].unique(), name="id"))
        scores = scores.fillna({"label": "", "raw_grade": "", "grade": "", "benchmark": False})
    absent = settings.standard is not None and standard is None
    warnings = (
        *_incomplete(voting),
        *([f"{settings.standard} marked none of these essays, so they are on the panel's standard."] if absent else []),
        *(
            _level_moved(scores, earlier)
            if earlier and earlier.error_freedom and benchmarks is None and standard is None
            else ()
        ),
        *moderation.warnings,
        *confounded,
        *(() if is_stated else _held_by_guess(moderation, scale)),
        *_unmeasured(ratings.table["rater"][watching].unique(), moderation),
        *(grades.cautions([scale]) if grades else ()),
        *_nothing_to_resolve(markings, settings.resolve),
    )
    return IssuedMarks(
        voting, settings, scale, grades, moderation, markings, scores, classification, warnings, is_stated
    )


def _observed(ratings: Ratings, watching: Bools) -> pd.DataFrame:
    """The observers' markings of the essays on which they marked the very items that the panel did."""
    table = ratings.table
    if "item" in table:
        panel = table[~watching].groupby("id")["item"].nunique().reindex(table["id"]).to_numpy()
        everyone, own = (table.groupby(keys)["item"].transform("nunique") for keys in (["id"], ["id", "rater"]))
        watching = watching & (own.to_numpy() == panel) & (everyone.to_numpy() == panel)
    return markings_of(ratings.select(watching)).assign(counts=True)


def _unmeasured(observers: Iterable[str], moderation: Moderation) -> Iterator[str]:
    shared = moderation.raters["shared"]
    if idle := [name for name in observers if not shared.get(name, 0)]:
        yield f"The observer {listing(idle)} gave no whole marking of an essay that the panel marked whole."


def _separable(markings: pd.DataFrame, facets: list[str]) -> tuple[list[str], list[str]]:
    """The facets that shared scripts can tell from the raters, and a warning for each of the others."""
    kept, warnings = [], list[str]()
    shared = markings[markings.duplicated(["id", "part"], keep=False)] if facets else markings
    for name in facets:
        varies = shared.groupby(["id", "part"])[name].nunique().max() > 1
        if varies and shared.groupby("rater")[name].nunique().max() == 1:
            detail = Detail(
                f" The raters' corrections include it. To measure it, have a rater mark in a second {name}."
            )
            warnings.append(
                Message(f"Each rater marked shared scripts in one {name}, so the two can't be told apart.", detail)
            )
        else:
            kept.append(name)
    return kept, warnings


def points_per_mark(ratings: Ratings) -> float:
    """How far a total moves when the mean of its marks moves by 1."""
    if ratings.rubric is None:
        return 1.0
    scale, criteria = ratings.rubric.scale, ratings.rubric.criteria
    return (scale.maximum - scale.minimum) / float(np.mean([c.scale.maximum - c.scale.minimum for c in criteria]))


def _scores(moderation: Moderation, grades: Grades | None) -> pd.DataFrame:
    """A corrected mark is rounded as it is shown. An uncorrected one stays exact, unless that changes its grade."""
    essays = moderation.essays
    raw, marks = essays["raw_total"].to_numpy().round(9), as_shown(essays["moderated"].to_numpy())
    untouched = np.abs(essays["correction"].to_numpy()) < 1e-7
    marks = np.where(untouched & (grades.ranks(raw) == grades.ranks(marks) if grades else True), raw, marks)
    scores = pd.DataFrame(
        {"raw_total": raw, "moderated": marks, "correction": (marks - raw).round(9) + 0.0}, essays.index
    )
    scores["moderated_low"], scores["moderated_high"] = (
        np.minimum(essays["low"], marks),
        np.maximum(essays["high"], marks),
    )
    return scores.assign(raw_grade=grades.of(raw), grade=grades.of(marks)) if grades else scores


def as_shown(marks: Floats, step: float = 10.0**-DECIMALS) -> Floats:
    """The nearest multiple of `step`, with halves away from zero, as a spreadsheet rounds."""
    shown: Floats = (np.sign(marks) * np.floor(np.abs(marks) / step + 0.5 + 1e-7) * step).round(9) + 0.0
    return shown


def grade_changes(
    before: "pd.Series[float]", after: "pd.Series[float]", scale: Scale, grades: Grades | None
) -> tuple[int, int]:
    """How many marks rise to a better grade, and how many fall. Without grades, marks rounded to a level count."""
    up = down = 0
    for rows in slices(len(after)):
        old, new = before.to_numpy()[rows], after.to_numpy()[rows]
        old, new = old[~np.isnan(new)], new[~np.isnan(new)]
        if grades:
            moves = (grades.on(scale).ranks(new) - grades.on(scale).ranks(old)).astype(float)
        else:
            step = scale.step if scale.step >= 0.5 else 1.0
            moves = scale.sign * (as_shown(new, step) - as_shown(old, step))
        up, down = up + int(np.sum(moves > 0)), down + int(np.sum(moves < 0))
    return up, down


def _incomplete(ratings: Ratings) -> Iterator[str]:
    lacking = ratings.table[~is_complete(ratings)]
    if ratings.rubric and len(lacking):
        essays = lacking["id"].unique()
        given = set(lacking.loc[lacking["id"] == essays[0], "item"])
        missing = listing(name for name in ratings.rubric.names if name not in given)
        how_many = count(len(essays), "essay lacks", "essays lack")
        yield Grave(
            f"{how_many} a mark on some criterion, and so no total and no grade: {listing(essays)}.",
            Detail(f" {essays[0]} has none for {missing}. A blank is not taken for 0: enter the mark."),
        )


def _held_by_guess(moderation: Moderation, scale: Scale) -> Iterator[str]:
    """On a long scale the best mark given is seldom full marks, so a guessed end holds corrections back."""
    if scale.n_levels <= _SHORT_SCALE:
        return
    markings = moderation.tabulate()
    held = markings["scale_end_correction"].abs() > 0.02 * (scale.maximum - scale.minimum)
    if held.any():
        how_many = count(markings["id"][held].nunique(), "mark")
        headline = f"The scale is guessed to be {scale}, and its ends hold back the correction of {how_many}."
        yield Message(headline, Detail(Remedy(" If it is wider, ", Use("scale", form="MIN:MAX"), ".")))


def _level_moved(scores: pd.DataFrame, earlier: SavedStandard) -> Iterator[str]:
    """Without benchmark scripts, kinder raters look like better essays."""
    marks = scores["moderated"].dropna()
    gap = float(marks.mean() - earlier.centre)
    if abs(gap) > earlier.sd * max(_LARGE_MOVE, 3 / np.sqrt(len(marks))):
        yield Grave(
            f"These marks average {abs(gap):.1f} points {'more' if gap > 0 else 'less'} than those of the saved round.",
            Detail(" Either the essays have changed, or all the raters have. Only benchmark scripts can tell which."),
        )


def _nothing_to_resolve(markings: pd.DataFrame, rule: str) -> Iterator[str]:
    if rule != "mean" and markings["counts"].all():
        yield Message(Hint("resolve", rule), " set no mark aside; it applies to essays with three raters or more.")
