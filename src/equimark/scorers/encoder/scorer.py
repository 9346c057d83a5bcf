"""The kernel scorer with three more kernels, on what a frozen pretrained encoder makes of the whole essay.

They are cosines between standardised vectors: the mean state of some layers, and the mean and the maximum of some
layers' feed-forward units. So they collapse into weight vectors, and the scorer keeps no essay's vector. The prediction
is mostly that of the ordinal model in `gp.ordinal`.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.core.progress import Progress, silent, track
from equimark.core.settings import check_range
from equimark.scorers.encoder.quantise import quantise
from equimark.scorers.encoder.reader import Reader
from equimark.scorers.encoder.source import read_weights
from equimark.scorers.encoder.weights import Weights
from equimark.scorers.kernel import Kernel, KernelSettings
from equimark.scorers.ngram_features import Arrays
from equimark.scorers.protocol import Fitted, Run, State, TrainingSet
from equimark.scorers.state_cache import StateCache
from equimark.text.document import Document
from equimark.text.english import is_english

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"

_BLOCKS = {
    "encoder, mean states": ("states.{}.mean", (4, 2, 1, 0)),
    "encoder, mean units": ("units.{}.mean", (3, 1, 0)),
    "encoder, peak units": ("units.{}.max", (3, 1, 0)),
}
"""Each kernel's view, and how far below the top layer it is taken."""
_CLIP = 5.0
_BATCH = 256


@dataclass(frozen=True)
class EncoderSettings(KernelSettings):
    encoder: str | None = None
    """By default RoBERTa-base for English essays, and XLM-RoBERTa-base for others."""
    layers: int = 7
    """How many are run, from the bottom. The top layers of a 12-layer encoder add nothing."""
    window: int = 256
    ordinal: float = 0.7
    """The weight of the ordinal model. The regression has the rest."""
    cache_gb: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 1, np.inf, "layers")
        check_range(self, 8, np.inf, "window")
        check_range(self, 0, 1, "ordinal")
        check_range(self, 0, np.inf, "cache_gb")


@dataclass(frozen=True, eq=False)
class Encoder:
    Settings: ClassVar[type] = EncoderSettings

    kernel: Kernel
    reader: Reader
    arrays: Arrays
    """`mean`, `sd`, `bounds` (where each kernel's features start and end) and `weights` (features × outputs); and
    `offsets` and `mix`, as in `gp.traits.Learned`."""
    cache: StateCache | None = None

    @classmethod
    def fit(cls, data: TrainingSet, settings: EncoderSettings, run: Run) -> Fitted:
        from equimark.scorers.kernel_fit import fit_kernel  # scoring starts faster without SciPy

        sample = data.texts[:: 1 + len(data.texts) // _BATCH]
        name = settings.encoder or (ENGLISH if is_english(Document.of_each(sample)) else MULTILINGUAL)
        weights = _quantised(name, settings.layers, tuple(path.stat().st_mtime_ns for path in Path(name).glob("*.*")))
        top = weights.described["layers"]
        blocks = [[view.format(top - down) for down in downs if down < top] for view, downs in _BLOCKS.values()]
        reader = Reader.shared(weights.described, weights.arrays, list(chain(*blocks)), settings.window)
        cache = StateCache(settings.cache_gb * 1e9)
        more = _Kernels(reader, np.cumsum([0, *map(reader.width, blocks)]), cache, run.progress, settings.ordinal)
        fitted, learned = fit_kernel(data, settings, run, more)
        assert isinstance(fitted.scorer, Kernel)
        arrays = more.collapsed(learned.duals) | {"offsets": learned.offsets, "mix": learned.mix}
        scorer = cls(fitted.scorer, reader, arrays, cache if run.experiment else None)
        return replace(fitted, scorer=scorer, chosen={"encoder": name, **fitted.chosen})

    def predict(self, texts: Sequence[str]) -> Floats:
        return self._mixed(self.kernel.predict(texts) + self._own_part(texts))

    def _mixed(self, outputs: Floats) -> Floats:
        values, logits = np.hsplit(outputs, [len(self.arrays["offsets"])])
        chances = (1 + np.tanh(logits / 2)) / 2
        predictions: Floats = self.arrays["offsets"] + np.hstack([values, chances]) @ self.arrays["mix"]
        return predictions

    def _own_part(self, texts: Sequence[str]) -> Floats:
        """An essay at a time, so that not even the last digit depends on the others."""
        rows = self.reader.read(texts, self.cache)
        return np.vstack([np.hstack(_units(row[None], self.arrays)) @ self.arrays["weights"] for row in rows])

    def factors(self, texts: Sequence[str]) -> dict[str, Floats] | None:
        """Those of the regression. What the prediction adds to it is shared out by their sizes."""
        parts, own = self.kernel.factors(texts), self._own_part(texts)
        assert parts is not None
        parts["content"] += own[:, 0]
        outputs, sizes = self.kernel.predict(texts) + own, np.abs(list(parts.values())) + 1e-9
        rest = (self._mixed(outputs)[:, 0] - outputs[:, 0]) * sizes / sizes.sum(axis=0)
        return {name: part + share for (name, part), share in zip(parts.items(), rest, strict=True)}

    def most_informative(self, texts: Sequence[str], n: int) -> Ints:
        return self.kernel.most_informative(texts, n)

    def state(self) -> State:
        kernel, reader = self.kernel.state(), self.reader
        values = {"encoder": dict(reader.weights.described), "views": list(reader.views), "window": reader.window}
        return State(
            {**kernel.values, **values}, {**kernel.arrays, "encoder": reader.weights.arrays, "pooled": self.arrays}
        )

    @classmethod
    def restore(cls, state: State) -> Self:
        values, arrays = state.values, state.arrays
        reader = Reader.shared(values["encoder"], arrays["encoder"], values["views"], values["window"])
        return cls(Kernel.restore(state), reader, dict(arrays["pooled"]))


class _Kernels:
    """See `kernel_fit.MoreKernels`."""

    usual_shares: Mapping[str, float] = dict.fromkeys(_BLOCKS, 0.1)

    def __init__(self, reader: Reader, bounds: Ints, cache: StateCache, progress: Progress, step_share: float) -> None:
        self._reader, self._cache, self._progress, self.step_share = reader, cache, progress, step_share
        self._arrays: Arrays = {"bounds": bounds}
        self._basis: list[Floats] = []

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        x = self._read(texts, self._progress).astype(np.float32)
        sd = x.std(axis=0)
        self._arrays |= {"mean": x.mean(axis=0), "sd": np.where(sd > 1e-4, sd, np.inf)}
        self._basis = _units(x, self._arrays)
        return [block @ block.T for block in self._basis]

    def across(self, texts: Sequence[str]) -> list[Floats]:
        blocks = _units(self._read(texts, silent), self._arrays)
        return [block @ basis.T for block, basis in zip(blocks, self._basis, strict=True)]

    def collapsed(self, duals: Floats) -> Arrays:
        weights = [basis.T @ dual.astype(np.float32) for basis, dual in zip(self._basis, duals, strict=True)]
        return self._arrays | {"weights": np.vstack(weights)}

    def _read(self, texts: Sequence[str], progress: Progress) -> Floats:
        rows = zip(track(texts, "running the encoder", progress), self._reader.read(texts, self._cache), strict=True)
        return np.array([row for _, row in rows])


def _units(x: Floats, arrays: Arrays) -> list[Floats]:
    """For each kernel, the essays' unit vectors."""
    blocks: list[Floats] = []
    for own in (slice(*ends) for ends in pairwise(arrays["bounds"].tolist())):
        block = np.clip((x[:, own] - arrays["mean"][own]) / arrays["sd"][own], -_CLIP, _CLIP)
        block /= np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-6)
        blocks.append(block)
    return blocks


@functools.lru_cache(maxsize=1)
def _quantised(name: str, layers: int, last_changes: tuple[int, ...]) -> Weights:
    """Every prompt and fold uses the same, unless the files in its folder have changed."""
    return quantise(read_weights(name, layers))
