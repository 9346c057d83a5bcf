"""The free parameters of a fit, their normal priors, and the linear map from them to coordinates.

The vector holds each free rater's deviations, then what raters share: common values, items and group means. Models,
constraints and anchors differ only in this map.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from equimark.core.arrays import Bools, Floats, Ints
from equimark.raters.coding import Coding
from equimark.raters.marks import Marks, Sparse, tally
from equimark.raters.parameters import LOCATION, SLOPE, STEPS, Facet, Parameters, contrasts
from equimark.raters.settings import RaterSettings

USUAL_SPREADS = (0.25, 0.5, 0.3, 0.25)
"""How much raters usually differ, as SDs: in log α, in β, in how far apart their steps lie, and in the steps' rest."""

_FLAT = 30.0
"""Maximum likelihood's prior SD: too wide to move an estimate that the data determine, yet it keeps all finite.

A rater who has no finite estimate gets an SD of 1 around the pooled values instead.
"""
_OWN_STEP_SHAPES = 10
"""On a wide scale, shrinkage leaves a rater this many smooth ways to depart from the common steps."""


@dataclass(frozen=True, eq=False)
class Anchor:
    """An earlier fit, whose raters and items are held fixed."""

    coding: Coding
    model: str
    parameters: Parameters
    severity_se: Floats
    spreads: tuple[float, ...]
    """As `USUAL_SPREADS`. New raters are shrunk toward the typical one by these."""
    n_reference_raters: int
    n_reference_items: int
    halo: float | None = None
    """The variance of the essay × rater term, where it was measured."""

    @cached_property
    def reference(self) -> Parameters:
        """The raters and items of the first fit, whose average defines the adjusted score from then on."""
        raters, items = self.parameters.raters, self.parameters.items
        n, m = self.n_reference_raters, self.n_reference_items
        return Parameters(
            Facet(raters.names[:n], raters.coordinates[:n]),
            Facet(items.names[:m], items.coordinates[:m]),
            self.coding.weights(items.names[:m]),
        )


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """Groups of raters whose essays get their own mean ability."""

    group: Ints
    """Per rater; −1 keeps the mean at 0."""
    sd: float
    centred: Sparse | None = None
    """Rows of weights over the groups, whose sums are held at 0."""


@dataclass(frozen=True, eq=False)
class Layout:
    marks: Marks
    base: Floats
    """The coordinates of the raters, then of the items, when the vector is 0."""
    to_facets: Sparse
    free_raters: Ints
    own_columns: Ints
    """The coordinates in which each free rater deviates."""
    common_columns: Ints
    shared_precision: Sparse
    own_sd: Floats
    """The prior SD of each of `own_columns`, unless it is estimated."""
    own_scale: Floats
    """For each free rater, a factor on those SDs."""

    @property
    def size(self) -> int:
        return int(self.to_facets.shape[1])

    @property
    def n_own(self) -> int:
        return len(self.free_raters) * len(self.own_columns)

    @cached_property
    def to_cells(self) -> Sparse:
        width = self.base.shape[1]
        rater, item = self.marks.cell_rater, len(self.marks.raters) + self.marks.cell_item
        rows = [(facet[:, None] * width + np.arange(width)).ravel() for facet in (rater, item)]
        return self.to_facets[rows[0]] + self.to_facets[rows[1]]

    @cached_property
    def from_cells(self) -> Sparse:
        return self.to_cells.T.tocsr()

    @cached_property
    def mean_slope(self) -> Floats:
        """The weights by which the vector adds to the raters' mean log α."""
        n_raters, width = len(self.marks.raters), self.base.shape[1]
        weights: Floats = self.to_facets[SLOPE : n_raters * width : width].sum(axis=0) / n_raters
        return weights

    def precision(self, own_sd: Floats) -> Sparse:
        own, shared = np.arange(self.n_own), self.shared_precision.tocoo()
        rows, columns = (np.concatenate([own, self.n_own + index]) for index in shared.coords)
        values = np.concatenate([np.outer(self.own_scale, own_sd).ravel() ** -2.0, shared.data])
        return tally(rows, columns, (self.size, self.size), values)

    def facets(self, vector: Floats) -> tuple[Floats, Floats]:
        """The coordinates of the raters and of the items."""
        both = self.base + (self.to_facets @ vector).reshape(self.base.shape)
        return both[: len(self.marks.raters)], both[len(self.marks.raters) :]

    def cells(self, vector: Floats) -> Floats:
        raters, items = self.facets(vector)
        return raters[self.marks.cell_rater] + items[self.marks.cell_item]

    def parameters(self, vector: Floats) -> Parameters:
        raters, items = self.facets(vector)
        weights = self.marks.coding.weights(self.marks.items)
        return Parameters(Facet(self.marks.raters, raters), Facet(self.marks.items, items), weights)


def spread_of(columns: Ints) -> Ints:
    """Which of the four spreads governs each coordinate."""
    return np.minimum(columns, 3)


def lay_out(
    marks: Marks, settings: RaterSettings, anchor: Anchor | None, means: GroupMeans | None, *, pin_slope: bool
) -> Layout:
    """`pin_slope` keeps the common consistency at its prior centre, for ratings that say nothing about it."""
    n_raters, width = len(marks.raters), marks.n_levels + 1
    base = np.zeros((n_raters + len(marks.items), width))
    own, common = _columns(marks.n_levels, settings)
    free = np.arange(n_raters)
    own_sd, common_sd, item_sd = _prior_sds(marks.n_levels, settings)
    base[:n_raters, SLOPE] = np.log(1.7 if settings.priors == "uto" else min(2, 8 / (marks.n_levels - 1)))
    base[n_raters:, STEPS] = marks.coding.barriers(marks.items)
    item_basis = contrasts(len(marks.items))
    if pin_slope and settings.priors != "uto":
        common = common[common != SLOPE]
        own = own if settings.shrinks else own[own != SLOPE]
    elif settings.method == "ml":
        base[:n_raters, SLOPE] = pooled_values(marks)[SLOPE]
    if settings.method == "ml":
        base[:n_raters, LOCATION:-1] = pooled_values(marks)[LOCATION:]
    if anchor:
        known = anchor.parameters
        base[:n_raters, :-1] = known.raters.take(marks.raters)[:, :-1]
        base[n_raters:] = marks.coding.item_coordinates(known.items, marks.items)
        free, common = np.flatnonzero(known.raters.find(marks.raters) < 0), common[:0]
        new_items = known.items.find(marks.items) < 0
        item_basis = item_basis if new_items.all() else np.eye(len(marks.items))[:, new_items]
        own_sd = np.array(anchor.spreads)[spread_of(np.arange(marks.n_levels))] if settings.shrinks else own_sd

    own_scale = np.where((settings.method == "ml") & unbounded(marks, settings.model)[free], 1 / _FLAT, 1.0)

    def block(rows: Ints, columns: Ints, n_columns: int, values: Floats | None = None) -> Sparse:
        return tally(rows.ravel(), columns.ravel(), (base.size, n_columns), values)

    n_own = len(free) * len(own)
    blocks = [
        block(free[:, None] * width + own, np.arange(n_own), n_own),
        block(free[:, None] * width + common, np.tile(np.arange(len(common)), len(free)), len(common)),
    ]
    sds = [common_sd[common]]
    item, contrast = np.nonzero(item_basis)
    for column in _item_columns(marks, settings):
        rows = (n_raters + item) * width + column
        blocks.append(block(rows, contrast, item_basis.shape[1], item_basis[item, contrast]))
        sds.append(np.full(item_basis.shape[1], item_sd[column]))
    precision = sparse.diags_array(np.concatenate(sds) ** -2.0, format="csr")
    if means:
        members, n_groups = np.flatnonzero(means.group >= 0), int(means.group.max()) + 1
        blocks.append(block(members * width + width - 1, means.group[members], n_groups))
        held = 0 if means.centred is None else 1e4 * means.centred.T @ means.centred
        precision = sparse.block_diag([precision, sparse.eye_array(n_groups) / means.sd**2 + held], format="csr")
    return Layout(
        marks, base, sparse.hstack(blocks, format="csr"), free, own, common, precision, own_sd[own], own_scale
    )


def pooled_values(marks: Marks) -> Floats:
    """Rough coordinates of one rater for all, that give the marks their mean and variance within and between essays."""
    level = marks.level - marks.item_means[marks.item]
    total = max(float(level.var()), 0.1)
    spare = len(marks) - len(marks.essays)
    squares = float((level**2).sum() - (np.bincount(marks.essay, level) ** 2 / marks.per_essay).sum())
    within = np.clip((squares + 2 * total) / (spare + 5), 0.1 * total, 0.8 * total)
    between = np.sqrt(total - within)
    thresholds = np.clip((np.arange(1, marks.n_levels) - 0.5 - marks.level.mean()) / between, -10, 10)
    return np.array([np.log(between / within), thresholds.mean(), *(thresholds @ contrasts(marks.n_levels - 1))])


def unbounded(marks: Marks, model: str) -> Bools:
    """The raters whose likelihood has no finite maximum, because of the levels that they never used."""
    used = marks.rater_levels[:, marks.possible] > 0
    bounded = used[:, 1:].any(axis=1) & used[:, :-1].any(axis=1) if model == "mfrm" else used.all(axis=1)
    return ~np.asarray(bounded)


def _columns(n_levels: int, settings: RaterSettings) -> tuple[Ints, Ints]:
    """The coordinates in which raters differ, and those that have a common value."""
    every = np.arange(n_levels)
    own = {"gmfrm": every, "steps": every[1:], "mfrm": every[1:2]}[settings.model]
    if not settings.shrinks:
        return own, np.setdiff1d(every, own)
    return own[own < 2 + _OWN_STEP_SHAPES], every


def _item_columns(marks: Marks, settings: RaterSettings) -> list[int]:
    """The coordinates in which items differ. On scales of their own, these include how far apart the steps lie."""
    columns = [SLOPE, LOCATION] if settings.model == "gmfrm" else [LOCATION]
    return [*columns, STEPS.start] if marks.coding.criteria and marks.n_levels > 2 else columns


def _prior_sds(n_levels: int, settings: RaterSettings) -> tuple[Floats, Floats, Floats]:
    """By coordinate: for a rater's deviation, the common value, and an item."""

    def sds(slope: float, location: float, steps: float) -> Floats:
        return np.array([slope, location, *[steps] * (n_levels - 2)], dtype=float)

    if settings.method == "ml":
        return sds(_FLAT / 3, _FLAT, _FLAT), sds(_FLAT / 3, _FLAT, _FLAT), sds(3, _FLAT, _FLAT)
    if settings.priors == "uto":
        return sds(0.5, 1, 1), sds(0.5, 1, 1), sds(0.5, 1, 1)
    own = np.array(USUAL_SPREADS)[spread_of(np.arange(n_levels))]
    return own, sds(0.75, 3, 2 + n_levels / 2), sds(0.5, 2, 0.6 * n_levels**0.5)
