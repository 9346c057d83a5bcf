"""End-to-end training: the loss is the raw ratings' marginal likelihood, and the raters are learned with the network.

    L_j = −log ∫ N(θ; f(text_j) + u_panel, σ²) Π_ratings P(level | θ, rater, item) dθ

P is the rater model of `raters.parameters`, with its priors on the raters.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from equimark.core.arrays import Ints
from equimark.raters import RaterFit
from equimark.raters.parameters import GROUP_MEAN, LOCATION, SLOPE, level_design
from equimark.scorers.protocol import Marking

_NODES = np.linspace(-6, 6, 97)
"""In SDs of the prior."""
_FIRST_SIGMA = 0.7


class _Sparse(nn.Module):
    """A fixed sparse matrix times a vector, by indexing, which every device can do."""

    rows: Tensor
    columns: Tensor
    values: Tensor

    def __init__(self, matrix: Any) -> None:
        super().__init__()
        entries, self.height = matrix.tocoo(), matrix.shape[0]
        for name, values in (("rows", entries.row), ("columns", entries.col)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.long), persistent=False)
        self.register_buffer("values", torch.tensor(entries.data, dtype=torch.float32), persistent=False)

    def forward(self, vector: Tensor) -> Tensor:
        return vector.new_zeros(self.height).index_add(0, self.rows, self.values * vector[self.columns])


class MarginalLikelihood(nn.Module):
    """Starts from the raters of `marking.fit`. `n_essays` share the raters' prior between them."""

    start: Tensor
    base: Tensor
    design: Tensor
    nodes: Tensor

    def __init__(self, marking: Marking, n_essays: int) -> None:
        super().__init__()
        self.marking, self.n_essays = marking, n_essays
        estimate, marks = marking.fit.estimate, marking.fit.marks
        layout = estimate.layout
        self.change = nn.Parameter(torch.zeros(layout.size))
        self.log_sigma = nn.Parameter(torch.tensor(math.log(_FIRST_SIGMA)))
        self.to_cells, self.precision = _Sparse(layout.to_cells), _Sparse(layout.precision(estimate.own_sd))
        base, design = layout.cells(np.zeros(layout.size)), level_design(marks.n_levels)
        for name, values in {"start": estimate.vector, "base": base, "design": design, "nodes": _NODES}.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self._ratings = np.split(np.argsort(marks.essay, kind="stable"), np.cumsum(marks.per_essay)[:-1])

    def forward(self, abilities: Tensor, rows: Ints) -> Tensor:
        """The mean of L over the training essays `rows`, at their predicted `abilities`, plus the prior's share."""
        vector = self.start + self.change
        prior: Tensor = vector @ self.precision(vector) / 2
        return prior / self.n_essays - self.log_likelihoods(abilities, rows).mean()

    def log_likelihoods(self, abilities: Tensor, rows: Ints) -> Tensor:
        marks, device = self.marking.fit.marks, abilities.device
        own = [self._ratings[essay] for essay in self.marking.essays[rows]]
        ratings = np.concatenate(own)
        owner = torch.tensor(np.repeat(np.arange(len(rows)), list(map(len, own))), device=device)
        cells = (self.base + self.to_cells(self.start + self.change).view(self.base.shape))[
            marks.cell[ratings].tolist()
        ]

        theta = (abilities[owner] + cells[:, GROUP_MEAN])[:, None] + self.log_sigma.exp() * self.nodes
        levels, thresholds = torch.arange(marks.n_levels, device=device), cells[:, LOCATION:GROUP_MEAN] @ self.design.T
        logits = cells[:, SLOPE, None, None].exp() * (theta[:, :, None] * levels - thresholds[:, None])
        given = logits.log_softmax(dim=2)[list(range(len(ratings))), :, marks.level[ratings].tolist()]
        by_essay = given.new_zeros(len(rows), len(self.nodes)).index_add(0, owner, given)
        return torch.logsumexp(by_essay + (-(self.nodes**2) / 2).log_softmax(dim=0), dim=1)

    def raters(self) -> RaterFit:
        """The fit with the raters as learned. Its abilities are still those of the start."""
        fit = self.marking.fit
        vector = fit.estimate.vector + self.change.detach().cpu().double().numpy()
        return replace(fit, estimate=replace(fit.estimate, vector=vector))
