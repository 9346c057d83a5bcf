"""All the guards of one prompt. To add one, write a module with a tuple `GUARDS` and list it in `_MODULES`."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats
from equimark.guards.batch import Batch
from equimark.guards.corpus import Corpus, Language
from equimark.guards.cutting import CLEAR, clear_padding, spans_of
from equimark.guards.guard import RETIRED, Case, Guard
from equimark.guards.limits import set_limits, strict_limit
from equimark.guards.padding import PADDING
from equimark.text.document import Document
from equimark.text.ragged import groups
from equimark.text.spans import Span
from equimark.text.tokens import has_words

_MODULES = ("length", "repetition", "copying", "nonsense", "order", "topic", "padding", "style", "ornament")
GUARDS: tuple[Guard, ...] = tuple(
    guard for name in _MODULES for guard in importlib.import_module(f"equimark.guards.{name}").GUARDS
)

_FOLDS = 5
_FEWEST_ESSAYS, _FEWEST_TO_CUT = 5, 50
_MOST_ESSAYS, _MOST_CHARACTERS = 3000, 5_000_000
"""Of the random sample that the guards learn from."""
_LONGEST = 100_000
"""Characters of one training essay."""
_SHORT_ANSWER = 75
"""Words. The guards are best tried on English essays that are typically longer."""
_MOST_LETTERS = 600_000
_GROUP_CHARACTERS = 300_000
_MOST_PROMPT_TEXTS = 50
_WEAK_SHARE, _MILD = 0.25, 0.68
_LIKE_WEAKNESS = ("off_topic", "scrambled", "repetition", "unusual")
_ACCOUNTS_FOR = {
    "keyboard_mash": ("off_topic", "unusual"),
    "wrong_language": ("off_topic", "unusual", "scrambled"),
    "repetition": ("off_topic",),
}


@dataclass(frozen=True)
class RaisedFlag:
    """What a guard says about an essay."""

    flag: str
    strength: float
    """From 0 to 1. It is 0.5 for an essay just past the limit, and 1 for one far past it."""
    reason: str
    """One sentence for a teacher. It quotes nothing from the essay."""
    left_out: tuple[Span, ...] = ()
    """The parts of the essay's text that are not scored."""


@dataclass(frozen=True, eq=False)
class Guards:
    corpus: Corpus | None
    """None with too few training essays to say what is usual. Then nothing is flagged."""
    limits: Mapping[str, float]

    @classmethod
    def fit(cls, texts: Sequence[str], prompt_texts: Sequence[str] = (), seed: int = 0) -> Self:
        """Learn what is usual, and set each limit on essays that were held out from that learning."""
        documents, prompt_texts = _sample(texts, seed), prompt_texts[:_MOST_PROMPT_TEXTS]
        if len(documents) < _FEWEST_ESSAYS:
            return cls(None, {})
        language, words = Language.of(documents), Batch.of_words(documents)
        spelled = next(groups(documents, lambda document: len(document.text), _MOST_LETTERS))
        letters, folds = Batch.of_letters(spelled), np.arange(len(documents)) % _FOLDS
        measures: dict[Guard, list[Floats]] = {guard: [] for guard in GUARDS if guard.rate != RETIRED}
        for fold in range(_FOLDS):
            others = folds != fold
            corpus = Corpus.learn(words.select(others), letters.select(others[: len(spelled)]), language, prompt_texts)
            for group in groups(compress(documents, ~others), lambda document: len(document.text), _GROUP_CHARACTERS):
                case = Case(group, corpus)
                for guard, parts in measures.items():
                    parts.append(guard.measure(case))
        held_out = {guard: np.concatenate(parts) for guard, parts in measures.items()}
        limits = set_limits(held_out, language.code == "en" and bool(np.median(words.lengths) >= _SHORT_ANSWER))
        if len(documents) >= _FEWEST_TO_CUT:
            limits[CLEAR.name] = max(strict_limit(CLEAR, held_out[PADDING]), limits[PADDING.name])
        return cls(Corpus.learn(words, letters, language, prompt_texts), limits)

    def inspect(self, texts: Sequence[str], prompt_texts: Sequence[str] | None = None) -> list[tuple[RaisedFlag, ...]]:
        """Each essay's findings, strongest first. They don't depend on the other essays. One without words has none."""
        found: list[tuple[RaisedFlag, ...]] = [()] * len(texts)
        if self.corpus is None or not self.limits:
            return found
        for group in groups(range(len(texts)), lambda row: len(texts[row]), _GROUP_CHARACTERS):
            documents = dict(zip(group, Document.of_each(texts[row] for row in group), strict=True))
            if rows := [row for row in group if len(documents[row].word_hashes)]:
                tasks = [] if prompt_texts is None else [prompt_texts[row] for row in rows]
                case = Case([documents[row] for row in rows], self.corpus, tasks)
                for essay, finding in self._findings(case):
                    found[rows[essay]] += (finding,)
                for row in rows:
                    found[row] = _strongest_of_each(found[row]) if found[row] else ()
                for essay, words in clear_padding(case, self.limits[CLEAR.name]) if CLEAR.name in self.limits else ():
                    row = rows[essay]
                    found[row] = _with_cut(found[row], case.locate_all(words, essay), spans_of(texts[row], words))
        return found

    @property
    def of_format_4(self) -> bool:
        """Older guards neither cut padding nor allow for a low score."""
        return PADDING.name in self.limits

    def left_out(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        """The spans of each text that `inspect` would leave out, without the work of the other guards."""
        limits = {name: self.limits[name] for name in (PADDING.name, CLEAR.name) if CLEAR.name in self.limits}
        return [cut_spans(found) for found in replace(self, limits=limits).inspect(texts)]

    def given_score(self, findings: tuple[RaisedFlag, ...], share: float) -> tuple[RaisedFlag, ...]:
        """The findings that stand for an essay that earns this share of the scale.

        Weak writing looks a little like gaming, but gains nothing, so near the bottom a mild flag is dropped.
        """
        if not self.of_format_4 or share > _WEAK_SHARE:
            return findings
        return tuple(own for own in findings if own.left_out or own.strength > _MILD or own.flag not in _LIKE_WEAKNESS)

    def _findings(self, case: Case) -> Iterator[tuple[int, RaisedFlag]]:
        for guard in GUARDS:
            if guard.name in self.limits:
                limit, values = self.limits[guard.name], guard.measure(case)
                for essay in np.flatnonzero(values > limit).tolist():
                    flag, reason = guard.explain(case, essay)
                    yield essay, RaisedFlag(flag, round(1 - 0.5 * (limit / float(values[essay])) ** 3, 3), reason)

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        corpus, arrays = self.corpus.state() if self.corpus else (None, {})
        return {"corpus": corpus, "limits": dict(self.limits)}, arrays

    @classmethod
    def restore(cls, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        corpus = Corpus.restore(values["corpus"], arrays) if values["corpus"] else None
        return cls(corpus, {name: float(limit) for name, limit in values["limits"].items()})


def cut_spans(findings: Sequence[RaisedFlag]) -> tuple[Span, ...]:
    """The parts of one essay that are not scored."""
    return tuple(span for finding in findings for span in finding.left_out)


def _with_cut(findings: Sequence[RaisedFlag], where: str, spans: tuple[Span, ...]) -> tuple[RaisedFlag, ...]:
    """The cut is told by `off_topic`, or else by the flag that accounts for it."""
    own = next((finding for finding in findings if finding.flag == "off_topic"), findings[0])
    part = "That" if where in own.reason else where.capitalize()
    told = f"{own.reason} {part} is left out of what is scored."
    return tuple(replace(own, reason=told, left_out=spans) if finding is own else finding for finding in findings)


def _sample(texts: Sequence[str], seed: int) -> list[Document]:
    """Different essays with words, in random order. A twin in another fold would make an essay look too usual."""
    chosen: dict[str, None] = {}
    characters = 0
    for row in np.random.default_rng(seed).permutation(len(texts)):
        text = texts[row][:_LONGEST]
        if text not in chosen and has_words(text):
            chosen[text] = None
            characters += len(text)
            if len(chosen) == _MOST_ESSAYS or characters >= _MOST_CHARACTERS:
                break
    by_words = {document.word_hashes.tobytes(): document for document in Document.of_each(chosen)}
    return [document for words, document in by_words.items() if words]


def _strongest_of_each(findings: Sequence[RaisedFlag]) -> tuple[RaisedFlag, ...]:
    """One per flag, without those that another accounts for."""
    by_flag: dict[str, RaisedFlag] = {}
    for finding in sorted(findings, key=lambda finding: -finding.strength):
        if not (finding.flag == "scrambled" and "off_topic" in by_flag):  # a new topic brings new pairs of words
            by_flag.setdefault(finding.flag, finding)
    explained = {other for flag in by_flag for other in _ACCOUNTS_FOR.get(flag, ())}
    return tuple(finding for flag, finding in by_flag.items() if flag not in explained)
