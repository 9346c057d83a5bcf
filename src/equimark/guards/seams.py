"""Where two texts were joined, the words that each keeps using stop crossing the join.

Cut an essay at a share f of its length. In one text, a word that is used k times lies wholly on one side with chance
p = f^k + (1 − f)^k. Each word that does is evidence of a seam, the more so the smaller p is.
"""

import numpy as np

from equimark.core.arrays import Floats
from equimark.guards.guard import Case
from equimark.text.ragged import Ragged

CUTS = np.linspace(0.12, 0.88, 16)
_MOST_USES = 30
_CROSSING = 0.15
"""How much less often a word crosses a seam than any other place."""

_USES = np.arange(_MOST_USES + 1)[:, None]
_ONE_SIDED = np.minimum(CUTS**_USES + (1 - CUTS) ** _USES, 1)
_WEIGHT = np.log1p(_CROSSING * (1 - _ONE_SIDED) / _ONE_SIDED)
_VARIANCE = _ONE_SIDED * (1 - _ONE_SIDED) * _WEIGHT**2


def seams(case: Case) -> Floats:
    """For each essay and each of `CUTS`, the evidence in standard deviations."""
    words, (earlier, later) = case.words, case.recurring_words
    if not len(earlier):
        return np.zeros((len(words.lengths), len(CUTS)))
    chains = np.flatnonzero(np.append(True, earlier[1:] != later[:-1]))
    order = np.argsort(earlier[chains])
    first, last = earlier[chains][order], later[np.append(chains[1:], len(later)) - 1][order]
    uses = np.minimum(np.diff(chains, append=len(later))[order] + 1, _MOST_USES)
    essay = words.essay[first]
    start, end = ((places - words.starts[essay] + 0.5) / words.lengths[essay] for places in (first, last))
    one_sided = (start[:, None] > CUTS) | (end[:, None] < CUTS)
    rows = Ragged(np.searchsorted(essay, np.arange(len(words.lengths) + 1)))
    excess = rows.sums((one_sided - _ONE_SIDED.take(uses, axis=0)) * _WEIGHT.take(uses, axis=0))
    return excess / np.sqrt(rows.sums(_VARIANCE.take(uses, axis=0)) + 1)
