"""The weighted sum of losses for one batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from equimark.core.arrays import Ints
from equimark.scorers.neural.classes import Classes
from equimark.scorers.neural.losses.contrastive import contrastive
from equimark.scorers.neural.losses.marginal import MarginalLikelihood
from equimark.scorers.neural.losses.mse import mse
from equimark.scorers.neural.losses.ranking import margin_ranking
from equimark.scorers.neural.losses.similarity import similarity
from equimark.scorers.neural.network import Network
from equimark.scorers.neural.settings import NeuralSettings


@dataclass(frozen=True, eq=False)
class Objective:
    """MSE and MR see standardised scores, so a weight means the same on every scale. SIM sees the targets' units."""

    network: Network
    settings: NeuralSettings
    targets: Tensor
    """Standardised, essays × traits, NaN for gaps."""
    weights: Tensor
    classes: Classes
    marginal: MarginalLikelihood | None = None
    """Where given, it takes the place and the weight of MSE."""

    def loss_weights(self, stage: int) -> dict[str, float]:
        """Stage 1 trains the level classifier alone; stage 2 trains the score."""
        if stage == 1:
            return {"ce": 1.0}
        s = self.settings
        cl = s.cl / (s.lambda1 + 2 * s.lambda2) if s.balance else s.cl
        weights = {
            "nll" if self.marginal else "mse": s.mse,
            "sim": s.sim,
            "mr": s.mr,
            "ce": s.ce,
            "cl": cl if self.classes.count > 1 else 0,
        }
        return {name: weight for name, weight in weights.items() if weight}

    def terms(self, outputs: Tensor, rows: Ints, stage: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """Each loss that the stage uses, already weighted."""
        scores, logits, embeddings = self.network.parts(outputs, self.settings.classifier_scores)
        has_class = self.classes.of_essay[rows] >= 0
        own, classified = self.classes.of_essay[rows][has_class], torch.as_tensor(has_class, device=outputs.device)
        terms = {}
        for name, weight in self.loss_weights(stage).items():
            if self.marginal and name == "nll":
                term = self.marginal(self.network.units[0, 0] + self.network.units[1, 0] * scores[:, 0], rows)
            elif name not in ("ce", "cl"):
                term = self._mean_over_traits(name, scores, rows)
            elif not len(own):
                term = outputs.sum() * 0
            elif name == "ce":
                term = torch.nn.functional.cross_entropy(logits[classified], torch.as_tensor(own, device=logits.device))
            else:
                means, s = self.network.level_means, self.settings
                negatives = means[self.classes.negatives(own, rng).tolist()]
                term = contrastive(
                    embeddings[classified], means[own.tolist()], negatives, s.cl_form, s.lambda1, s.lambda2
                )
            terms[name] = weight * term
        return terms

    def _mean_over_traits(self, name: str, scores: Tensor, rows: Ints) -> Tensor:
        targets, weights = self.targets[rows.tolist()], self.weights[rows.tolist()]
        losses = []
        for trait, (mean, sd) in enumerate(self.network.units.T):
            known = ~targets[:, trait].isnan()
            if not known.any():
                continue
            p, y = scores[known, trait], targets[known, trait]
            if name == "mse":
                losses.append(mse(p, y, weights[known, trait]))
            elif name == "sim":
                labels = mean + sd * y
                losses.append(similarity(mean + sd * p, labels * (labels.abs() > 1e-5 * sd)))  # a 0 stays exactly 0
            else:
                losses.append(margin_ranking(p, y, self.settings.margin))
        return torch.stack(losses).mean()
