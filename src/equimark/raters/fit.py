"""Fit the rater model to one prompt's ratings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.raters.design import Design, design_of
from equimark.raters.estimate import Estimate, estimate
from equimark.raters.likelihood import AbilityPrior, Posterior
from equimark.raters.marks import Marks
from equimark.raters.parameters import GROUP_MEAN, Parameters
from equimark.raters.settings import RaterSettings

MOST_LEVELS = 201
_DEFAULTS = RaterSettings()


@dataclass(frozen=True, eq=False, repr=False)
class RaterFit:
    scale: Scale
    settings: RaterSettings
    design: Design
    estimate: Estimate
    warnings: tuple[str, ...]

    @property
    def marks(self) -> Marks:
        return self.estimate.layout.marks

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def deviance(self) -> float:
        """−2 × the marginal log likelihood, without the priors."""
        return -2 * self.estimate.posterior.log_likelihood

    @cached_property
    def parameters(self) -> Parameters:
        return self.estimate.layout.parameters(self.estimate.vector)

    @property
    def abilities(self) -> pd.DataFrame:
        """By essay ID: `theta` and `se`, the posterior mean and SD of its ability."""
        return _abilities(self.estimate.posterior)

    def expected_score(self, theta: ArrayLike) -> Floats:
        """The rater-adjusted score: the mark expected at an ability, averaged over all raters and items."""
        return self.scale.minimum + self.scale.step * self.parameters.expected_level(np.asarray(theta, dtype=float))

    def place(self, ratings: Ratings) -> pd.DataFrame:
        """`abilities` for other ratings, with the raters held fixed.

        An unknown rater or item counts as the typical one, and a mark beyond the scale as its end.
        """
        if not len(ratings):
            return self.abilities.iloc[:0]
        marks, known = Marks.of(ratings, self.scale), self.parameters
        cells = known.raters.take(marks.raters)[marks.cell_rater] + known.items.take(marks.items)[marks.cell_item]
        return _abilities(Posterior.settle(marks, AbilityPrior.standard(len(marks.essays)), cells))


def fit_raters(
    ratings: Ratings,
    settings: RaterSettings = _DEFAULTS,
    *,
    prior: AbilityPrior | None = None,
    progress: Progress = silent,
) -> RaterFit:
    """Estimate the raters, the items and the essays' abilities. `prior` replaces θ ~ N(0, 1)."""
    if not len(ratings):
        raise DataError("there are no ratings", ratings.reading.source)
    scale = ratings.scale
    if scale.n_levels > MOST_LEVELS:
        raise DataError(
            f"the scale {scale} has {scale.n_levels:,} levels, and the rater model takes at most {MOST_LEVELS}. "
            "Look for a mistyped mark, or round the marks to coarser steps",
            ratings.reading.source,
        )
    marks = Marks.of(ratings, scale)
    design = design_of(marks, scale)
    found = estimate(marks, design.rater_panel.to_numpy() - 1, settings, prior=prior, progress=progress)
    return RaterFit(scale, settings, design, found, (*design.warnings, *_fit_warnings(found, settings)))


def _abilities(posterior: Posterior) -> pd.DataFrame:
    return pd.DataFrame({"theta": posterior.mean, "se": posterior.sd}, index=posterior.marks.essays)


def _fit_warnings(found: Estimate, settings: RaterSettings) -> list[str]:
    marks, warnings = found.layout.marks, []
    if not found.converged:
        warnings.append("The fit did not converge, so its numbers are approximate. A simpler model may converge.")
    if marks.per_essay.max() == 1 and len(found.layout.free_raters) == len(marks.raters):
        warnings.append(
            "Every essay has one rating, so the raters' consistency can't be measured. A usual value is assumed, "
            "and the intervals rest on it."
        )
    if settings.method == "ml":
        used = marks.rater_levels[found.layout.free_raters] > 0
        gaps = ~(used[:, 1:].any(axis=1) & used[:, :-1].any(axis=1) if settings.model == "mfrm" else used.all(axis=1))
        if gaps.any():
            names = listing(marks.raters[r] for r in found.layout.free_raters[gaps])
            warnings.append(
                f"{count(int(gaps.sum()), 'rater')} ({names}) left a level unused, so maximum likelihood has no finite "
                "estimate of their steps or severity. The default method, map, has one."
            )
    if found.means is not None and found.means.centred is not None and found.means.centred.nnz:
        means = found.layout.facets(found.vector)[0][:, GROUP_MEAN]
        warnings.append(
            f"The raters fall into {found.means.group.max() + 1} groups that share few essays, and those essays show "
            f"that the groups marked work of different quality (up to {np.ptp(means):.1f} SD apart). Each group's "
            "essays got their own mean, so comparisons between groups rest on the shared essays."
        )
    return warnings
