"""Fitting the kernel scorer, with further kernels if another scorer brings them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.core.progress import track
from equimark.scorers import factors, ngram_features
from equimark.scorers.gp.exact import Observed, add_kernels
from equimark.scorers.gp.traits import Learned, TraitBasis, learn
from equimark.scorers.kernel_space import USUAL_SHARES, KernelSettings, Space, rate_for
from equimark.scorers.protocol import Arrays, Fitted, Run, Scorer, TrainingSet
from equimark.text.document import Document
from equimark.text.measures import Measures


class MoreKernels(Protocol):
    usual_shares: Mapping[str, float]

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        """Called first, and once."""

    def across(self, texts: Sequence[str]) -> list[Floats]: ...


def fit_kernel(
    make: Callable[[Measures, Arrays], Scorer],
    data: TrainingSet,
    settings: KernelSettings,
    run: Run,
    more: Sequence[MoreKernels] = (),
    step_share: float = 0.0,
) -> tuple[Fitted, Learned]:
    """The fitted scorer, which `make` builds from the arrays, and what was learned for the kernels in `more`.

    With `more`, the scorer gives only its own kernels' part of the outputs. Only then can there be a `step_share`,
    which is that of `learn`.
    """
    rng = np.random.default_rng(run.seed)
    values, variances = data.targets.measurements()
    shuffled = rng.permutation(len(values))
    rows = np.sort(shuffled[np.argsort(np.isnan(values[shuffled, 0]), kind="stable")][: settings.max_essays])
    texts = [data.texts[row] for row in rows.tolist()]
    further = [kernel for own in more for kernel in own.on_basis(texts)]

    documents = [Document.of(text) for text in track(texts, "reading essays", run.progress)]
    measures, anchors = Measures.fit(documents)
    arrays = ngram_features.vocabularies(documents, settings.character_min_essays, settings.word_min_essays)
    arrays |= {"anchors": anchors, "rate": rate_for(anchors, settings.gamma)}
    space = Space(documents, measures.names, arrays)
    del documents

    def across(others: Ints, weights: Floats) -> Floats:
        some = [data.texts[row] for row in others.tolist()]
        read = Document.of_each(some)
        parts = space.across(read, measures.of(read)) + [kernel for own in more for kernel in own.across(some)]
        return add_kernels(np.zeros_like(parts[0]), parts, weights.astype(np.float32))

    usual = USUAL_SHARES | {name: share for own in more for name, share in own.usual_shares.items()}
    kernels = [*space.on_basis(), *further]
    basis = TraitBasis(rows, kernels, np.array(list(usual.values())), across)
    panels = np.zeros(len(values), dtype=int) if data.panels is None else data.panels
    traits = [Observed(*trait, data.groups, panels) for trait in zip(values.T, variances.T, strict=True)]
    learned = learn(basis, traits, rng, run.progress, step_share)
    learned = learned if more else learned.mixed()

    parts = [kernel @ dual[:, 0] for kernel, dual in zip(kernels, learned.duals, strict=True)]
    content = np.sum([part for name, part in zip(usual, parts, strict=True) if not name.startswith("measures")], axis=0)
    slope = factors.on_length(content, anchors[:, measures.names.index(factors.LENGTH)])
    arrays |= {"intercept": learned.intercepts, "content": np.array([content.mean(), slope])}
    scorer = make(measures, {**arrays, **space.weights(learned.duals)})
    shares = {f"weight of {name}": round(float(share), 4) for name, share in zip(usual, learned.shares, strict=True)}
    fitted = Fitted(scorer, learned.held_out, chosen=shares, learning_curve=learned.curve)
    return fitted, replace(learned, duals=learned.duals[len(USUAL_SHARES) :])
