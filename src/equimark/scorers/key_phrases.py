"""Trees on the phrases that earn marks in a short answer.

A mark scheme credits a point once, however it is put, and often only beside another. A sum of weights on n-grams says
that poorly, and extremely randomised trees say it well. They ask whether an answer has one of the n-grams that best
tell its mark from that of others of its length.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from equimark.core.arrays import Floats, Ints, even_sample
from equimark.core.splits import deal
from equimark.scorers import ngram_features
from equimark.scorers.classic.trees import Forest, flatten
from equimark.scorers.protocol import Arrays, TrainingSet
from equimark.text.document import Document

_SHARE = 0.35
"""The trees' weight beside the Gaussian process."""
_MOST_WORDS = 64
"""Of the median short answer."""
_LEAST_ANSWERS, _LEAST_WITH_PHRASE = 200, 5
_PHRASES, _FOLDS, _TREES_PER_FOLD = 600, 5, 16
_LEAST_LEAF, _FEATURE_SHARE = 3, 0.15
_AT_ONCE = 500
_TABLE = ("feature", "threshold", "children", "roots", "value")


def many_short(texts: Sequence[str]) -> bool:
    """Whether these are short answers, and enough of them to learn single phrases from."""
    sample = Document.of_each(even_sample(texts))
    return len(texts) >= _LEAST_ANSWERS and bool(np.median([len(own.word_hashes) for own in sample]) < _MOST_WORDS)


def suit(data: TrainingSet) -> bool:
    """Whether there are many short answers for each trait. Trees can't set panels aside."""
    marked = (len(np.unique(data.groups[known])) for known in ~np.isnan(data.targets.values.T))
    one_panel = data.panels is None or not np.ptp(data.panels)
    return one_panel and min(marked) >= _LEAST_ANSWERS and many_short(data.texts)


def fit(documents: Sequence[Document], data: TrainingSet, seed: int) -> tuple[Arrays, Floats]:
    """The arrays, and the held-out predictions. Each inner fold picks its own phrases, and all folds' trees are kept.

    The arrays are the hashes `characters` and `words`, and for trait k the table of `classic.trees`, as `NAME_k`.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    every = ngram_features.vocabularies(documents, _LEAST_WITH_PHRASE, _LEAST_WITH_PHRASE)
    x, values, weights = _features(documents, every), data.targets.measurements()[0], data.targets.weights()
    held_out, tables = np.full(values.shape, np.nan), []
    for trait, y in enumerate(values.T):
        rows, trees, columns = np.flatnonzero(~np.isnan(y)), [], []
        folds = deal(y[rows], data.groups[rows], _FOLDS, np.random.default_rng(seed))
        for fold in np.unique(folds):
            learned, tested = rows[folds != fold], rows[folds == fold]
            own = _telling(x[learned], y[learned])
            dense = x[:, own].toarray()
            forest = ExtraTreesRegressor(
                _TREES_PER_FOLD, min_samples_leaf=_LEAST_LEAF, max_features=_FEATURE_SHARE, random_state=seed
            ).fit(dense[learned], y[learned], weights[learned, trait])
            held_out[tested, trait] = forest.predict(dense[tested])
            trees += forest.estimators_
            columns += [own[tree.tree_.feature.clip(0)] for tree in forest.estimators_]
        tables.append(flatten(trees, 1 / len(trees)) | {"feature": np.concatenate(columns)})
    return _with_used_phrases(tables, every), held_out


def predict(documents: Sequence[Document], arrays: Arrays) -> Floats:
    """Essays × traits."""
    n_traits = sum(name.startswith("roots") for name in arrays)
    tables = [{name: arrays[f"{name}_{trait}"] for name in _TABLE} for trait in range(n_traits)]
    parts = (_features(documents[at : at + _AT_ONCE], arrays).toarray() for at in range(0, len(documents), _AT_ONCE))
    return np.vstack([np.column_stack([Forest.apply(table, x) for table in tables]) for x in parts])


def blend(by_process: Floats, by_trees: Floats) -> Floats:
    return by_process + _SHARE * (by_trees - by_process)


def _features(documents: Sequence[Document], arrays: Arrays) -> Any:
    """Sparse: the log length, and then whether the essay has each of `characters` and of `words`."""
    from scipy import sparse

    _, characters, words = ngram_features.matrices(documents, arrays | {"idf": np.ones(len(arrays["words"]))})
    length = np.log1p([[len(document.text)] for document in documents])
    return sparse.hstack([sparse.csr_array(length), characters, words > 0], format="csr", dtype=np.float32)


def _telling(x: Any, y: Floats) -> Ints:
    """The column of the length, and those that correlate most with what a parabola in it leaves of the marks."""
    powers = np.vander(x[:, [0]].toarray()[:, 0].astype(float), 3)
    left, have = y - powers @ np.linalg.lstsq(powers, y)[0], x[:, 1:].sum(axis=0)
    strength = np.abs(left @ x[:, 1:]) / np.sqrt(have * (1 - have / len(y)) + 1)
    return np.append(0, 1 + np.argsort(-strength, kind="stable")[:_PHRASES])


def _with_used_phrases(tables: Sequence[Arrays], every: Arrays) -> Arrays:
    used = np.unique(np.concatenate([[0], *(table["feature"] for table in tables)]))
    places, first_word = used[1:] - 1, len(every["characters"])
    arrays = {
        "characters": every["characters"][places[places < first_word]],
        "words": every["words"][places[places >= first_word] - first_word],
    }
    for trait, table in enumerate(tables):
        renumbered = table | {"feature": np.searchsorted(used, table["feature"])}
        arrays |= {f"{name}_{trait}": own for name, own in renumbered.items()}
    return arrays
