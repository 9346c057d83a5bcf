"""Find the mode of the marginal posterior, by L-BFGS with a preconditioner, which SciPy's doesn't take."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu
from scipy.special import chdtri

from equimark.core.arrays import Floats, Ints
from equimark.core.progress import Progress, silent
from equimark.raters.groups import group_means
from equimark.raters.information import complete_information
from equimark.raters.layout import Anchor, GroupMeans, Layout, lay_out, pooled_values
from equimark.raters.likelihood import AbilityPrior, Posterior
from equimark.raters.marks import Marks, Sparse
from equimark.raters.parameters import SLOPE
from equimark.raters.settings import RaterSettings
from equimark.raters.shrinkage import Shrinkage, estimate_spreads

_ROUGH, _FINE, _EXACT = 0.3, 2e-4, 1e-5
"""Tolerances, in log posterior. `_FINE` leaves an error of about a hundredth of a standard error."""
_MOST_DENSE = 250
_LABEL = "Fitting the raters"
History = deque[tuple[Floats, Floats, float]]
"""Recent steps, each with the change in the gradient and the product of the two."""


@dataclass(frozen=True, eq=False)
class Estimate:
    layout: Layout
    vector: Floats
    posterior: Posterior
    shrinkage: Shrinkage
    converged: bool = False
    means: GroupMeans | None = None
    history: History | None = None
    """What the optimiser has learnt about the curvature, while the fit is under way."""

    @property
    def own_sd(self) -> Floats:
        """The prior SD of each of a rater's own coordinates."""
        return self.shrinkage.at(self.layout, self.vector)

    @property
    def objective(self) -> float:
        return self.shrinkage.penalty(self.layout, self.vector)[0] - self.posterior.log_likelihood


def estimate(
    marks: Marks,
    panel: Ints,
    settings: RaterSettings,
    *,
    prior: AbilityPrior | None = None,
    anchor: Anchor | None = None,
    progress: Progress = silent,
) -> Estimate:
    """Fit the raters and items. `panel` numbers each rater's panel from 0."""
    pin_slope = prior is None and marks.per_essay.max() == 1
    prior = prior or AbilityPrior.standard(len(marks.essays))
    means = GroupMeans(panel, prior.panel_sd) if prior.panel_sd else None
    layout = lay_out(marks, settings, anchor, means, pin_slope=pin_slope)
    learn = settings.shrinks and anchor is None
    fit = _climb(_begin(layout, prior, means, learn=learn), _ROUGH if learn or anchor else _EXACT, progress, first=3)
    if means is None and (settings.shrinks or anchor):
        anchored = np.setdiff1d(np.arange(len(marks.raters)), layout.free_raters)
        if candidate := group_means(marks, panel, anchored):
            wider = lay_out(marks, settings, anchor, candidate, pin_slope=pin_slope)
            fit = _try_means(fit, wider, candidate, progress)
    if learn:
        spreads = estimate_spreads(fit.layout, fit.vector, fit.posterior, fit.own_sd)
        fit = replace(fit, shrinkage=Shrinkage.coupled(spreads, fit.layout, fit.vector, fit.posterior))
    if learn or anchor:
        fit = _climb(fit, _FINE, progress)
    progress(_LABEL, 1, 1)
    return replace(fit, history=None)


def _begin(layout: Layout, prior: AbilityPrior, means: GroupMeans | None, *, learn: bool) -> Estimate:
    vector = _start(layout)
    posterior = Posterior.settle(layout.marks, prior, layout.cells(vector))
    shrinkage = Shrinkage.coupled(layout.own_sd, layout, vector, posterior) if learn else Shrinkage(layout.own_sd)
    return Estimate(layout, vector, posterior, shrinkage, means=means)


def _start(layout: Layout) -> Floats:
    """Every rater begins at the pooled values."""
    marks, vector = layout.marks, np.zeros(layout.size)
    values = pooled_values(marks) - layout.base[0, :-1]
    common = layout.common_columns
    vector[layout.n_own : layout.n_own + len(common)] = values[common]
    if len(layout.free_raters) == len(marks.raters):
        own = layout.own_columns
        vector[: layout.n_own] = np.tile(np.where(np.isin(own, common), 0, values[own]), len(marks.raters))
    return vector


def _climb(fit: Estimate, tolerance: float, progress: Progress, first: int = 50) -> Estimate:
    """Optimise in rounds, each with a fresh preconditioner and a grid that suits the current posteriors."""
    layout, vector, posterior = fit.layout, fit.vector, fit.posterior
    if not layout.size:
        return replace(fit, converged=True)
    precision, from_cells = layout.precision(fit.own_sd), layout.from_cells
    is_slope = np.zeros(layout.size, dtype=bool)
    is_slope[layout.to_facets[SLOPE :: layout.base.shape[1]].indices] = True
    longest = np.where(is_slope, 0.7, 1 + layout.marks.n_levels / 2)

    def move(point: Floats) -> Posterior:
        cells = layout.cells(point)
        return posterior if np.array_equal(cells, posterior.cells) else posterior.at(cells)

    def objective(point: Floats) -> tuple[float, Floats]:
        nonlocal posterior
        progress(_LABEL, 0, None)
        posterior = move(point)
        penalty, pull = fit.shrinkage.penalty(layout, point)
        return penalty - posterior.log_likelihood, pull - from_cells @ posterior.gradient.ravel()

    converged, history = False, History(fit.history or (), maxlen=30)
    for iterations in (first, *[50] * 20):
        solve = _solver(complete_information(posterior, layout) + precision, layout)
        vector, converged = _lbfgs(
            objective, vector, solve, longest, history, tolerance=tolerance, iterations=iterations
        )
        posterior = move(vector)
        fit = replace(fit, posterior=posterior)  # which frees the memory of the one before
        if (regridded := posterior.regridded()) is not posterior:
            posterior, converged = regridded, False
        fit = replace(fit, vector=vector, posterior=posterior)
        if converged:
            break
        history.clear()
    return replace(fit, converged=converged, history=history)


def _solver(curvature: Sparse, layout: Layout) -> Callable[[Floats], Floats]:
    """The inverse of a curvature in which raters couple only through the shared parameters, as a function.

    Only the Schur complement goes to SuperLU, which would reserve gigabytes for the whole of a large panel.
    """
    if layout.size <= _MOST_DENSE:
        return partial(linalg.lu_solve, linalg.lu_factor(curvature.toarray(), check_finite=False), check_finite=False)
    n, width, curvature = layout.n_own, len(layout.own_columns), curvature.tocsr()
    own, border = curvature[:n, :n].tocoo(), curvature[:n, n:]
    blocks, at = np.zeros((n, width)), np.arange(n // width + 1, dtype=np.int32)
    blocks[own.row, own.col % width] = own.data
    inverse = sparse.bsr_array((np.linalg.inv(blocks.reshape(-1, width, width)), at[:-1], at), shape=(n, n))
    if n == layout.size:
        return lambda vector: inverse @ vector
    border = border.toarray() if 2 * border.nnz > np.prod(border.shape) else border
    dragged = (inverse.tocsr() if sparse.issparse(border) else inverse) @ border
    across = dragged.T
    solve_shared = splu(sparse.csc_array(curvature[n:, n:] - border.T @ dragged)).solve

    def solve(vector: Floats) -> Floats:
        shared = solve_shared(vector[n:] - across @ vector[:n])
        return np.concatenate([inverse @ vector[:n] - dragged @ shared, shared])

    return solve


def _try_means(fit: Estimate, wider: Layout, means: GroupMeans, progress: Progress) -> Estimate:
    """Give weakly linked groups their own mean ability, if the links show at the 1% level that their essays differ.

    Otherwise one mean is kept: where essays were dealt at random, that is the best evidence on severity.
    """
    vector = np.pad(fit.vector, (0, wider.size - fit.layout.size))
    trial = _climb(replace(fit, layout=wider, vector=vector, means=means, history=None), _FINE, progress)
    n_held = 0 if means.centred is None else np.count_nonzero(np.diff(means.centred.indptr))
    freedom = wider.size - fit.layout.size - n_held
    return trial if 2 * (fit.objective - trial.objective) > chdtri(freedom, 0.01) else fit


def _lbfgs(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    solve: Callable[[Floats], Floats],
    longest_step: Floats,
    history: History,
    *,
    tolerance: float,
    iterations: int,
) -> tuple[Floats, bool]:
    """The point reached, and whether the gain still to be had is below `tolerance`.

    `solve` applies the inverse of an approximate Hessian, so the first step is a Newton step of EM. No coordinate moves
    by more than its `longest_step` at once. `history` is extended, so that a later call can go on from it.
    """
    point = start
    value, gradient = objective(point)
    for _ in range(iterations):
        direction = -_apply_inverse(gradient, history, solve)
        gain = -float(gradient @ direction)
        if abs(gain) < tolerance + 1e-11 * abs(value):
            return point, True
        length = 1 / max(1.0, float(np.abs(direction / longest_step).max()))
        for _ in range(25):
            new_value, new_gradient = objective(point + length * direction)
            if new_value <= value - 1e-4 * length * abs(gain):
                break
            length /= 3
        else:
            return point, False
        step, change = length * direction, new_gradient - gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        point, value, gradient = point + step, new_value, new_gradient
    return point, False


def _apply_inverse(gradient: Floats, history: History, solve: Callable[[Floats], Floats]) -> Floats:
    vector, factors = gradient, []
    for step, change, curvature in reversed(history):
        factors.append(step @ vector / curvature)
        vector = vector - factors[-1] * change
    vector = solve(vector)
    for (step, change, curvature), factor in zip(history, reversed(factors), strict=True):
        vector = vector + (factor - change @ vector / curvature) * step
    return vector
