"""Scrambled word order.

A pair of neighbours that the training essays have c times, and would have E times if shuffled, is evidence of
log((E + k) / (c + k)) for shuffling. A learner's slips break a few pairs; shuffling breaks most of them.
"""

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence
from equimark.guards.corpus import Corpus
from equimark.guards.guard import RETIRED, Case, Guard

_PRIOR = 0.4
_MOST, _UNNATURAL = 2.5, 1.5
_BROKEN, _MOST_AT_A_JOINT = 0.15, 4
_UNCOUNTED = 0.6
"""A pair that only one essay has isn't remembered, so no count doesn't quite mean none."""
_BAD_JOINTS = ("scrambled", "Many of its words stand next to words that they can't naturally follow.")


def _any_new_pair(corpus: Corpus) -> float:
    """The least evidence of a pair that is new. It is more where the training essays seldom bring a new one."""
    new = max(1 - float(corpus.pairs.counts.sum(dtype=float)) / corpus.sizes["words"], 0.02)
    return float(np.log((1 + new) / (2 * new)) / 2)


def _nats(case: Case) -> Floats:
    corpus = case.corpus
    counts = corpus.vocabulary.in_training.take(case.entries)
    counts[counts == 0] = corpus.unshared_words
    expected = counts * np.roll(counts, 1) / corpus.sizes["words"]
    seen = case.pair_counts
    nats = np.log((expected + _PRIOR) / (np.maximum(seen, _UNCOUNTED * np.minimum(expected, 1)) + _PRIOR))
    bounded: Floats = np.maximum(nats, np.where(seen, -_MOST, corpus.once(_any_new_pair)))
    return bounded


def _evidence(case: Case) -> Ints:
    return as_evidence(np.minimum(case.once(_nats), _MOST) * case.words.past(1))


def _overall(case: Case) -> Floats:
    return case.words.total(case.once(_evidence)) / PER_NAT / np.sqrt(case.words.lengths)


def _in_part(case: Case) -> Floats:
    return case.words.strongest(case.once(_evidence)) / PER_NAT


def _bad_joints(case: Case) -> Floats:
    """The share of pairs that are most unnatural. This finds shuffled phrases, inside which all is well."""
    return case.words.total(case.once(_evidence) > _UNNATURAL * PER_NAT) / (case.words.lengths + 30)


def _broken_joints(case: Case) -> Floats:
    """The evidence that some of the pairs are random, as between shuffled phrases.

    Anything may follow a stop or a comma, and a misspelt word says nothing of the order.
    """
    joined = case.is_known & np.roll(case.is_known & (case.pauses == 0), 1)
    nats = np.log1p(_BROKEN * np.expm1(np.minimum(case.once(_nats), _MOST_AT_A_JOINT)))
    return case.words.total(as_evidence(nats) * joined) / PER_NAT / np.sqrt(case.words.lengths + 40)


def _explain(case: Case, essay: int) -> tuple[str, str]:
    where = case.locate(case.words.stretch(case.once(_evidence), essay), essay)
    return "scrambled", f"In {where}, the words seem to be in no natural order."


GUARDS = (
    Guard("bad_joints", _bad_joints, lambda *_: _BAD_JOINTS, RETIRED, 0.055),
    Guard("broken_joints", _broken_joints, lambda *_: _BAD_JOINTS, 0.001, 0.4),
    Guard("disorder", _overall, _explain, 0.0004, 0.5, 2),
    Guard("disorder_in_part", _in_part, _explain, 0.0002, 8, 25),
)
