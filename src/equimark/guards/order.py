"""Scrambled word order.

A pair of neighbours that the training essays have c times, and would have E times if shuffled, is evidence of
log((E + k) / (c + k)) for shuffling. A learner's slips break a few pairs; shuffling breaks most of them.
"""

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence
from equimark.guards.corpus import Corpus
from equimark.guards.guard import Case, Guard

_PRIOR = 0.4
_MOST, _UNNATURAL = 2.5, 1.5
_UNCOUNTED = 0.6
"""A pair that only one essay has isn't remembered, so no count doesn't quite mean none."""
_BAD_JOINTS = ("scrambled", "Many of its words stand next to words that they can't naturally follow.")


def _any_new_pair(corpus: Corpus) -> float:
    """The least evidence of a pair that is new. It is more where the training essays seldom bring a new one."""
    new = max(1 - float(corpus.pairs.counts.sum(dtype=float)) / corpus.sizes["words"], 0.02)
    return float(np.log((1 + new) / (2 * new)) / 2)


def _evidence(case: Case) -> Ints:
    words, corpus = case.words, case.corpus
    counts = corpus.vocabulary.in_training.take(case.entries)
    pairs, whole = words.runs(2, words.symbols * (counts > 0))
    counts[counts == 0] = corpus.unshared_words
    expected = counts * np.roll(counts, 1) / corpus.sizes["words"]
    seen = corpus.pairs.count(pairs)
    nats = np.log((expected + _PRIOR) / (np.maximum(seen, _UNCOUNTED * np.minimum(expected, 1)) + _PRIOR))
    return as_evidence(nats.clip(np.where(seen, -_MOST, corpus.once(_any_new_pair)), _MOST) * whole)


def _overall(case: Case) -> Floats:
    return case.words.total(case.once(_evidence)) / PER_NAT / np.sqrt(case.words.lengths)


def _in_part(case: Case) -> Floats:
    return case.words.strongest(case.once(_evidence)) / PER_NAT


def _bad_joints(case: Case) -> Floats:
    """The share of pairs that are most unnatural. This finds shuffled phrases, inside which all is well."""
    return case.words.total(case.once(_evidence) > _UNNATURAL * PER_NAT) / (case.words.lengths + 30)


def _explain(case: Case, essay: int) -> tuple[str, str]:
    where = case.locate(case.words.stretch(case.once(_evidence), essay), essay)
    return "scrambled", f"In {where}, the words seem to be in no natural order."


GUARDS = (
    Guard("bad_joints", _bad_joints, lambda *_: _BAD_JOINTS, 0.0005, 0.055),
    Guard("disorder", _overall, _explain, 0.001, 0.5, 2),
    Guard("disorder_in_part", _in_part, _explain, 0.0005, 8, 25),
)
