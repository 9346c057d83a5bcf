"""Where training starts: an LSTM that can tell length, a layer that averages, and outputs from a ridge regression.

All are ours. Neither paper has them, and none changes what its network can compute.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from equimark.core.arrays import Floats

REFINING_RATE = 0.1
"""The layers that a ridge start rests on are only to be refined, so they get this share of their learning rate."""
_PENALTIES = np.logspace(-4, 1, 21)
"""Relative to the features' sum of squares."""


def add_slow_cells(lstm: nn.LSTM, share: float, longest: float) -> None:
    """Make a share of the cells fill slowly, over 2 to `longest` steps: Tallec & Ollivier's chrono initialisation.

    Other cells forget within a few steps, so a mean over their states says almost nothing about an essay's length.
    """
    if not (count := round(share * lstm.hidden_size)):
        return
    _, _, bias, second_bias = (weight.data.view(4, lstm.hidden_size, -1) for weight in lstm.parameters())
    log_spans = torch.linspace(math.log(2), math.log(longest), count)[:, None]
    admit, keep, content, _ = bias[:, :count]
    admit.copy_(-log_spans)
    keep.copy_(log_spans)
    content.copy_(torch.randn(count, 1).sign())
    second_bias[:, :count] = 0


def average_tokens(layer: Any, pooler: nn.Module) -> None:
    """Make a BERT layer add the mean of all its inputs to each one, and the pooler pass that on.

    A pretrained last layer keeps what its own task needed, such as the topic, and drops much of how a text is written.
    The layer also loses its dropout, whose noise would be far larger than the differences between essays' means.
    """
    attention, passing = layer.attention, [part for part in pooler.modules() if isinstance(part, nn.Linear)]
    for linear in (attention.self.value, attention.output.dense, *passing):
        nn.init.eye_(linear.weight)
        nn.init.zeros_(linear.bias)
    for weight in (*attention.self.query.parameters(), *layer.output.dense.parameters()):
        nn.init.zeros_(weight)
    for part in (attention.output, layer.output):
        part.LayerNorm.reset_parameters()
        part.dropout.p = 0


def ridge(features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The weights (traits × features) and biases of a ridge regression for each trait. NaN in `targets` is a gap."""
    x, weights, biases = features.cpu().double().numpy(), [], []
    for y in targets.cpu().double().numpy().T:
        known = ~np.isnan(y)
        centre, mean = x[known].mean(axis=0), y[known].mean()
        weights.append(_centred_ridge(x[known] - centre, y[known] - mean))
        biases.append(mean - centre @ weights[-1])
    return features.new_tensor(np.array(weights)), features.new_tensor(biases)


def _centred_ridge(x: Floats, y: Floats) -> Floats:
    """With the penalty that has the least leave-one-out error."""
    variances, directions = np.linalg.eigh(x.T @ x)
    rotated = x @ directions
    inverses = 1 / (variances[:, None] + _PENALTIES * max(variances.sum(), 1e-6))
    candidates = (rotated.T @ y)[:, None] * inverses
    leverages = 1 / len(y) + rotated**2 @ inverses
    errors = (y[:, None] - rotated @ candidates) / np.maximum(1 - leverages, 1e-9)
    weights: Floats = directions @ candidates[:, (errors**2).sum(axis=0).argmin()]
    return weights
