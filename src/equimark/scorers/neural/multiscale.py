"""Wang et al.'s multi-scale BERT. The score is the sum of a document branch and one branch per segment size.

document: [max over token states ; pooled output] → dropout → linear
segments: a second encoder's pooled outputs → LSTM → additive attention → dropout → linear, shared by all sizes

Padding is masked in the encoders, the max and the attention, and the LSTM meets it only after the real segments.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import UsageError
from equimark.core.settings import check_range
from equimark.core.targets import Targets
from equimark.scorers.neural.network import (
    Network,
    OverEssays,
    Shape,
    by_similar_length,
    in_full_precision,
    in_original_order,
)
from equimark.scorers.neural.pretrained import Pretrained
from equimark.scorers.neural.scorer import NeuralScorer
from equimark.scorers.neural.settings import NeuralSettings
from equimark.scorers.neural.split import FrozenLayers, TopLayers, padding_mask
from equimark.scorers.neural.start import REFINING_RATE, add_slow_cells, ridge
from equimark.scorers.protocol import State
from equimark.scorers.state_cache import StateCache
from equimark.text.normalise import normalise

_LEAST_WINDOW = 5
_LEAST_SPREAD = 1e-4
_UNDER_RIDGE = ("document_head.score.", "segment_head.score.", "lstm.", "attention.")


@dataclass(frozen=True)
class BertSettings(NeuralSettings):
    epochs: int = 4
    patience: int = 3
    encoder: str = "google-bert/bert-base-uncased"
    trained_layers: int = 1
    """Counted from the top. 0 freezes nothing, not even the embeddings."""
    freeze_averaging: bool = False
    """Where the document's only trained layer starts as a mean, leave it so: each essay then passes through it once."""
    encoder_learning_rate: float = 2e-4
    """For the pretrained layers; `learning_rate` is for the new ones."""
    attention_dropout: float = 0.0
    weight_decay: float = 0.01
    document_tokens: int = 512
    segments: tuple[int, ...] = ()
    """Tokens per segment, the special ones included."""
    max_tokens: int = 5000
    embedding_size: int = 128
    cache_gb: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 0, math.inf, "trained_layers", "encoder_learning_rate", "cache_gb")
        check_range(self, _LEAST_WINDOW, math.inf, "document_tokens", "max_tokens", "embedding_size")
        check_range(self, 0, 1, "attention_dropout")
        if any(size < _LEAST_WINDOW for size in self.segments):
            raise UsageError(f"each size in the setting segments must be at least {_LEAST_WINDOW}")


@dataclass(frozen=True)
class MultiscaleSettings(BertSettings):
    segments: tuple[int, ...] = (30, 90)
    freeze_averaging: bool = True
    mse: float = 2.0
    sim: float = 1.0
    mr: float = 1.0
    cl: float = 1.0


@dataclass(frozen=True, eq=False)
class Windows:
    """One essay at one scale: rows of token ids, their lengths, and their name in the cache."""

    ids: Ints
    lengths: Ints
    key: str


def _vector_key(document: Windows) -> str:
    return f"{document.key}-mean"


class _Head(nn.Module):
    """A branch's vector to its part of the score and of the embedding."""

    centres: Tensor | None
    """Scales × width. Like `spread`, it folds into the linear layer, so the network stays the paper's."""
    spread: Tensor | None

    def __init__(self, width: int, n_scales: int, shape: Shape, settings: BertSettings) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(n_scales, width) if settings.ridge_start else None)
        self.register_buffer("spread", torch.ones(width) if settings.ridge_start else None)
        self.dropout = nn.Dropout(settings.dropout)
        self.score = nn.Linear(width, shape.n_traits)
        self.projection = nn.Linear(width, settings.embedding_size)
        nn.init.zeros_(self.score.weight)  # the first prediction is the mean
        nn.init.zeros_(self.score.bias)

    def forward(self, vectors: Tensor, scale: int = 0) -> Tensor:
        if self.centres is not None and self.spread is not None:
            vectors = (vectors - self.centres[scale]) / self.spread
        vectors = self.dropout(vectors)
        return torch.cat([in_full_precision(self.score, vectors), self.projection(vectors).float()], dim=1)

    def standardise(self, vectors: Tensor) -> Tensor:
        """Set `centres` and `spread` from essays × scales × width, and give what the score then is linear in."""
        self.centres = vectors.mean(dim=0)
        summed = (vectors - self.centres).sum(dim=1)
        spread = summed.std(dim=0, correction=0)
        self.spread = spread.clamp(min=max(float(spread.quantile(0.1)), _LEAST_SPREAD))
        return summed / self.spread


class MultiscaleNetwork(Network):
    def __init__(self, pretrained: Pretrained, shape: Shape, settings: BertSettings) -> None:
        super().__init__(shape, settings.embedding_size)
        self.settings = settings
        self.frozen = FrozenLayers(pretrained, settings.trained_layers)
        self.cache = StateCache(0 if self.frozen.depth is None else settings.cache_gb * 1e9)
        width = pretrained.model.config.hidden_size
        self.document = TopLayers(self.frozen, settings.dropout, settings.attention_dropout)
        self.document_head = _Head(2 * width, 1, shape, settings)
        if settings.segments:
            self.segment = TopLayers(self.frozen, settings.dropout, settings.attention_dropout)
            self.lstm = nn.LSTM(width, width, batch_first=True)
            self.attention = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))
            self.segment_head = _Head(width, len(settings.segments), shape, settings)

    def read(self, text: str) -> list[Windows]:
        """The document, then each segment size."""
        pretrained = self.frozen.pretrained
        pieces = pretrained.pieces(normalise(text))[: self.settings.max_tokens]
        scales = [pretrained.windows(pieces, self.settings.document_tokens, most=1)]
        scales += [pretrained.windows(pieces, size) for size in self.settings.segments]
        return [Windows(ids, lengths, self.frozen.key(ids, lengths)) for ids, lengths in scales]

    def unprepared(self, essay: list[Windows]) -> bool:
        keys = [windows.key for windows in essay] + [_vector_key(essay[0])] * self._document_is_frozen
        return self.cache.enabled and not all(map(self.cache.holds, keys))

    def prepare(self, essay: list[Windows]) -> None:
        if self.unprepared(essay):
            for windows in essay:
                self._states(windows)
            if self._document_is_frozen:
                self._frozen_document(essay[0])

    def stop_caching(self) -> None:
        self.cache = StateCache(0)

    def parameter_groups(self) -> list[dict[str, Any]]:
        trained = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        pretrained = [trained.pop(name) for name in list(trained) if name.startswith(("document.", "segment."))]
        share = REFINING_RATE if self.document.started_as_mean else 1
        groups: list[dict[str, Any]] = [{"params": pretrained, "lr": self.settings.encoder_learning_rate * share}]
        if self.settings.ridge_start and not self.settings.classifier_scores:
            fitted = [trained.pop(name) for name in list(trained) if name.startswith(_UNDER_RIDGE)]
            groups.append({"params": fitted, "lr": self.settings.learning_rate * REFINING_RATE})
        return [{"params": list(trained.values())}, *groups]

    def start(self, over_training_essays: OverEssays, targets: Tensor) -> None:
        heads = [self.document_head, self.segment_head] if self.settings.segments else [self.document_head]
        widths = [head.score.in_features for head in heads]
        vectors = over_training_essays(lambda essays: torch.cat(list(self._vectors(essays)), dim=1))
        features = [self.document_head.standardise(vectors[:, None, : widths[0]])]
        if self.settings.segments:
            features.append(self.segment_head.standardise(vectors[:, widths[0] :].unflatten(1, (-1, widths[1]))))
        weights, biases = ridge(torch.cat(features, dim=1), targets)
        for head, weight in zip(heads, weights.split(widths, dim=1), strict=True):
            head.score.weight.data.copy_(weight)
        self.document_head.score.bias.data.copy_(biases)

    def encode(self, essays: Sequence[list[Windows]]) -> tuple[Tensor, Tensor]:
        vectors = self._vectors(essays)
        total = self.document_head(next(vectors)) + sum(self.segment_head(own, at) for at, own in enumerate(vectors))
        return total[:, : self.units.shape[1]], total[:, self.units.shape[1] :]

    def _vectors(self, essays: Sequence[list[Windows]]) -> Iterator[Tensor]:
        """Essays × width for the document, then for each segment size."""
        documents, *scales = zip(*essays, strict=True)
        if self._document_is_frozen:
            yield torch.from_numpy(np.concatenate(list(map(self._frozen_document, documents)))).to(self.device)
        else:
            slack = 64 if self.device.type == "cpu" else 4096
            groups = by_similar_length([windows.ids.shape[1] for windows in documents], slack)
            yield in_original_order(groups, [self._documents([documents[at] for at in group]) for group in groups])
        yield from map(self._segments, scales)

    def _documents(self, essays: Sequence[Windows]) -> Tensor:
        ids, mask, states = self._inputs(essays)
        tokens = self.document(ids, mask, states)
        peaks = tokens.masked_fill(~mask[:, :, None], -torch.inf).max(dim=1).values
        return torch.cat([peaks, self.document.pooler(tokens[:, 0])], dim=1)

    @property
    def _document_is_frozen(self) -> bool:
        """Never so in a restored network, which gets the same vectors from its saved weights."""
        return self.settings.freeze_averaging and self.settings.trained_layers == 1 and self.document.started_as_mean

    def _frozen_document(self, document: Windows) -> Floats:
        """Without dropout and in full precision, cached or not."""

        def vector() -> Floats:
            self.document.eval()
            with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
                return self._documents([document]).cpu().numpy()

        return self.cache.get(_vector_key(document), vector)

    def _segments(self, essays: Sequence[Windows]) -> Tensor:
        counts = [len(windows.ids) for windows in essays]
        pooled = self.segment.pooler(self.segment.first(*self._inputs(essays)))
        states = in_full_precision(self.lstm, pad_sequence(list(pooled.split(counts)), batch_first=True))[0]
        real = padding_mask(torch.tensor(counts, device=self.device), max(counts))
        weights = self.attention(states).masked_fill(~real[:, :, None], -torch.inf).softmax(dim=1)
        vectors: Tensor = (weights * states).sum(dim=1)
        return vectors

    def _states(self, windows: Windows) -> Floats:
        return self.cache.get(windows.key, partial(self.frozen.states, windows.ids, windows.lengths))

    def _inputs(self, essays: Sequence[Windows]) -> tuple[Tensor, Tensor, Tensor | None]:
        """The essays' rows, padded to one width: token ids, mask, and the frozen layers' output."""
        width = max(windows.ids.shape[1] for windows in essays)

        def stacked(arrays: list[Any], fill: int) -> Tensor:
            whole = np.full((sum(map(len, arrays)), width, *arrays[0].shape[2:]), fill, dtype=arrays[0].dtype)
            for end, array in zip(np.cumsum(list(map(len, arrays))), arrays, strict=True):
                whole[end - len(array) : end, : array.shape[1]] = array
            return torch.from_numpy(whole).to(self.device)

        ids = stacked([windows.ids for windows in essays], self.frozen.pretrained.model.config.pad_token_id or 0)
        lengths = torch.as_tensor(np.concatenate([windows.lengths for windows in essays]), device=self.device)
        states = None if self.frozen.depth is None else stacked(list(map(self._states, essays)), 0).float()
        return ids, padding_mask(lengths, width), states


class Bert(NeuralScorer):
    Settings: ClassVar[type] = BertSettings

    @classmethod
    def new_network(cls, texts: Sequence[str], targets: Targets, shape: Shape, settings: BertSettings) -> Network:
        network = MultiscaleNetwork(Pretrained.fetch(settings.encoder), shape, settings)
        for part in network.children():
            if settings.ridge_start and isinstance(part, TopLayers):
                part.start_as_mean()
        if settings.segments and settings.slow_cells:
            longest = max(len(windows.ids) for windows in network.read(max(texts, key=len)))
            add_slow_cells(network.lstm, settings.slow_cells, longest)
        return network

    @classmethod
    def saved_network(cls, state: State, shape: Shape, settings: BertSettings) -> Network:
        pretrained = Pretrained.restore(state.values["encoder"], state.arrays["encoder"])
        return MultiscaleNetwork(pretrained, shape, settings)

    def fixed_state(self) -> State:
        pretrained = self.network.frozen.pretrained
        return State({"encoder": pretrained.describe()}, {"encoder": pretrained.arrays()})


class Multiscale(Bert):
    Settings = MultiscaleSettings
