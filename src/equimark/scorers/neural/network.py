"""What the training loop needs from a network, and the parts that all networks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

OverEssays = Callable[[Callable[[Sequence[Any]], Tensor]], Tensor]
"""Runs a function of a batch over some essays, without dropout or gradients, and joins its rows."""


@dataclass(frozen=True)
class Shape:
    """The sizes that come from the training data."""

    n_traits: int
    n_classes: int


class Network(nn.Module, ABC):
    """Essays to standardised scores and an embedding e. The level classifier and the contrastive loss act on e."""

    units: Tensor
    """2 × traits: the mean and SD of the training targets."""
    level_means: Tensor
    """Classes × width: the mean embedding of each class after stage 1."""
    class_scores: Tensor
    """Classes × traits: the mean standardised target of each class."""

    def __init__(self, shape: Shape, width: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, shape.n_classes)
        self.register_buffer("units", torch.tensor([[0.0], [1.0]]).repeat(1, shape.n_traits))
        self.register_buffer("level_means", torch.zeros(shape.n_classes, width))
        self.register_buffer("class_scores", torch.zeros(shape.n_classes, shape.n_traits))

    @abstractmethod
    def read(self, text: str) -> Any:
        """An essay as the network takes it. Cheap, and done once per essay."""

    @abstractmethod
    def encode(self, essays: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """The scores (essays × traits) and the embeddings (essays × width). Padding must affect neither."""

    @abstractmethod
    def start(self, over_training_essays: OverEssays, targets: Tensor) -> None:
        """Fit the output layers by ridge regression, as each stage begins. The targets are standardised."""

    def forward(self, essays: Sequence[Any]) -> Tensor:
        """Scores, class logits and embedding side by side, so that processes can exchange them in one piece."""
        scores, embeddings = self.encode(essays)
        return torch.cat([scores.float(), self.classifier(embeddings).float(), embeddings.float()], dim=1)

    def parts(self, outputs: Tensor, classifier_scores: bool) -> tuple[Tensor, Tensor, Tensor]:
        """`forward`'s result as scores, logits and embeddings."""
        scores, logits, embeddings = outputs.split([self.units.shape[1], *self.level_means.shape], dim=1)
        return logits.softmax(dim=1) @ self.class_scores if classifier_scores else scores, logits, embeddings

    @property
    def device(self) -> torch.device:
        return self.units.device

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimiser. A group without `lr` gets the setting `learning_rate`."""
        return [{"params": [weight for weight in self.parameters() if weight.requires_grad]}]

    def unprepared(self, essay: Any) -> bool:
        """Whether `prepare` has work to do for this essay."""
        return False

    def prepare(self, essay: Any) -> None:
        """Do ahead of training whatever can be done once and kept."""

    def stop_caching(self) -> None:
        """From now on, leave nothing of an essay on the disk."""

    def learned(self) -> dict[str, Tensor]:
        """A copy of everything that training changes."""
        frozen = {name for name, weight in self.named_parameters(remove_duplicate=False) if not weight.requires_grad}
        return {name: value.detach().cpu().clone() for name, value in self.state_dict().items() if name not in frozen}

    def load_learned(self, values: dict[str, Tensor]) -> None:
        if missing := self.learned().keys() ^ values.keys():
            raise KeyError(min(missing))
        self.load_state_dict(values, strict=False)


def by_similar_length(lengths: Sequence[int], slack: int) -> list[list[int]]:
    """Positions in groups that each waste at most `slack` tokens on padding, longest first.

    Batches are drawn at random, since a batch of similar lengths holds similar scores and learns badly. Running
    one in such groups gives the same result without paying for its padding.
    """
    groups: list[list[int]] = []
    waste = 0
    for position in sorted(range(len(lengths)), key=lambda position: -lengths[position]):
        waste += lengths[groups[-1][0]] - lengths[position] if groups else slack + 1
        if waste > slack:
            groups.append([])
            waste = 0
        groups[-1].append(position)
    return groups


def in_original_order(groups: list[list[int]], results: list[Tensor]) -> Tensor:
    """Undo `by_similar_length` on the groups' results."""
    return torch.cat(results)[torch.tensor([position for group in groups for position in group]).argsort()]


def in_full_precision(layer: nn.Module, inputs: Tensor) -> Any:
    """For output layers and recurrences: bfloat16 has too few digits for a score, or for a long sum."""
    with torch.autocast(inputs.device.type, enabled=False):
        return layer(inputs.float())
