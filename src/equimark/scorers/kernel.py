"""The default scorer: a Gaussian process on writing measures and n-grams. It needs no download.

Five kernels: exp(−γ d² / median d²) and a linear one on the measures; character 3–5-grams as present or absent,
both as a cosine and as a plain count; and the cosine of TF-IDF word 1–2-grams. The linear kernels collapse into
weight vectors, so the fitted scorer holds hashed n-grams and each training essay's measures, but no text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from equimark.core.arrays import Floats
from equimark.core.progress import track
from equimark.core.settings import check_range
from equimark.scorers import gaussian_process, ngram_features
from equimark.scorers.protocol import Fitted, Run, State, TrainingSet
from equimark.text.document import Document
from equimark.text.measures import Measures

_KERNELS = ("measures, curved", "measures, linear", "characters, cosine", "characters, count", "words")


@dataclass(frozen=True)
class KernelSettings:
    gamma: float = 0.3
    """How fast the similarity of two essays falls with the distance between their measures."""
    character_min_essays: int = 3
    """A character n-gram counts if this many training essays have it."""
    word_min_essays: int = 2
    max_essays: int = 10_000
    """Time grows with the cube of the essays and memory with the square, so past this many a random sample is used."""

    def __post_init__(self) -> None:
        check_range(self, 1e-6, np.inf, "gamma")
        check_range(self, 2, np.inf, "character_min_essays", "word_min_essays")
        check_range(self, 10, np.inf, "max_essays")


@dataclass(frozen=True, eq=False)
class Kernel:
    Settings: ClassVar[type] = KernelSettings

    measures: Measures
    arrays: dict[str, NDArray[Any]]
    """`characters` and `words` (sorted hashes), `idf`, `anchors` (the training measures), `rate` (γ / median d²),
    `intercept`, and `weights_0` to `weights_4`: for each kernel, features × traits."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: KernelSettings, run: Run) -> Fitted:
        rng = np.random.default_rng(run.seed)
        used = np.sort(rng.permutation(len(data.texts))[: settings.max_essays])
        documents = [Document.of(data.texts[row]) for row in track(used.tolist(), "reading essays", run.progress)]
        run.progress("fitting", 0, 3)
        measures, anchors = Measures.fit(documents)
        arrays = ngram_features.vocabularies(documents, settings.character_min_essays, settings.word_min_essays)
        arrays["anchors"] = anchors
        distances = cdist(anchors, anchors, "sqeuclidean")
        arrays["rate"] = np.array([settings.gamma / max(float(np.median(distances)), 1.0)])
        features = [anchors, *ngram_features.matrices(documents, arrays)]
        run.progress("fitting", 1, 3)
        kernels = [np.exp(-arrays["rate"] * distances).astype(np.float32), *map(_gram, features)]
        del distances
        run.progress("fitting", 2, 3)

        values, variances = (part[used] for part in data.targets.measurements())
        held_out = np.full(data.targets.values.shape, np.nan)
        duals = np.zeros((len(kernels), *values.shape))
        solutions = []
        for trait in range(values.shape[1]):
            rows = np.flatnonzero(~np.isnan(values[:, trait]))
            known = kernels if len(rows) == len(used) else [kernel[np.ix_(rows, rows)] for kernel in kernels]
            groups, panels = data.groups[used[rows]], None if data.panels is None else data.panels[used[rows]]
            solutions.append(
                gaussian_process.solve(known, values[rows, trait], variances[rows, trait], groups, rng, panels)
            )
            duals[:, rows, trait] = np.outer(solutions[-1].weights, solutions[-1].dual)
            held_out[used[rows], trait] = solutions[-1].held_out
        arrays |= {"intercept": np.array([solution.intercept for solution in solutions]), "weights_0": duals[0]}
        arrays |= {f"weights_{k}": matrix.T @ duals[k] for k, matrix in enumerate(features, start=1)}
        run.progress("fitting", 3, 3)

        shares = {
            f"weight of {name}": round(float(w), 4) for name, w in zip(_KERNELS, solutions[0].shares, strict=True)
        }
        sampled = (
            f"the kernel scorer learned from a random {len(used):,} of the {len(data.texts):,} essays (max_essays)"
        )
        return Fitted(cls(measures, arrays), held_out, (), shares, (sampled,) if len(used) < len(data.texts) else ())

    def predict(self, texts: Sequence[str]) -> Floats:
        documents = [Document.of(text) for text in texts]
        measures, arrays = self.measures.of(documents), self.arrays
        similarity = np.exp(-arrays["rate"] * cdist(measures, arrays["anchors"], "sqeuclidean"))
        total: Floats = arrays["intercept"] + similarity @ arrays["weights_0"] + measures @ arrays["weights_1"]
        return total + ngram_features.weighted_sums(documents, arrays)

    def state(self) -> State:
        return State(
            {"measures": self.measures.describe()}, {"measures": self.measures.arrays(), "kernel": self.arrays}
        )

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(Measures.restore(state.values["measures"], state.arrays["measures"]), dict(state.arrays["kernel"]))


def _gram(features: Any) -> Floats:
    """X Xᵀ. Columns that many essays fill are multiplied as dense blocks, which is many times faster."""
    if not sparse.issparse(features):
        return np.asarray(features @ features.T, dtype=np.float32)
    columns = features.astype(np.float32).tocsc()
    frequent = np.diff(columns.indptr) > 0.04 * columns.shape[0]
    rare, common = columns[:, ~frequent].tocsr(), columns[:, frequent]
    gram: Floats = (rare @ rare.T).toarray()
    for start in range(0, common.shape[1], 4096):
        block = common[:, start : start + 4096].toarray()
        gram += block @ block.T
    return gram
