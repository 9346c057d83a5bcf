"""The default scorer: a Gaussian process on writing measures and n-grams. It needs no download.

Its kernels: exp(−γ d² / median d²) and two linear ones on the measures; character 3–5-grams as present or absent,
both as a cosine and as a plain count; and the cosine of TF-IDF word 1–2-grams. The linear kernels collapse into
weight vectors, so the fitted scorer holds hashed n-grams and each training essay's measures, but no text.

Essays in other languages than English also get the kernels of `main_directions`, `character_pairs` and `usual_wording`,
and short answers the trees of `key_phrases`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.scorers import character_pairs, factors, key_phrases, ngram_features, usual_wording
from equimark.scorers.gp import selection
from equimark.scorers.kernel_space import KernelSettings as KernelSettings
from equimark.scorers.kernel_space import rbf
from equimark.scorers.protocol import Arrays, Fitted, Run, State, TrainingSet
from equimark.text.document import Document
from equimark.text.measures import Measures

_MOST_CANDIDATES = 1500
_ADDED = {"pairs": character_pairs.part_of_outputs, "wording": usual_wording.part_of_outputs}


@dataclass(frozen=True, eq=False)
class Kernel:
    Settings: ClassVar[type] = KernelSettings

    measures: Measures
    arrays: Arrays
    """`characters` and `words` (sorted hashes), `idf`, `anchors` (the basis' measures), `rate` (γ / median d²),
    `intercept`, and `weights_0` to `weights_4`: for each kernel, features × traits. All but the oldest models have
    `content`: the mean of what the measures leave to other kernels, and its slope on length."""
    added: Mapping[str, Arrays] = field(default_factory=dict)
    """The collapsed arrays of whichever kernels of `_ADDED` it has."""
    phrases: Arrays = field(default_factory=dict)
    """Those of `key_phrases.fit`, if it has those trees."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: KernelSettings, run: Run) -> Fitted:
        from equimark.scorers.kernel_fit import fit_kernel  # scoring starts faster without SciPy

        return fit_kernel(cls, data, settings, run)[0]

    def predict(self, texts: Sequence[str]) -> Floats:
        return self.with_phrases(self.outputs(texts), texts)

    def with_phrases(self, predictions: Floats, texts: Sequence[str]) -> Floats:
        if not self.phrases:
            return predictions
        return key_phrases.blend(predictions, key_phrases.predict(Document.of_each(texts), self.phrases))

    def outputs(self, texts: Sequence[str]) -> Floats:
        """Those of the Gaussian process."""
        documents = Document.of_each(texts)
        return self.from_measures(self.measures.of(documents)) + self._content(texts, documents)

    def _content(self, texts: Sequence[str], documents: Sequence[Document]) -> Floats:
        sums = ngram_features.weighted_sums(documents, self.arrays)
        return sum((_ADDED[name](texts, own) for name, own in self.added.items()), sums)

    def from_measures(self, measures: Floats) -> Floats:
        arrays = self.arrays
        similarity = rbf(measures, arrays["anchors"], arrays["rate"])
        return arrays["intercept"] + similarity @ arrays["weights_0"] + measures @ arrays["weights_1"]

    def factors(self, texts: Sequence[str]) -> dict[str, Floats] | None:
        if "content" not in self.arrays:
            return None
        parts = self.output_factors(texts)
        if self.phrases:
            parts["content"] += (self.predict(texts) - self.outputs(texts))[:, 0]
        return parts

    def output_factors(self, texts: Sequence[str]) -> dict[str, Floats]:
        documents, names = Document.of_each(texts), self.measures.names
        x, anchors, length = self.measures.of(documents), self.arrays["anchors"], names.index(factors.LENGTH)
        slopes = factors.on_length(anchors, anchors[:, length])
        parts = factors.of_measures(lambda rows: self.from_measures(rows)[:, 0], x, names, slopes)
        mean, slope = self.arrays["content"]
        content = self._content(texts, documents)[:, 0] - mean - slope * x[:, length]
        return parts | {"length": parts["length"] + slope * x[:, length], "content": content}

    def most_informative(self, texts: Sequence[str], n: int) -> Ints:
        """Judged by the writing measures alone: the scorer keeps no training essay's n-grams."""
        if not texts:
            return np.empty(0, dtype=int)
        candidates = np.sort(np.random.default_rng(0).permutation(len(texts))[: max(_MOST_CANDIDATES, n)])
        anchors = self.arrays["anchors"]
        x = np.vstack([anchors, self.measures.of([Document.of(texts[row]) for row in candidates.tolist()])])
        kernel = rbf(x, x, self.arrays["rate"]) + x @ x.T / (2 * x.shape[1])
        return candidates[selection.most_informative(kernel, len(anchors), n)]

    def state(self) -> State:
        further = {**self.added, "phrases": self.phrases} if self.phrases else self.added
        arrays = {"measures": self.measures.arrays(), "kernel": self.arrays, **further}
        return State({"measures": self.measures.describe()}, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        measures = Measures.restore(state.values["measures"], state.arrays["measures"])
        added = {name: dict(state.arrays[name]) for name in _ADDED if name in state.arrays}
        return cls(measures, dict(state.arrays["kernel"]), added, dict(state.arrays.get("phrases", {})))
