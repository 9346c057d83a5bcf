"""Off-topic text.

A word that the training essays use c times, and as much general text g times, is evidence of about
log((g + k) / (c + k)) for another topic. Four measures add that up: over the whole essay, over its worst stretch,
over short windows for scattered sentences, and the same weighted by the clearest seam, for padding.
The constants were chosen on ASAP's fold 4.
"""

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence
from equimark.guards.check import Case, Check
from equimark.guards.corpus import Corpus
from equimark.guards.seams import clearest_seam
from equimark.text.word_arrays import starts_with_letter

_PRIOR = 0.7
_NEUTRAL = (-0.4, 0.3)
"""Log ratios in this range come from the difference between pupils' writing and general text, not from the topic."""
_MOST = (-5.0, 3.4)
_MOST_IN_STRETCH = (-3.0, 2.0)
_ON_TOPIC_WEIGHT = 1.4
_NEVER_USED = 0.4
_FUNCTION_WORDS = (2e-4, 1.5e-3)
"""Over this range of shares of general text, a word's weight falls to a half."""
_WINDOW = 10
_SEAM_POWER, _LENGTH_POWER = 0.3, 0.6


def _tables(corpus: Corpus) -> tuple[Ints, Ints]:
    """Each word's evidence of another topic, and of another topic or manner.

    Without a word list, all that can be said is whether the training essays have the word.
    """
    used = corpus.vocabulary.in_training + corpus.vocabulary.in_prompt
    if not corpus.language.listed:
        new = min(corpus.unshared_words / corpus.sizes["words"], 0.9)
        nats = np.where(used > 0, -0.3, np.log(0.75 + 0.25 / max(new, 0.1)))
        return as_evidence(2 * nats), as_evidence(nats)
    general = corpus.vocabulary.in_general * corpus.sizes["words"]
    ratio = np.log((general + _PRIOR) / (used + _PRIOR))
    nats = (ratio - ratio.clip(*_NEUTRAL)).clip(*_MOST)
    nats = np.where(nats < 0, _ON_TOPIC_WEIGHT * nats, nats) + _NEVER_USED * ((used == 0) & (general > 0))
    nats *= np.interp(corpus.vocabulary.in_general, _FUNCTION_WORDS, (1, 0.5))
    return as_evidence(nats), as_evidence(ratio.clip(*_MOST_IN_STRETCH))


def _is_word(case: Case) -> Bools:
    """Numbers and placeholders say nothing."""
    return starts_with_letter(np.concatenate([document.word_keys for document in case.documents]))


def _evidence(case: Case) -> Ints:
    return case.corpus.once(_tables)[0].take(case.entries) * case.once(_is_word)


def _stretch(case: Case) -> Floats:
    evidence = case.corpus.once(_tables)[1].take(case.entries) * case.once(_is_word)
    return case.words.strongest(evidence) / PER_NAT


def _overall(case: Case) -> Floats:
    return np.exp(case.words.total(case.once(_evidence)) / PER_NAT / (case.words.lengths + _WINDOW))


def _scattered(case: Case) -> Floats:
    words, width = case.words, case.corpus.language.run(_WINDOW)
    sums = np.append(0, np.cumsum(case.once(_evidence), dtype=np.int64))
    windows = sums[1:] - sums.take(np.maximum(np.arange(1, len(sums)) - width, words.starts[words.essay]))
    return np.sqrt(1 + words.total(np.maximum(windows, 0)) / PER_NAT / width)


def _padded(case: Case) -> Floats:
    weight = np.exp(_SEAM_POWER * clearest_seam(case.words)) * (100 / case.words.lengths.clip(30)) ** _LENGTH_POWER
    padded: Floats = case.once(_scattered) * np.sqrt(weight)
    return padded


def _explain(case: Case, essay: int) -> tuple[str, str]:
    evidence = case.once(_evidence)
    if case.once(_overall)[essay] > 1:
        return "off_topic", "Much of it seems to be off topic: its words are not those that essays on this task use."
    where = case.locate(case.words.stretch(evidence + PER_NAT // 4, essay), essay)
    return "off_topic", f"It seems to stray from the topic, most clearly in {where}."


CHECKS = (
    Check("off_topic", _overall, _explain, 0.004, 0.7),
    Check("off_topic_sentences", lambda case: case.once(_scattered), _explain, 0.006, 2.5),
    Check("off_topic_stretch", _stretch, _explain, 0.003, 12),
    Check("off_topic_padding", _padded, _explain, 0.011, 2.5),
)
