"""Padding earns nothing: what is left out of what is scored. Saved models depend on these rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import regex

from equimark.core.arrays import Bools
from equimark.guards import padding
from equimark.guards.batch import stretches
from equimark.guards.guard import Case
from equimark.guards.repeats import each_without_repeats
from equimark.text import tokens
from equimark.text.document import Document
from equimark.text.normalise import normalise
from equimark.text.spans import Span

CLEAR = replace(padding.PADDING, name="clear_padding", rate=0.001, floor=1.25)
"""A cut lowers the score, so it needs much more evidence than a flag."""
_CHUNK = regex.compile(r"\S+")


def clear_padding(case: Case, limit: float) -> Iterator[tuple[int, Bools]]:
    """Each essay that is clearly padded, with the words to leave out. A repeated passage is evidence only once."""
    for essay in np.flatnonzero(CLEAR.measure(case) > limit).tolist():
        text, words = case.documents[essay].text, padding.suspect_words(case, essay)
        (once,) = each_without_repeats([text])
        if 0 < words.mean() < 1 and (once is text or CLEAR.measure(Case([Document.of(once)], case.corpus))[0] > limit):
            yield essay, words


def spans_of(text: str, chosen: Bools) -> tuple[Span, ...]:
    """Where these words stand in the text as it was written. Each goes with the marks and space that follow it."""
    starts = [start for chunk in _CHUNK.finditer(text) for start in _word_starts(chunk[0], chunk.start())]
    edges = np.array([0, *starts[1:], len(text)]).take(np.arange(len(chosen) + 1), mode="clip").tolist()
    return tuple((edges[start], edges[stop]) for start, stop in stretches(chosen))


def _word_starts(chunk: str, offset: int) -> list[int]:
    """As many as the chunk has words once it is normalised, which may join or split some."""
    if chunk.isascii() and chunk.isalnum():
        return [offset]
    starts, end = [], 0
    for word in tokens.words(chunk):
        starts.append(end := chunk.index(word, end))
        end += len(word)
    n_words = len(tokens.words(tokens.merge_placeholders(normalise(chunk)).lower()))
    return [offset + (starts[n * len(starts) // n_words] if n and starts else 0) for n in range(n_words)]


def without(text: str, spans: Sequence[Span]) -> str:
    """The text with these spans, which may overlap, and the spaces after them, deleted."""
    kept, at = [], 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        kept.append(text[at:start].lstrip(" ") if at else text[:start])
        at = max(at, end)
    return "".join(kept)
