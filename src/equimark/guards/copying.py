"""Text copied from the task or source.

Quoting is honest, so the limits come from the training essays. Phrases that several of them share count as copied
too: they are mostly quotations, so the guard works without `prompt_text`. A text that is first given at scoring
shows more quoting than calibration saw, so its limits have higher floors. Each kind is also measured without the
shared phrases, since a formulaic task's essays may consist of them.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from equimark.core.arrays import Bools, Floats
from equimark.guards.batch import covered
from equimark.guards.corpus import prompt_tally
from equimark.guards.guard import Case, Guard
from equimark.text.ngrams import Hashes

_OWN_WORD = -2
"""A copied word counts 1, so a copy with small changes is still one stretch."""
_MOST_SHARE, _MOST_WORDS = 0.97, 140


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
        Guard(f"{name}_share", share, _explain, 0.0005, least_share, _MOST_SHARE),
        Guard(f"{name}_stretch", stretch, _explain, 0.0005, least_words, _MOST_WORDS),
    )


GUARDS = (
    *_guards("prompt", _from_known_prompt, 0.5, 40),
    *_guards("borrowed", _borrowed, 0.5, 40),
    *_guards("borrowed_or_given", _borrowed_or_given, 0.9, 90),
    *_guards("given", _from_given_prompt, _MOST_SHARE, _MOST_WORDS),
)
