"""The free parameters of a fit, their normal priors, and the linear map from them to coordinates.

The vector holds each free rater's deviations, then what raters share: common values, items and group means. Models,
constraints and anchors differ only in this map.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.core.scale import Scale
from equimark.raters.marks import Marks, Sparse, tally
from equimark.raters.parameters import LOCATION, SLOPE, Facet, Parameters, contrasts
from equimark.raters.settings import RaterSettings

USUAL_SPREADS = (0.25, 0.5, 0.3, 0.25)
"""How much raters usually differ, as SDs: in log α, in β, in how far apart their steps lie, and in the steps' rest."""

_OWN_STEP_SHAPES = 10
"""On a wide scale, shrinkage leaves a rater this many smooth ways to depart from the common steps."""


@dataclass(frozen=True, eq=False)
class Anchor:
    """An earlier fit, whose raters and items are held fixed."""

    scale: Scale
    model: str
    parameters: Parameters
    severity_se: Floats
    spreads: tuple[float, ...]
    """As `USUAL_SPREADS`. New raters are shrunk toward the typical one by these."""
    n_reference_raters: int
    n_reference_items: int

    @cached_property
    def reference(self) -> Parameters:
        """The raters and items of the first fit, whose average defines the adjusted score from then on."""
        raters, items = self.parameters.raters, self.parameters.items
        n, m = self.n_reference_raters, self.n_reference_items
        return Parameters(
            Facet(raters.names[:n], raters.coordinates[:n]), Facet(items.names[:m], items.coordinates[:m])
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
    def mean_slope(self) -> Floats:
        """The weights by which the vector adds to the raters' mean log α."""
        n_raters, width = len(self.marks.raters), self.base.shape[1]
        weights: Floats = self.to_facets[SLOPE : n_raters * width : width].sum(axis=0) / n_raters
        return weights

    def precision(self, own_sd: Floats) -> Sparse:
        own = sparse.diags_array(np.tile(own_sd**-2.0, len(self.free_raters)))
        return sparse.block_diag([own, self.shared_precision], format="csr")

    def facets(self, vector: Floats) -> tuple[Floats, Floats]:
        """The coordinates of the raters and of the items."""
        both = self.base + (self.to_facets @ vector).reshape(self.base.shape)
        return both[: len(self.marks.raters)], both[len(self.marks.raters) :]

    def cells(self, vector: Floats) -> Floats:
        raters, items = self.facets(vector)
        return raters[self.marks.cell_rater] + items[self.marks.cell_item]

    def parameters(self, vector: Floats) -> Parameters:
        raters, items = self.facets(vector)
        return Parameters(Facet(self.marks.raters, raters), Facet(self.marks.items, items))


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
    item_basis = contrasts(len(marks.items))
    if pin_slope and settings.priors != "uto":
        common = common[common != SLOPE]
        own = own if settings.shrinks else own[own != SLOPE]
    if anchor:
        known = anchor.parameters
        base[:n_raters, :-1] = known.raters.take(marks.raters)[:, :-1]
        base[n_raters:] = known.items.take(marks.items)
        free, common = np.flatnonzero(known.raters.find(marks.raters) < 0), common[:0]
        new_items = known.items.find(marks.items) < 0
        item_basis = item_basis if new_items.all() else np.eye(len(marks.items))[:, new_items]
        own_sd = np.array(anchor.spreads)[spread_of(np.arange(marks.n_levels))] if settings.shrinks else own_sd

    def block(rows: Ints, columns: Ints, n_columns: int, values: Floats | None = None) -> Sparse:
        return tally(rows.ravel(), columns.ravel(), (base.size, n_columns), values)

    n_own = len(free) * len(own)
    blocks = [
        block(free[:, None] * width + own, np.arange(n_own), n_own),
        block(free[:, None] * width + common, np.tile(np.arange(len(common)), len(free)), len(common)),
    ]
    sds = [common_sd[common]]
    item, contrast = np.nonzero(item_basis)
    for column in (SLOPE, LOCATION) if settings.model == "gmfrm" else (LOCATION,):
        rows = (n_raters + item) * width + column
        blocks.append(block(rows, contrast, item_basis.shape[1], item_basis[item, contrast]))
        sds.append(np.full(item_basis.shape[1], item_sd[column]))
    precision = sparse.diags_array(np.concatenate(sds) ** -2.0, format="csr")
    if means:
        members, n_groups = np.flatnonzero(means.group >= 0), int(means.group.max()) + 1
        blocks.append(block(members * width + width - 1, means.group[members], n_groups))
        held = 0 if means.centred is None else 1e4 * means.centred.T @ means.centred
        precision = sparse.block_diag([precision, sparse.eye_array(n_groups) / means.sd**2 + held], format="csr")
    return Layout(marks, base, sparse.hstack(blocks, format="csr"), free, own, common, precision, own_sd[own])


def _columns(n_levels: int, settings: RaterSettings) -> tuple[Ints, Ints]:
    """The coordinates in which raters differ, and those that have a common value."""
    every = np.arange(n_levels)
    own = {"gmfrm": every, "steps": every[1:], "mfrm": every[1:2]}[settings.model]
    if settings.priors == "uto":
        return own, np.setdiff1d(every, own)
    return (own[own < 2 + _OWN_STEP_SHAPES] if settings.shrinks else own), every


def _prior_sds(n_levels: int, settings: RaterSettings) -> tuple[Floats, Floats, Floats]:
    """By coordinate: for a rater's deviation, the common value, and an item."""

    def sds(slope: float, location: float, steps: float) -> Floats:
        return np.array([slope, location, *[steps] * (n_levels - 2)], dtype=float)

    if settings.method == "ml":
        # Too wide to move an estimate that the data determine; they keep the others finite.
        return sds(3, 30, 30), sds(10, 30, 30), sds(3, 30, 30)
    if settings.priors == "uto":
        return sds(0.5, 1, 1), sds(0.5, 1, 1), sds(0.5, 1, 1)
    return np.array(USUAL_SPREADS)[spread_of(np.arange(n_levels))], sds(0.75, 3, 2 + n_levels / 2), sds(0.5, 2, 0)
