"""The warnings that a fit can give, beyond those about its design."""

from collections.abc import Iterator

import numpy as np

from equimark.core.messages import Detail, Grave, Message
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.raters.coding import MOST_LEVELS, Coding
from equimark.raters.design import FEW_RATINGS, Design
from equimark.raters.estimate import Estimate
from equimark.raters.layout import Anchor, unbounded
from equimark.raters.marks import NO_ITEM, Marks
from equimark.raters.nuts import Sample
from equimark.raters.parameters import GROUP_MEAN
from equimark.raters.settings import RaterSettings

_FEW_ESSAYS = 20
_PERFECT = 15
"""A consistency above this leaves next to no noise in the marks."""


def fit_cautions(found: Estimate, settings: RaterSettings) -> Iterator[str]:
    """Warnings that the estimate is approximate, or rests on assumptions."""
    marks = found.layout.marks
    unanchored = len(found.layout.free_raters) == len(marks.raters)
    if not found.converged:
        yield Grave(
            "The fit did not converge, so its numbers are approximate.", Detail(" A simpler model may converge.")
        )
    if unanchored and len(marks.essays) < _FEW_ESSAYS:
        yield (
            f"With only {count(len(marks.essays), 'essay')}, the adjusted scores rest on the model's assumptions "
            "as much as on the marks."
        )
    if unanchored and marks.per_essay.max() == 1:
        yield Message(
            "Every essay has one rating, so the raters' consistency can't be measured.",
            Detail(" A usual value is assumed, and the intervals rest on it."),
        )
    if settings.method == "ml":
        yield from _unbounded(found, settings)
    elif unanchored and (perfect := found.layout.parameters(found.vector).raters.slope > _PERFECT).any():
        yield Message(
            f"The marks of {listing(np.array(marks.raters, dtype=object)[perfect])} fit almost perfectly.",
            Detail(
                " Check that they were given independently. Their consistency has next to no limit, so it and the "
                "standard errors mean little."
            ),
        )
    if found.means is not None and found.means.centred is not None and found.means.centred.nnz:
        means = found.layout.facets(found.vector)[0][:, GROUP_MEAN]
        yield Message(
            f"The raters fall into {found.means.group.max() + 1} groups that share few essays, and those essays show "
            f"that the groups marked work of different quality (up to {np.ptp(means):.1f} SD apart).",
            Detail(" Each group's essays got their own mean, so comparisons between groups rest on the shared essays."),
        )


def _unbounded(found: Estimate, settings: RaterSettings) -> Iterator[str]:
    """Warnings that the likelihood has no finite maximum."""
    marks, free = found.layout.marks, found.layout.free_raters
    used, names = marks.rater_levels[free] > 0, np.array(marks.raters, dtype=object)[free]
    so, use_map = "so maximum likelihood has no finite estimate", Detail(" The default method, map, has one.")
    gaps = unbounded(marks, settings.model)[free]
    if gaps.any():
        yield Message(
            f"{count(int(gaps.sum()), 'rater')} ({listing(names[gaps])}) left some level unused, {so} for them.",
            Detail(" They are held near the pooled values by a weak prior."),
        )
    elif len(free) == len(marks.raters) and not used[:, marks.possible].any(axis=0).all():
        unused = listing(
            f"{label} for {use.name}" if use.name else label
            for use in marks.scales
            for label in np.array(use.labels)[~used[:, use.levels].any(axis=0)]
        )
        yield Message(f"No mark is {unused}, {so} of the steps.", use_map)
    runaway = found.layout.parameters(found.vector).raters.slope[free] > _PERFECT
    if runaway.any():
        yield Message(f"The marks of {listing(names[runaway])} fit perfectly, {so} of their consistency.", use_map)


def coding_cautions(coding: Coding, ratings: Ratings) -> Iterator[str]:
    """Warnings that the marks were not fitted on the very scales that they were given on."""
    if coding.is_rounded:
        finest = max(coding.criteria.values() or [coding.scale], key=lambda scale: scale.n_levels)
        step = (finest.maximum - finest.minimum) / (coding.n_levels - 1)
        limit = "the rater model" if finest.n_levels > MOST_LEVELS else "the rater model with so many raters"
        yield Message(
            f"The scale {finest} is too fine for {limit}, so it was fitted on {coding.n_levels} levels, "
            f"{step:.3g} points apart.",
            Detail(" Raw means come from the marks as given; exact agreement and the steps refer to those levels."),
        )
    if not coding.criteria and ratings.rubric and "item" in ratings.table:
        marked = filter(None, map(ratings.rubric.find, ratings.table["item"].unique()))
        if len({criterion.scale for criterion in marked}) > 1:
            yield Message(
                f"The criteria have different scales, but the anchor has one for all, {coding.scale}, which was used.",
                Detail(" Adjust the anchor's ratings again to fit each criterion on its own."),
            )


def anchor_cautions(design: Design, marks: Marks, anchor: Anchor) -> Iterator[str]:
    """Warnings in place of the design's own: panels with an anchored rater are linked through the saved fit."""
    known, panel = anchor.parameters.raters.find(marks.raters) >= 0, design.rater_panel.to_numpy()
    adrift = ~np.isin(panel, panel[known])
    if adrift.any():
        yield Grave(
            f"Unlinked from the anchor: {listing(design.rater_panel.index[adrift])} shared no essay with an anchored "
            "rater.",
            Detail(
                " Their essays are assumed to be as good on average as those of the saved fit, which erases any "
                "real gap. Check the names' spelling, or have an anchored rater mark some of those essays."
            ),
        )
    few = ~known & (marks.per_rater < FEW_RATINGS)
    if few.any():
        yield (
            f"{count(int(few.sum()), 'new rater')} gave fewer than {FEW_RATINGS} ratings "
            f"({listing(design.rater_panel.index[few])}), which says little about how they mark."
        )
    items = anchor.parameters.items
    if (items.find(marks.items) < 0).all() and (
        len(marks.items) > 1 or len(items.names) > 1 or NO_ITEM not in items.names
    ):
        yield "None of these items is in the saved fit, so they are assumed to be as hard on average as its own."


def sample_cautions(sample: Sample) -> Iterator[str]:
    """A warning if the chains of NUTS have not mixed."""
    if not (sample.max_rhat <= 1.02 and sample.min_ess >= 200) or sample.divergences:
        yield Message(
            "NUTS may not have explored the posterior.",
            Detail(
                f" Largest R-hat {sample.max_rhat:.3f}, smallest effective sample size {sample.min_ess:.0f}, "
                f"{count(sample.divergences, 'divergence')}. Try more draws, or the method map."
            ),
        )
