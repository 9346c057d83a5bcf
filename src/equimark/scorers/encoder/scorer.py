"""The kernel scorer with more kernels, on what a frozen pretrained encoder makes of the whole essay, and on
how usual its wording is.

The prediction is mostly that of the ordinal model in `gp.ordinal`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from equimark.core.arrays import Floats, Ints, even_sample
from equimark.core.progress import Progress, silent, track
from equimark.core.settings import check_range
from equimark.scorers import key_phrases
from equimark.scorers.encoder import kernels
from equimark.scorers.encoder.prepared import quantised
from equimark.scorers.encoder.reader import EncoderReader
from equimark.scorers.kernel import Kernel, KernelSettings
from equimark.scorers.protocol import Arrays, Fitted, Run, State, TrainingSet
from equimark.scorers.state_cache import StateCache
from equimark.text.document import Document
from equimark.text.english import is_english

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"

_BLOCKS = {
    "encoder, mean states": ("states.{}.mean", (4, 2, 1, 0)),
    "encoder, mean units": ("units.{}.mean", (1, 0)),
    "encoder, peak units": ("units.{}.max", (3, 1, 0)),
    "encoder, total units": ("units.{}.total", (1, 0)),
    "encoder, ending": ("units.{}.ending", (1, 0)),
}
"""Each kernel's view, and how far below the top layer it is taken."""
_DETAILED = ("encoder, peak units", "encoder, total units")
"""A short answer's mark may hang on one word, so these also get a plain kernel there."""
_LAYERS_IN_ENGLISH, _LAYERS_ELSEWHERE = 7, 9


@dataclass(frozen=True)
class EncoderSettings(KernelSettings):
    encoder: str | None = None
    """By default RoBERTa-base for English essays, and XLM-RoBERTa-base for others."""
    layers: int | None = None
    """How many are run, from the bottom. By default 7 for English essays, and 9 for others."""
    window: int = 256
    ordinal: float = 0.7
    """The weight of the ordinal model. The regression has the rest."""
    cache_gb: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers is not None:
            check_range(self, 1, np.inf, "layers")
        check_range(self, 8, np.inf, "window")
        check_range(self, 0, 1, "ordinal")
        check_range(self, 0, np.inf, "cache_gb")


@dataclass(frozen=True, eq=False)
class Encoder:
    Settings: ClassVar[type] = EncoderSettings

    kernel: Kernel
    reader: EncoderReader
    arrays: Arrays
    """Those of `PooledKernels.collapsed`; and `offsets` and `mix`, as in `gp.traits.Learned`."""
    cache: StateCache | None = None

    @classmethod
    def fit(cls, data: TrainingSet, settings: EncoderSettings, run: Run) -> Fitted:
        from equimark.scorers.kernel_fit import fit_kernel  # scoring starts faster without SciPy

        name, reader, widths = choose_reader(data.texts, settings, run.progress)
        cache = StateCache(settings.cache_gb * 1e9)

        def read(texts: Sequence[str], shown: bool) -> Floats:
            counted = track(texts, "running the encoder", run.progress if shown else silent)
            return np.array([vector for _, vector in zip(counted, reader.read(texts, cache), strict=True)])

        pooled = kernels.PooledKernels(read, widths, _DETAILED if key_phrases.many_short(data.texts) else ())
        fitted, learned = fit_kernel(Kernel, data, settings, run, [pooled], settings.ordinal, wording=True)
        assert isinstance(fitted.scorer, Kernel)
        arrays = pooled.collapsed(learned.duals) | {"offsets": learned.offsets, "mix": learned.mix}
        scorer = cls(fitted.scorer, reader, arrays, cache if run.experiment else None)
        return replace(fitted, scorer=scorer, chosen={"encoder": name, **fitted.chosen})

    def predict(self, texts: Sequence[str]) -> Floats:
        return self._predictions(self.kernel.outputs(texts) + self._own_part(texts), texts)

    def _predictions(self, outputs: Floats, texts: Sequence[str]) -> Floats:
        return self.kernel.with_phrases(mixed(outputs, self.arrays), texts)

    def _own_part(self, texts: Sequence[str]) -> Floats:
        """An essay at a time, so that not even the last digit depends on the others."""
        vectors = self.reader.read(texts, self.cache)
        return np.vstack([kernels.part_of_outputs(vector, self.arrays) for vector in vectors])

    def factors(self, texts: Sequence[str]) -> dict[str, Floats] | None:
        """Those of the regression. What the prediction adds to it is shared out by their sizes."""
        parts, own = self.kernel.output_factors(texts), self._own_part(texts)
        parts["content"] += own[:, 0]
        outputs, sizes = self.kernel.outputs(texts) + own, np.abs(list(parts.values())) + 1e-9
        rest = (self._predictions(outputs, texts)[:, 0] - outputs[:, 0]) * sizes / sizes.sum(axis=0)
        return {name: part + share for (name, part), share in zip(parts.items(), rest, strict=True)}

    def remembering(self, folder: Path) -> Self:
        return replace(self, cache=StateCache(np.inf, folder))

    def most_informative(self, texts: Sequence[str], n: int) -> Ints:
        return self.kernel.most_informative(texts, n)

    def state(self) -> State:
        kernel, reader = self.kernel.state(), self.reader
        values = {"encoder": dict(reader.weights.described), "views": list(reader.views), "window": reader.window}
        arrays = {**kernel.arrays, "encoder": reader.weights.arrays, "pooled": self.arrays}
        return State({**kernel.values, **values}, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        values, arrays = state.values, state.arrays
        reader = EncoderReader.shared(values["encoder"], arrays["encoder"], values["views"], values["window"])
        return cls(Kernel.restore(state), reader, dict(arrays["pooled"]))


def mixed(outputs: Floats, arrays: Arrays) -> Floats:
    """The predictions, by the `offsets` and `mix` of `gp.traits.Learned`."""
    values, logits = np.hsplit(outputs, [len(arrays["offsets"])])
    chances = (1 + np.tanh(logits / 2)) / 2
    predictions: Floats = arrays["offsets"] + np.hstack([values, chances]) @ arrays["mix"]
    return predictions


def choose_reader(
    texts: Sequence[str], settings: EncoderSettings, progress: Progress = silent
) -> tuple[str, EncoderReader, dict[str, int]]:
    """The encoder's name, its reader, and how many of a vector's numbers go to each kernel."""
    sample = Document.of_each(even_sample(texts))
    name, layers = (ENGLISH, _LAYERS_IN_ENGLISH) if is_english(sample) else (MULTILINGUAL, _LAYERS_ELSEWHERE)
    name = settings.encoder or name
    weights = quantised(name, settings.layers or layers, progress)
    top = weights.described["layers"]
    blocks = [[view.format(top - down) for down in downs if down < top] for view, downs in _BLOCKS.values()]
    reader = EncoderReader.shared(weights.described, weights.arrays, list(chain(*blocks)), settings.window)
    return name, reader, dict(zip(_BLOCKS, map(reader.width, blocks), strict=True))
