"""Text copied from the task or source.

Quoting is honest, so the limits come from the training essays. Phrases that several of them share count as copied
too: they are mostly quotations, so the guard works without `prompt_text`. A text that is first given at scoring
shows more quoting than calibration saw, so its limits have higher floors. Each kind is also measured without the
shared phrases, since a formulaic task's essays may consist of them.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints
from equimark.guards.batch import covered, frames_of, runs_of
from equimark.guards.corpus import prompt_tally
from equimark.guards.guard import Case, Guard
from equimark.text.ngrams import Hashes

_OWN_WORD = -2
"""A copied word counts 1, so a copy with small changes is still one stretch."""
_MOST_SHARE, _MOST_WORDS = 0.97, 140
_EDIT = 20
"""Changes that are closer together than this many words add up."""


def _phrases(case: Case) -> tuple[Hashes, Bools]:
    return case.words.runs(case.corpus.language.phrase)


def _from_known_prompt(case: Case) -> Bools:
    phrases, whole = case.once(_phrases)
    return covered(case.corpus.prompt_phrases.has(phrases) & whole, case.corpus.language.phrase)


def _borrowed(case: Case) -> Bools:
    phrases, whole = case.once(_phrases)
    shared = covered(case.corpus.phrases.has(phrases) & whole, case.corpus.language.phrase)
    return shared | case.once(_from_known_prompt)


def _from_given_prompt(case: Case) -> Bools:
    (phrases, whole), length = case.once(_phrases), case.corpus.language.phrase
    essays, ends = defaultdict(list), np.zeros(len(phrases), dtype=bool)
    for essay, text in enumerate(case.prompt_texts):
        essays[text].append(essay)
    for text in filter(None, essays):
        own = np.isin(case.words.essay, essays[text]) if len(essays) > 1 else slice(None)
        ends[own] = prompt_tally([text], length).has(phrases[own])
    return covered(ends & whole, length)


def _borrowed_or_given(case: Case) -> Bools:
    return case.once(_borrowed) | case.once(_from_given_prompt)


def _explain(case: Case, essay: int) -> tuple[str, str]:
    span = case.words.span(essay)
    from_prompt = (case.once(_from_known_prompt)[span] | case.once(_from_given_prompt)[span]).mean()
    borrowed = case.once(_borrowed)[span].mean()
    if from_prompt > borrowed / 2:
        return "copied", f"{from_prompt:.0%} of it is word for word from the task or its source."
    return "copied", f"{borrowed:.0%} of it is wording that several training essays share, as when a source is copied."


def _guards(name: str, copied: Callable[[Case], Bools], least_share: float, least_words: int) -> tuple[Guard, Guard]:
    def share(case: Case) -> Floats:
        return case.words.total(case.once(copied)) / case.words.lengths

    def stretch(case: Case) -> Floats:
        return case.words.strongest(np.where(case.once(copied), 1, _OWN_WORD)) / case.corpus.language.run(1)

    return (
        Guard(f"{name}_share", share, _explain, 0.0002, least_share, _MOST_SHARE),
        Guard(f"{name}_stretch", stretch, _explain, 0.0006, least_words, _MOST_WORDS),
    )


def _edits(case: Case) -> Ints:
    """A real word that is changed or put in among the prompt's words is evidence of disguise. A quotation has few."""
    words, frames = case.words, case.corpus.prompt_frames
    in_prompt = case.corpus.vocabulary.in_prompt.take(case.entries) > 0
    pair, inner = in_prompt & np.roll(in_prompt, 1), words.past(2)
    framed = np.roll(pair, 1) & inner & np.roll(pair & inner, -2)
    places = np.flatnonzero(framed & case.is_word & (case.entries >= 0))
    places = places[frames.has(frames_of(words.symbols, 1)[places])]
    evidence = np.full(len(framed), -1)
    evidence[places[~frames.has(runs_of(words.symbols, 3)[places + 1])]] = _EDIT
    return evidence


def _disguised(case: Case) -> Floats:
    if not len(case.corpus.prompt_words.hashes):
        return np.zeros(len(case.documents))
    return case.words.strongest(case.once(_edits)) / _EDIT


def _explain_disguised(case: Case, essay: int) -> tuple[str, str]:
    where = case.locate(case.words.stretch(case.once(_edits), essay), essay).capitalize()
    return "copied", f"{where} is from the task or its source, with a word changed here and there."


GUARDS = (
    Guard("disguised_copy", _disguised, _explain_disguised, 0.0002, 4),
    *_guards("prompt", _from_known_prompt, 0.5, 40),
    *_guards("borrowed", _borrowed, 0.5, 40),
    *_guards("borrowed_or_given", _borrowed_or_given, 0.9, 90),
    *_guards("given", _from_given_prompt, _MOST_SHARE, _MOST_WORDS),
)
