"""Groups of raters who are linked, but by so few essays that one mean ability for all would outweigh the links."""

import numpy as np
from scipy import linalg, sparse

from equimark.core.arrays import Floats, Ints
from equimark.raters.layout import GroupMeans
from equimark.raters.marks import Marks, Sparse, tally

_WEAK = 0.15
"""A group is weakly linked when outsiders hold less than this share of the marking of its essays."""
_MOST_GROUPS, _MOST_RATERS = 200, 1200
_MEAN_SD = 0.5


def group_means(marks: Marks, panel: Ints, anchored: Ints) -> GroupMeans | None:
    """The means that the links can determine, if there are any. `panel` counts from 0, by rater.

    A panel's own mean stays at 0 unless one of its raters is `anchored`.
    """
    group = _weak_groups(marks, panel)
    group_panel = np.zeros(group.max() + 1, dtype=int)
    group_panel[group] = panel
    floating = np.isin(group_panel, panel[anchored])
    free = floating | (np.bincount(group_panel)[group_panel] > 1)
    if not 0 < free.sum() <= _MOST_GROUPS:
        return None
    number = np.where(free, np.cumsum(free) - 1, -1)
    held = np.flatnonzero(free & ~floating)
    weight = np.bincount(group, marks.per_rater)[held] / np.bincount(panel, marks.per_rater)[group_panel[held]]
    centred = tally(group_panel[held], number[held], (panel.max() + 1, int(free.sum())), weight)
    return GroupMeans(number[group], _MEAN_SD, centred)


def _weak_groups(marks: Marks, panel: Ints) -> Ints:
    """Each rater's group: the panels, split again and again wherever a cut is weak."""
    readers = marks.readers
    per_essay = np.diff(readers.indptr)
    sizes = np.bincount(panel)
    waiting = [np.flatnonzero(panel == p) for p in np.flatnonzero((sizes > 1) & (sizes <= _MOST_RATERS))]
    group = panel.copy()
    if not waiting or len(waiting) > _MOST_GROUPS:
        return group
    # An essay that very many raters marked adds little to any one link, and would fill the whole table.
    weight = np.where(per_essay <= 200, 1 / per_essay, 0)
    weighted = sparse.csr_array((np.repeat(weight, per_essay), readers.indices, readers.indptr), readers.shape)
    shared: Sparse = readers.T @ weighted
    volume = np.bincount(readers.indices).astype(float)
    unshared = volume - shared.sum(axis=1)
    while waiting and group.max() - panel.max() < _MOST_GROUPS:
        members = waiting.pop()
        within = shared if len(members) == len(panel) else shared[members][:, members]
        parts = _split(within.toarray() + np.diag(unshared[members]), volume[members])
        for part in parts[1:]:
            group[members[part]] = group.max() + 1
        waiting += [members[part] for part in parts if len(part) > 1]
    return group


def _split(shared: Floats, volume: Floats) -> list[Ints]:
    """The parts of one group, or none if it is well linked. The cut is sought along the Fiedler vector."""
    n = len(volume)
    alone = 1 - np.diagonal(shared) / volume < _WEAK
    if alone.any():
        parts = [np.flatnonzero(~alone), *np.flatnonzero(alone)[:, None]]
        return [part for part in parts if len(part)]
    laplacian = (np.diag(shared.sum(axis=1)) - shared) / np.sqrt(np.outer(volume, volume))
    order = np.argsort(linalg.eigh(laplacian, subset_by_index=(1, 1))[1][:, 0] / np.sqrt(volume))
    upper = np.triu(shared[np.ix_(order, order)], 1)
    cut = np.cumsum(upper.sum(axis=1) - upper.sum(axis=0))[: n - 1]
    left = np.cumsum(volume[order])[: n - 1]
    conductance = cut / np.minimum(left, volume.sum() - left)
    best = int(conductance.argmin()) + 1
    return [order[:best], order[best:]] if conductance[best - 1] < _WEAK else []
