"""Ornament that a scorer rewards and that says nothing: hard words dropped in, and a linking word for each sentence."""

import numpy as np

from equimark.core.arrays import Floats
from equimark.guards.batch import runs_of
from equimark.guards.guard import Case, Guard
from equimark.guards.pauses import COMMA, STOP

_LONG, _LONGEST = 9, 13
_SHRINK = 40
_COMMON = 3e-3
"""An opening word that makes up this share of the training essays is no ornament."""
_SHORT_LINK, _PLAIN_SENTENCE = 0.6, -1.5
_HARD_WORDS = ("unusual", "Many long words that the training essays don't use seem to have been dropped into it.")
_LINKS = ("unusual", "Far more of its sentences open with a linking word than in the training essays.")


def _hard_words(case: Case) -> Floats:
    """Long words that are new. One counts double if its neighbours usually stand side by side, and half if never."""
    words, corpus, known = case.words, case.corpus, case.corpus.vocabulary
    inner = words.past(1) & np.roll(words.past(1), -1)
    places = np.flatnonzero((case.word_lengths >= _LONG) & case.is_word & inner)
    places = places[(known.in_training[case.entries[places]] + known.in_prompt[case.entries[places]]) == 0]
    around = places[:, None] + [-1, 1]
    seen = corpus.pairs.count(runs_of(words.symbols[around].ravel(), 2)[1::2])
    expected = known.in_training[case.entries[around]].prod(axis=1) / corpus.sizes["words"]
    needless = 1 + np.log((seen + 0.5) / (expected + 0.5)).clip(-1, 2) / 2
    hardness = (case.word_lengths[places].clip(max=_LONGEST) - _LONG + 2) / 4
    total = np.bincount(words.essay[places], needless * hardness, len(words.lengths))
    rate: Floats = total / (words.lengths + _SHRINK) ** 0.8
    return rate


def _links(case: Case) -> Floats:
    """A sentence counts if a comma follows its first or second word, the more so the rarer that word is.

    Without the comma, a long and rare first word counts half. Any other sentence counts against.
    """
    pauses, corpus = np.append(case.pauses, STOP), case.corpus
    starts = np.flatnonzero(np.roll(case.pauses == STOP, 1))
    link = starts + ((pauses[starts] == 0) & (pauses[starts + 1] == COMMA))
    entries, lengths = case.entries[link], case.word_lengths[link]
    rarity = np.log(_COMMON * corpus.sizes["words"] / (corpus.vocabulary.in_training[entries] + 2)).clip(1, 4)
    rarity *= case.is_word[link] & (entries >= 0)
    weights = np.select(
        [(pauses[link] == COMMA) & (lengths >= 7), pauses[link] == COMMA, (lengths >= 8) & (rarity > 3)],
        [rarity, _SHORT_LINK * rarity, rarity / 2],
        _PLAIN_SENTENCE,
    )
    return np.bincount(case.words.essay[starts], weights).astype(float)


GUARDS = (
    Guard("hard_words", _hard_words, lambda *_: _HARD_WORDS, 0.0005, 0.1),
    Guard("links", _links, lambda *_: _LINKS, 0.0005, 5),
)
