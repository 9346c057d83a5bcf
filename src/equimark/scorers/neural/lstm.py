"""Taghipour & Ng's scorer: embedding → LSTM → dropout → mean over time → linear → sigmoid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from equimark.core.settings import check_range
from equimark.core.targets import Targets
from equimark.scorers.neural import vocabulary
from equimark.scorers.neural.network import (
    Network,
    OverEssays,
    Shape,
    by_similar_length,
    in_full_precision,
    in_original_order,
)
from equimark.scorers.neural.scorer import NeuralScorer
from equimark.scorers.neural.settings import NeuralSettings
from equimark.scorers.neural.start import REFINING_RATE, add_slow_cells, ridge
from equimark.scorers.protocol import State

_PADDING_SLACK = 600


@dataclass(frozen=True)
class LstmSettings(NeuralSettings):
    batch_size: int = 32
    optimiser: Literal["adamw", "adam", "rmsprop"] = "rmsprop"
    schedule: Literal["linear", "exponential"] = "exponential"
    clip: float = 10.0
    dropout: float = 0.5
    average_weights: bool = True
    precision: Literal["auto", "fp32"] = "fp32"

    vocabulary_size: int = 4000
    embedding_size: int = 50
    """Pretrained vectors bring their own."""
    embedding_dropout: float = 0.5
    hidden_size: int = 64
    vectors: str | None = None
    max_tokens: int = 5000
    ability_limit: float = 0.0
    """If above 0, the sigmoid spans abilities from minus this to plus this. Otherwise it spans the training targets."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 1, math.inf, "vocabulary_size", "embedding_size", "hidden_size", "max_tokens")
        check_range(self, 0, math.inf, "ability_limit")
        check_range(self, 0, 1, "embedding_dropout")


class LstmNetwork(Network):
    ends: Tensor

    def __init__(self, words: Sequence[str], directions: int, shape: Shape, settings: LstmSettings) -> None:
        super().__init__(shape, directions * settings.hidden_size)
        self.numbers = {word: number for number, word in enumerate(words)}
        self.settings = settings
        self.embedding = nn.Embedding(len(words), settings.embedding_size)
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)
        self.embedding_dropout = nn.Dropout(settings.embedding_dropout)
        self.directions = nn.ModuleList(_keras_lstm(settings) for _ in range(directions))
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(directions * settings.hidden_size, shape.n_traits)
        nn.init.xavier_uniform_(self.head.weight)
        self.register_buffer("ends", torch.zeros(2, shape.n_traits))

    def read(self, text: str) -> Tensor:
        tokens = vocabulary.tokenise(text)[: self.settings.max_tokens] or [vocabulary.UNKNOWN]
        return torch.tensor([self.numbers.get(token, self.numbers[vocabulary.UNKNOWN]) for token in tokens])

    def parameter_groups(self) -> list[dict[str, Any]]:
        if not self.settings.ridge_start:
            return super().parameter_groups()
        trained = dict(self.named_parameters())
        fitted = [trained.pop(name) for name in list(trained) if name.startswith(("directions.", "head."))]
        rate = self.settings.learning_rate * REFINING_RATE
        return [{"params": list(trained.values())}, {"params": fitted, "lr": rate}]

    def start(self, over_training_essays: OverEssays, targets: Tensor) -> None:
        """The regression is on the sigmoid's tangent at the mean, and sees dropout's noise as training will."""
        means = over_training_essays(lambda essays: self.train().encode(essays)[1])
        low, high = self.ends
        shares = (self.units[0] + self.units[1] * targets - low) / (high - low).clamp(min=1e-9)
        mean = shares.nanmean(dim=0).clamp(1e-3, 1 - 1e-3)
        weights, biases = ridge(means, mean.logit() + (shares - mean) / (mean * (1 - mean)))
        self.head.weight.data.copy_(weights)
        self.head.bias.data.copy_(biases)

    def encode(self, essays: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        groups = by_similar_length([len(essay) for essay in essays], _PADDING_SLACK)
        means = in_original_order(groups, [self._mean_over_time([essays[at] for at in group]) for group in groups])
        scores = self.ends[0] + (self.ends[1] - self.ends[0]) * in_full_precision(self.head, means).sigmoid()
        return (scores - self.units[0]) / self.units[1], means

    def _mean_over_time(self, essays: list[Tensor]) -> Tensor:
        """The backward direction reads each essay reversed, so that padding comes last for both and reaches neither."""
        means = []
        for backward, lstm in enumerate(self.directions):
            tokens = pad_sequence([essay.flip(0) if backward else essay for essay in essays], batch_first=True)
            real = (tokens != self.numbers[vocabulary.PADDING]).to(self.device).float()
            vectors = self.embedding_dropout(self.embedding(tokens.to(self.device)))
            states = self.dropout(in_full_precision(lstm, vectors)[0])
            means.append((states * real[:, :, None]).sum(dim=1) / real.sum(dim=1, keepdim=True))
        return torch.cat(means, dim=1)


def _keras_lstm(settings: LstmSettings) -> nn.LSTM:
    """Started as Keras does, which the published results rest on: orthogonal recurrence and a forget bias of 1."""
    lstm = nn.LSTM(settings.embedding_size, settings.hidden_size, batch_first=True)
    inputs, recurrence, bias, second_bias = (weight.data for weight in lstm.parameters())
    for gate in range(4):
        nn.init.xavier_uniform_(inputs.chunk(4)[gate])
        nn.init.orthogonal_(recurrence.chunk(4)[gate])
    second_bias.zero_()
    bias.zero_().chunk(4)[1].fill_(1)
    return lstm


class Lstm(NeuralScorer):
    Settings = LstmSettings
    directions: ClassVar[int] = 1

    @classmethod
    def new_network(cls, texts: Sequence[str], targets: Targets, shape: Shape, settings: LstmSettings) -> Network:
        words = vocabulary.commonest(texts, settings.vocabulary_size)
        vectors = vocabulary.read_vectors(Path(settings.vectors), words) if settings.vectors else {}
        if vectors:
            settings = replace(settings, embedding_size=len(next(iter(vectors.values()))))
        network = LstmNetwork(words, cls.directions, shape, settings)
        longest = max(len(network.read(text)) for text in texts)
        for lstm in network.directions:
            add_slow_cells(cast(nn.LSTM, lstm), settings.slow_cells, longest)
        for word, vector in vectors.items():
            network.embedding.weight.data[network.numbers[word]] = torch.tensor(vector)
        low, high = np.nanmin(targets.values, axis=0), np.nanmax(targets.values, axis=0)
        if targets.shrunk and settings.ability_limit:
            low, high = np.full_like(low, -settings.ability_limit), np.full_like(high, settings.ability_limit)
        network.ends[0], network.ends[1] = torch.tensor(low), torch.tensor(high)
        share = (np.nanmean(targets.values, axis=0) - low) / np.maximum(high - low, 1e-9)
        network.head.bias.data = torch.tensor(share, dtype=torch.float32).logit(eps=1e-3)
        return network

    @classmethod
    def saved_network(cls, state: State, shape: Shape, settings: Any) -> Network:
        settings = replace(settings, embedding_size=state.arrays["learned"]["embedding.weight"].shape[1])
        return LstmNetwork(state.values["vocabulary"].split(" "), cls.directions, shape, settings)

    def fixed_state(self) -> State:
        return State({"vocabulary": " ".join(self.network.numbers)}, {})


class BiLstm(Lstm):
    directions = 2
