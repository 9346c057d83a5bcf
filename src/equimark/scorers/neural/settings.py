"""The settings that all neural scorers share. docs/train.md and docs/methods.md explain them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from equimark.core.errors import UsageError
from equimark.core.settings import check_range
from equimark.scorers.neural.losses.contrastive import Form


@dataclass(frozen=True)
class NeuralSettings:
    epochs: int = 50
    batch_size: int = 24
    optimiser: Literal["adamw", "adam", "rmsprop"] = "adamw"
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["linear", "exponential"] = "linear"
    """Linear rises over the first tenth of the steps and falls to 0; exponential multiplies by `decay` each epoch."""
    decay: float = 1.0
    clip: float = 1.0
    dropout: float = 0.1
    dev_share: float = 0.15
    patience: int = 5
    """Stop after this many epochs without a better dev QWK; 0 never stops early."""
    average_weights: bool = False
    """Judge and keep each epoch's mean weights instead of its last, which smooths a constant learning rate's jitter."""
    slow_cells: float = 0.25
    """The share of an LSTM's cells that start with a memory as long as an essay, so that it can tell length."""
    ridge_start: bool = True
    """Start the score from a ridge regression on what the untrained network makes of the training essays."""
    weigh_by_certainty: bool = True
    device: Literal["auto", "cpu"] = "auto"
    precision: Literal["auto", "fp32"] = "auto"

    mse: float = 1.0
    sim: float = 0.0
    mr: float = 0.0
    cl: float = 0.0
    ce: float = 0.0
    """The weight of the level classifier's cross-entropy in stage 2, for the paper's equation 6."""
    margin: float = 0.0

    stage1_epochs: int = 2
    cl_form: Form = "ratio"
    lambda1: float = 5.0
    lambda2: float = 10.0
    balance: bool = True
    """Divide CL by λ1 + 2 λ2, its largest value in the ratio form, which puts it on the footing of MSE."""
    wide_from: int = 8
    """A scale with this many levels or more is cut into `bins` classes of equal width."""
    bins: int = 6
    split: float = 0.5
    """Negatives come from across the boundary between classes that has closest to this share of essays below it."""

    tune: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """Other values to try for some settings, one setting after another, keeping whichever is best on the dev split."""

    def __post_init__(self) -> None:
        check_range(self, 1, math.inf, "epochs", "batch_size")
        check_range(self, 2, math.inf, "bins", "wide_from")
        check_range(self, 1e-12, math.inf, "learning_rate", "clip", "lambda1")
        check_range(self, 0, math.inf, "weight_decay", "patience", "stage1_epochs", "margin", "lambda2")
        check_range(self, 0, math.inf, "mse", "sim", "mr", "cl", "ce")
        check_range(self, 0, 1, "decay", "dropout", "split", "slow_cells")
        check_range(self, 0.01, 0.5, "dev_share")
        if not (self.mse or self.sim or self.mr or self.ce):
            raise UsageError("one of the loss weights mse, sim, mr and ce must be above 0: cl alone trains no score")
        if self.classifier_scores and (self.sim or self.mr):
            raise UsageError("with ce and without mse the classifier gives the score, so sim and mr must be 0")

    @property
    def classifier_scores(self) -> bool:
        """Whether the score is the classifier's expected level, as under the paper's equation 6."""
        return self.ce > 0 and self.mse == 0
