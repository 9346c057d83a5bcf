"""Text copied from the task or source.

Phrases that several training essays share count too. They are mostly quotations, so the guard works without
`prompt_text`, and its limits hold when that is first given at scoring.
"""

import numpy as np

from equimark.core.arrays import Bools, Floats
from equimark.guards.batch import covered
from equimark.guards.check import Case, Check
from equimark.guards.corpus import prompt_tally

_OWN_WORD = -2
"""A copied word counts 1, so a copy with small changes is still one stretch."""


def _sources(case: Case) -> tuple[Bools, Bools]:
    """The words in phrases of the task or source, and those in any borrowed phrase."""
    words, corpus, length = case.words, case.corpus, case.corpus.language.phrase
    phrases, whole = words.runs(length)
    in_prompt = corpus.prompt_phrases.has(phrases)
    for text in set(case.prompt_texts) - {""}:
        own = np.repeat([text == other for other in case.prompt_texts], words.lengths)
        in_prompt[own] |= prompt_tally([text], length).has(phrases[own])
    return covered(in_prompt & whole, length), covered((in_prompt | corpus.phrases.has(phrases)) & whole, length)


def _share(case: Case) -> Floats:
    return case.words.total(case.once(_sources)[1]) / case.words.lengths


def _longest(case: Case) -> Floats:
    return case.words.strongest(np.where(case.once(_sources)[1], 1, _OWN_WORD)).astype(float)


def _explain(case: Case, essay: int) -> tuple[str, str]:
    from_prompt, borrowed = (part[case.words.span(essay)].mean() for part in case.once(_sources))
    if from_prompt > borrowed / 2:
        return "copied", f"{from_prompt:.0%} of it is word for word from the task or its source."
    return "copied", f"{borrowed:.0%} of it is wording that several training essays share, as when a source is copied."


CHECKS = (
    Check("copied_share", _share, _explain, 0.002, 0.5),
    Check("copied_stretch", _longest, _explain, 0.002, 40),
)
