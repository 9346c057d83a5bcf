"""Keyboard mash and other languages: stretches of unknown words, or of letters in an unknown order."""

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence, covered, letters_of
from equimark.guards.corpus import LETTER_RUN, Corpus
from equimark.guards.guard import Case, Guard
from equimark.text import languages, tokens

_TABLE_BITS = 18
_NEW_IN_MASH = 0.7
_NEW_IN_OTHER_LANGUAGE = 0.7
_WORST_SPELLING = 0.15
"""The share of unknown words, or of unknown runs of letters, that is put down to spelling."""
_NEARLY_ALL = 0.93
_RARE = 1e-5
_SHRINK = 5
_MASHED_WORD = 4
"""Unknown runs of letters in a row. A misspelling seldom makes so many."""
_MOST_WORDS = 2000


def _weights(usual: float, suspect: float) -> Ints:
    """The evidence of something known and of something unknown, given the share that is unknown in training."""
    honest = min(usual + _WORST_SPELLING, 0.9)
    suspect = max(suspect, (1 + honest) / 2)
    return as_evidence(np.log([(1 - suspect) / (1 - honest), suspect / honest]))


def _letter_table(corpus: Corpus) -> Ints:
    known, unknown = _weights(1 - corpus.letters.counts.sum(dtype=float) / corpus.sizes["letters"], _NEW_IN_MASH)
    table = np.full(1 << _TABLE_BITS, unknown, dtype=np.int16)
    table[corpus.letters.hashes >> (32 - _TABLE_BITS)] = known
    return table


def _letter_evidence(case: Case) -> Ints:
    runs, whole = case.letters.runs(LETTER_RUN)
    return case.corpus.once(_letter_table).take(runs >> (32 - _TABLE_BITS)) * whole


def _word_table(corpus: Corpus) -> Ints:
    """Short strings of letters are often rare words of the list by chance, so those say nothing."""
    usual = 0.0 if corpus.language.listed else corpus.unshared_words / corpus.sizes["words"]
    (known, unknown), vocabulary = _weights(usual, _NEW_IN_OTHER_LANGUAGE), corpus.vocabulary
    table: Ints = known * (vocabulary.in_training + vocabulary.in_prompt + vocabulary.in_general > _RARE)
    table[-1] = unknown
    return table


def _word_evidence(case: Case) -> Ints:
    return case.corpus.once(_word_table).take(case.entries)


def _few_common_words(case: Case) -> Floats:
    """How many times fewer than usual. This finds a language that shares many words with the right one."""
    vocabulary = case.corpus.vocabulary
    usual = vocabulary.in_training[vocabulary.commonest].sum() / case.corpus.sizes["words"]
    fewer: Floats = (usual * case.words.lengths + _SHRINK) / (case.words.total(case.is_common) + _SHRINK)
    return fewer


def _odd_letters(case: Case) -> Floats:
    return case.letters.strongest(case.once(_letter_evidence)) / PER_NAT


def _scattered_mash(case: Case) -> Floats:
    known = np.append(case.once(_letter_evidence) <= 0, True)
    mashed = ~covered(known, _MASHED_WORD)[:-1]
    return case.letters.total(mashed) / (case.letters.lengths + 200)


def _odd_words(case: Case) -> Floats:
    return case.words.strongest(case.once(_word_evidence)) / PER_NAT


def _other_language(case: Case, essay: int, stretch: slice) -> tuple[str, str] | None:
    code = languages.language_of(case.documents[essay].words[stretch][:_MOST_WORDS])
    if code is None or code == case.corpus.language.code:
        return None
    where = case.locate(stretch, essay).capitalize()
    return "wrong_language", f"{where} seems to be in {languages.NAMES[code]}, which the training essays are not."


def _mash_unless_words(case: Case, essay: int, stretch: slice, reason: str) -> tuple[str, str]:
    """If the training essays have few different words, real ones can have unknown runs of letters too."""
    if (case.entries[case.words.span(essay)][stretch] >= 0).mean() < _NEARLY_ALL:
        return "keyboard_mash", reason
    return "unusual", f"In {case.locate(stretch, essay)}, the writing is unlike anything in the training essays."


def _explain_letters(case: Case, essay: int) -> tuple[str, str]:
    letters, odd = letters_of(case.documents[essay]), case.letters.stretch(case.once(_letter_evidence), essay)
    stop = min(max(len(tokens.words(letters[: odd.stop])), 1), int(case.words.lengths[essay]))
    stretch = slice(min(len(tokens.words(letters[: odd.start])), stop - 1), stop)
    reason = f"In {case.locate(stretch, essay)}, the characters look like random keys, or an unknown language."
    return _other_language(case, essay, stretch) or _mash_unless_words(case, essay, stretch, reason)


def _explain_words(case: Case, essay: int) -> tuple[str, str]:
    stretch = case.words.stretch(case.once(_word_evidence), essay)
    if other := _other_language(case, essay, stretch):
        return other
    if case.once(_odd_letters)[essay] > stretch.stop - stretch.start:
        return _explain_letters(case, essay)
    return "unusual", f"In {case.locate(stretch, essay)}, most words are unknown: very rare, misspelt or made up."


def _explain_common_words(case: Case, essay: int) -> tuple[str, str]:
    reason = "It has few of the small, common words that hold the training essays' sentences together."
    return _other_language(case, essay, slice(0, int(case.words.lengths[essay]))) or ("unusual", reason)


def _explain_scattered(case: Case, essay: int) -> tuple[str, str]:
    reason = "Many of its words look like random keys, or like an unknown language."
    whole = slice(0, int(case.words.lengths[essay]))
    return _other_language(case, essay, whole) or _mash_unless_words(case, essay, whole, reason)


GUARDS = (
    Guard("few_common_words", _few_common_words, _explain_common_words, 0.0002, 2.5),
    Guard("odd_words", _odd_words, _explain_words, 0.0004, 16),
    Guard("odd_letters", lambda case: case.once(_odd_letters), _explain_letters, 0.0004, 25),
    Guard("scattered_mash", _scattered_mash, _explain_scattered, 0.0002, 0.015),
)
