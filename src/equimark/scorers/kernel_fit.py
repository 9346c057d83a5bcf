"""Fitting the kernel scorer, with further kernels if another scorer brings them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from equimark.core.arrays import Floats, Ints, even_sample
from equimark.core.progress import track
from equimark.scorers import factors, key_phrases, ngram_features
from equimark.scorers.character_pairs import PairKernel
from equimark.scorers.gp.exact import Observed, add_kernels
from equimark.scorers.gp.traits import Learned, TraitBasis, learn
from equimark.scorers.kernel_space import KernelSettings, Space, rate_for
from equimark.scorers.protocol import Arrays, Fitted, Run, Scorer, TrainingSet
from equimark.scorers.usual_wording import WordingKernel
from equimark.text.document import Document
from equimark.text.languages import main_language
from equimark.text.measures import Measures


class MoreKernels(Protocol):
    usual_shares: Mapping[str, float]

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        """Called first, and once."""

    def across(self, texts: Sequence[str]) -> list[Floats]: ...


def fit_kernel(
    make: Callable[[Measures, Arrays, Mapping[str, Arrays], Arrays], Scorer],
    data: TrainingSet,
    settings: KernelSettings,
    run: Run,
    more: Sequence[MoreKernels] = (),
    step_share: float = 0.0,
    wording: bool = False,
) -> tuple[Fitted, Learned]:
    """The fitted scorer, which `make` builds from the arrays, and what was learned for the kernels in `more`.

    With `more`, the scorer gives only its own kernels' part of the outputs. Only then can there be a `step_share`,
    which is that of `learn`. Essays in English get the kernel on usual `wording` only if it is asked for.
    """
    rng = np.random.default_rng(run.seed)
    values, variances = data.targets.measurements()
    shuffled = rng.permutation(len(values))
    rows = np.sort(shuffled[np.argsort(np.isnan(values[shuffled, 0]), kind="stable")][: settings.max_essays])
    texts = [data.texts[row] for row in rows.tolist()]
    further = [kernel for own in more for kernel in own.on_basis(texts)]

    documents = [Document.of(text) for text in track(texts, "reading essays", run.progress)]
    language = main_language(even_sample(documents))
    measures, anchors = Measures.fit(documents, None if language == "en" else language)
    added = _added_kernels(measures.in_english, wording, settings.gamma)
    others: list[MoreKernels] = [*more, *added.values()]
    further += [kernel for own in added.values() for kernel in own.on_basis(texts)]
    arrays = ngram_features.vocabularies(documents, settings.character_min_essays, settings.word_min_essays)
    arrays |= {"anchors": anchors, "rate": rate_for(anchors, settings.gamma)}
    space = Space(documents, measures.names, arrays, directed=not measures.in_english)
    with_trees = len(rows) == len(values) and key_phrases.suit(data)
    phrases, by_phrases = key_phrases.fit(documents, data, run.seed) if with_trees else ({}, None)
    del documents

    def across(positions: Ints, weights: Floats) -> Floats:
        some = [data.texts[row] for row in positions.tolist()]
        read = Document.of_each(some)
        parts = space.across(read, measures.of(read)) + [kernel for own in others for kernel in own.across(some)]
        return add_kernels(np.zeros_like(parts[0]), parts, weights.astype(np.float32))

    usual = space.usual_shares | {name: share for own in others for name, share in own.usual_shares.items()}
    kernels = [*space.on_basis(), *further]
    basis = TraitBasis(rows, kernels, np.array(list(usual.values())), across)
    panels = np.zeros(len(values), dtype=int) if data.panels is None else data.panels
    traits = [Observed(*trait, data.groups, panels) for trait in zip(values.T, variances.T, strict=True)]
    learned = learn(basis, traits, rng, run.progress, step_share)
    learned = learned if more else learned.mixed()

    parts = [kernel @ dual[:, 0] for kernel, dual in zip(kernels, learned.duals, strict=True)]
    content = np.sum([part for name, part in zip(usual, parts, strict=True) if not name.startswith("measures")], axis=0)
    slope = factors.on_length(content, anchors[:, measures.names.index(factors.LENGTH)])
    arrays |= {"content": np.array([content.mean(), slope]), **space.weights(learned.duals, learned.intercepts)}
    first_added = len(usual) - len(added)
    collapsed = {name: own.collapsed(learned.duals[k]) for k, (name, own) in enumerate(added.items(), first_added)}
    scorer = make(measures, arrays, collapsed, phrases)
    shares = {f"weight of {name}": round(float(share), 4) for name, share in zip(usual, learned.shares, strict=True)}
    held_out = learned.held_out if by_phrases is None else key_phrases.blend(learned.held_out, by_phrases)
    fitted = Fitted(scorer, held_out, chosen=shares, learning_curve=learned.curve)
    return fitted, replace(learned, duals=learned.duals[len(space.usual_shares) : first_added])


def _added_kernels(in_english: bool, wording: bool, gamma: float) -> dict[str, PairKernel | WordingKernel]:
    """By the name under which a model keeps its arrays."""
    if in_english:
        return {"wording": WordingKernel(gamma)} if wording else {}
    return {"pairs": PairKernel(), "wording": WordingKernel(gamma)}
