"""A part of an essay that belongs to another text: one stretch anywhere, or sentences scattered through it.

The sentences are first split into those least on the topic and the rest. An honest anecdote gives such a split too, so
the part is then weighed: padding has a subject of its own, lacks the task's phrases, shares no words with the rest, and
is in another hand. The constants were chosen on ASAP, without its fold 0.
"""

from dataclasses import dataclass

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence
from equimark.guards.corpus import Corpus
from equimark.guards.guard import Case, Guard
from equimark.guards.pauses import COMMA, STOP
from equimark.guards.segments import Segments

_PRIOR, _STEEPNESS, _NEVER_USED = 0.15, 1.3, 0.5
_MOST = (-2.5, 4.0)
_FUNCTION_WORDS = (2e-4, 3e-3)
"""Over this range of shares of general text, a word's weight falls to 0.7."""
_COMMON = 2e-3
"""A word that makes up this share of text ties no sentences together."""
_ALIEN, _FAMILIAR, _PAIR = 1.5, 5, 0.4
_CHANGE_COSTS = as_evidence(np.array([2, 7]))
"""Of going between the part and the rest: low for scattered sentences, and high for a stretch."""
_AGAINST = ("changes", "topic words", "task's phrases", "ties to the rest")
"""These signs speak for an honest essay, and the others for padding. The logarithm of each counts the same."""
_LONGEST = 3
"""Times the typical essay. A longer one's signs are scaled down, lest its length alone make it suspect."""
_CENTRE, _SCALE = 10.3, 5.2


@dataclass(frozen=True, eq=False)
class _Tables:
    """For each word of the vocabulary."""

    evidence: Ints
    """Of another topic."""
    is_keyword: Bools
    is_foreign: Bools
    """The training essays hardly use it."""
    tie: Ints
    """What it says of two sentences that both have it."""


def _tables(corpus: Corpus) -> _Tables:
    vocabulary, size = corpus.vocabulary, corpus.sizes["words"]
    used, general = vocabulary.in_training + vocabulary.in_prompt, vocabulary.in_general * size
    if not corpus.language.listed:
        general = np.where(used > 0, used / 2, 0.5)
    ratio = np.log((general + _PRIOR) / (used + _PRIOR))
    nats = np.logaddexp(_MOST[0], _STEEPNESS * ratio).clip(max=_MOST[1]) + _NEVER_USED * (used == 0)
    return _Tables(
        as_evidence(nats * np.interp(vocabulary.in_general, _FUNCTION_WORDS, (1, 0.7))),
        ratio < -1,
        (used < 3) & (used < general + 1),
        as_evidence(np.log(2 * _COMMON * size / (used + general + 5)).clip(0, 3)),
    )


def _by_word(case: Case) -> _Tables:
    """Numbers and placeholders say nothing."""
    return _Tables(*(table.take(case.entries) * case.is_word for table in vars(case.corpus.once(_tables)).values()))


def _task_phrases(case: Case) -> Bools:
    keyword = case.once(_by_word).is_keyword
    return (case.pair_counts >= _FAMILIAR) & (keyword | np.roll(keyword, 1))


def _evidence(case: Case) -> Ints:
    """Each word's evidence of another topic, with the word before it."""
    pairs = (case.pair_counts == 0).astype(np.int32) - case.once(_task_phrases)
    evidence: Ints = case.once(_by_word).evidence + round(_PAIR * PER_NAT) * pairs
    return evidence


def _contrast(case: Case) -> Ints:
    """Each segment's evidence, beyond what is usual in its essay."""
    segments = case.once(Segments.of)
    sums = segments.sums(case.once(_evidence))
    return sums - segments.totals(sums)[segments.essay] * segments.sizes // case.words.lengths[segments.essay]


def _parts(case: Case) -> Bools:
    """For each of `_CHANGE_COSTS`, the segments that are least on the topic."""
    return case.once(Segments.of).likeliest(case.once(_contrast), _CHANGE_COSTS)


def _split(case: Case, by_word: Ints | Bools) -> tuple[Ints, Ints]:
    """The sums in the part and in the rest: costs × essays."""
    segments = case.once(Segments.of)
    sums = segments.sums(by_word)
    inside = segments.totals(sums * case.once(_parts))
    return inside, segments.totals(sums) - inside


def _in_part(case: Case) -> Bools:
    """Costs × words."""
    return np.repeat(case.once(_parts), case.once(Segments.of).sizes, axis=1)


def _by_essay(case: Case, places: Ints, rows: Floats) -> Floats:
    """Each row's sums, where its columns stand for the words at these places."""
    return np.array([np.bincount(case.words.essay[places], row, len(case.documents)) for row in rows])


def _ties(case: Case) -> Floats:
    """Of the words that come again on the other side of the part's edge."""
    earlier, later = case.recurring_words
    before, now = (case.once(_in_part).take(places, axis=1) for places in (earlier, later))
    return _by_essay(case, later, (before != now) * case.once(_by_word).tie[later]) / PER_NAT


def _another_vocabulary(case: Case, share: Floats) -> Floats:
    """How unevenly the words that are used three times or more fall to the part: χ², as a z score above −3."""
    (earlier, later), inside = case.recurring_words, case.once(_in_part)
    chains = np.flatnonzero(earlier != np.append(-1, later)[:-1])
    uses = np.diff(chains, append=len(later)) + 1
    in_part = np.add.reduceat(inside.take(later, axis=1), chains, axis=1, dtype=np.intp) + inside[:, earlier[chains]]
    places, in_part, uses = earlier[chains[uses > 2]], in_part[:, uses > 2], uses[uses > 2]
    share = share[:, case.words.essay[places]]
    excess = ((in_part - uses * share) ** 2 / (uses * share * (1 - share)) - 1).clip(max=8)
    n_words = np.bincount(case.words.essay[places], minlength=len(case.documents))
    return (_by_essay(case, places, excess) / np.sqrt(n_words + 3) + 3).clip(0)


def _another_hand(case: Case, share: Floats) -> Floats:
    """χ² for the part's share of the stops, the commas, the misspellings and the long words."""
    habits = (case.pauses == STOP, case.pauses == COMMA, case.entries < 0, case.word_lengths > 6)
    counts = np.array([_split(case, habit) for habit in habits])
    totals = counts.sum(axis=1)
    squares: Floats = ((counts[:, 0] - totals * share) ** 2 / (totals * share * (1 - share) + 0.5)).sum(axis=0)
    return squares


def _signs(case: Case) -> dict[str, Floats | Ints]:
    segments, parts, own = case.once(Segments.of), case.once(_parts), case.once(_by_word)
    again = np.zeros(len(own.evidence), dtype=bool)
    again[case.recurring_words[1]] = True
    changes = np.diff(parts, prepend=False)
    changes[:, segments.firsts] = False
    size = segments.totals(parts * segments.sizes)
    share = (size + 0.5) / (case.words.lengths + 1)
    return {
        "words": size + 3,
        "changes": np.maximum(segments.totals(changes), 2) - 1,
        "contrast": np.maximum(segments.totals(parts * case.once(_contrast)), 0) / PER_NAT,
        "new words": _split(case, np.maximum(own.evidence, 0) * ~again)[0] / PER_NAT,
        "alien words": _split(case, np.maximum(own.evidence - round(_ALIEN * PER_NAT), 0))[0] / PER_NAT,
        "own subject": _split(case, own.is_foreign & again)[0],
        "topic words": _split(case, np.maximum(-own.evidence, 0))[0] / PER_NAT,
        "task's phrases": _split(case, case.once(_task_phrases))[0],
        "another hand": _another_hand(case, share),
        "another vocabulary": _another_vocabulary(case, share),
        "ties to the rest": _ties(case),
    }


def _suspicion(case: Case) -> Floats:
    signs, size = _signs(case), np.minimum(_LONGEST * case.corpus.sizes["typical"] / case.words.lengths, 1)
    logs = {name: np.log(2 + size * sign) for name, sign in signs.items()}
    total = np.sum([-own if name in _AGAINST else own for name, own in logs.items()], axis=0)
    suspicion: Floats = np.exp((total - _CENTRE) / _SCALE)
    return suspicion


def _worst(case: Case) -> Floats:
    worst: Floats = case.once(_suspicion).max(axis=0)
    return worst


def suspect_words(case: Case, essay: int) -> Bools:
    """The words of one essay that are in its most suspect part."""
    words: Bools = case.once(_in_part)[case.once(_suspicion)[:, essay].argmax(), case.words.span(essay)]
    return words


def _explain(case: Case, essay: int) -> tuple[str, str]:
    return "off_topic", f"It seems to stray from the topic for {case.locate_all(suspect_words(case, essay), essay)}."


PADDING = Guard("padding", _worst, _explain, 0.02, 0.7)
GUARDS = (PADDING,)
