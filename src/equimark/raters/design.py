"""Who marked what, and what that lets a rater model find out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from equimark.core.arrays import Ints
from equimark.core.errors import DataError
from equimark.core.messages import Detail, Grave, Hint, Remedy, Use
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.raters.coding import Coding
from equimark.raters.marks import Marks

FEW_RATINGS = 10

_WAYS_TO_LINK = (
    Remedy(
        " The essays' text can link them: ", Use("essays", form="ESSAYS"), " and ", Hint("text", "link"), " to adjust."
    ),
    Remedy(" With ", Hint("target", "joint"), ", training links them by the text."),
    Remedy(" ", Hint("moderate", form="N", job="plan"), " picks scripts that a moderator could link them by."),
)


@dataclass(frozen=True, eq=False)
class Design:
    """A panel is a set of raters who are linked, directly or not, by essays that two of them marked.

    Panels are numbered from 1, in order of appearance.
    """

    n_ratings: int
    n_items: int
    raters_per_essay: "pd.Series[int]"
    ratings_per_rater: "pd.Series[int]"
    essay_panel: "pd.Series[int]"
    rater_panel: "pd.Series[int]"
    warnings: tuple[str, ...] = ()

    @property
    def n_essays(self) -> int:
        return len(self.essay_panel)

    @property
    def n_raters(self) -> int:
        return len(self.rater_panel)

    @property
    def n_panels(self) -> int:
        return int(self.rater_panel.max())

    @property
    def every_rater_alone(self) -> bool:
        """Whether each rater is their own panel: no essay was marked by two people."""
        return self.n_panels == self.n_raters

    @property
    def unlinked(self) -> str | None:
        """The warning about panels that can't be compared, if there are any."""
        if self.n_panels == 1:
            return None
        if self.every_rater_alone:
            return Grave(
                f"No essay was marked by two people, so the {self.n_raters:,} raters can't be compared: a harsh rater "
                "looks the same as a weak pile of essays.",
                Detail(
                    " So moderating changes no mark. The adjusted scores assume that every rater's pile is equally "
                    "good, which holds only if the essays were dealt at random.",
                    *_WAYS_TO_LINK,
                ),
            )
        essays = np.bincount(self.essay_panel)
        panels = "; ".join(
            f"panel {panel} has {count(essays[panel], 'essay')} by {listing(names.index, 2)}"
            for panel, names in self.rater_panel[self.rater_panel <= 3].groupby(self.rater_panel)
        )
        return Grave(
            f"The raters form {self.n_panels:,} unlinked panels that share no essay.",
            Detail(
                f" Of these, {panels}{'; ...' if self.n_panels > 3 else '.'} No moderated mark moves between them. The "
                "adjusted scores assume that their essays are equally good on average, which erases any real gap. "
                "Compare raters and adjusted scores within a panel only.",
                *_WAYS_TO_LINK,
            ),
        )


def describe_design(ratings: Ratings) -> Design:
    """Count the ratings and find the panels, without fitting anything."""
    if not len(ratings):
        raise DataError("there are no ratings", ratings.reading.source)
    try:
        coding = Coding.of(ratings)
    except DataError:
        return design_of(Marks.of(ratings, Coding(Scale(0, 1), 2)), has_scale=False)
    return design_of(Marks.of(ratings, coding))


def design_of(marks: Marks, *, has_scale: bool = True) -> Design:
    """The design of coded ratings. Without a scale, nothing is said about the levels used."""
    rater_panel, essay_panel = _panels(marks)
    raters = pd.Index(marks.raters, name="rater")
    design = Design(
        n_ratings=len(marks),
        n_items=len(marks.items),
        raters_per_essay=pd.Series(np.diff(marks.readers.indptr), marks.essays),
        ratings_per_rater=pd.Series(marks.per_rater, raters),
        essay_panel=pd.Series(essay_panel, marks.essays),
        rater_panel=pd.Series(rater_panel, raters),
    )
    found = [design.unlinked, *_thin_data(design), _copied_items(marks), *(_odd_levels(marks) if has_scale else ())]
    return replace(design, warnings=tuple(filter(None, found)))


def _panels(marks: Marks) -> tuple[Ints, Ints]:
    one_reader = marks.readers.indices[marks.readers.indptr[:-1]]
    component = connected_components(marks.links, directed=False)[1]
    essay_panel, order = pd.factorize(component[one_reader])
    return np.argsort(order)[component] + 1, essay_panel + 1


def _thin_data(design: Design) -> list[str]:
    if design.n_raters == 1:
        return ["There is only one rater, so there is nobody to compare them with and no severity to remove."]
    few = design.ratings_per_rater[design.ratings_per_rater < FEW_RATINGS]
    if few.empty:
        return []
    return [
        f"{count(len(few), 'rater')} gave fewer than {FEW_RATINGS} ratings ({listing(few.index)}), "
        "which says little about how they mark."
    ]


def _copied_items(marks: Marks) -> str | None:
    if len(marks.items) == 1:
        return None
    marking = marks.marking
    size = np.bincount(marking)
    varied = np.bincount(marking, marks.level**2) * size > np.bincount(marking, marks.level) ** 2
    if np.count_nonzero(size > 1) < FEW_RATINGS or varied[size > 1].mean() > 0.05:
        return None
    return Grave(
        "Raters nearly always gave an essay the same mark on every item.",
        Detail(
            " The model takes those for separate judgements, so it overstates the raters' consistency. "
            "Keep one item and run it again."
        ),
    )


def _odd_levels(marks: Marks) -> list[str]:
    found = []
    used = marks.rater_levels > 0
    constant = np.flatnonzero((used.sum(axis=1) == 1) & (marks.per_rater >= FEW_RATINGS))
    if len(constant):
        found.append(
            f"{listing(marks.raters[r] for r in constant)} always gave the same mark, which separates no essays."
        )
    if marks.coding.criteria or marks.coding.is_rounded:
        return found
    scale = marks.coding.scale
    if len(unused := np.sort(marks.scales[0].values[~used.any(axis=0)])):
        levels = "level" if len(unused) == 1 else "levels"
        found.append(f"Nobody used the {levels} {listing(map(scale.label, unused))} of the scale {scale}.")
    return found
