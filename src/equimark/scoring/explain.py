"""What moved one essay's overall score, computed from the model: factors, and the effect of each sentence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.columns import FACTORS
from equimark.core.essays import OVERALL
from equimark.core.scale import Scale
from equimark.model.prompt_model import PromptModel
from equimark.scorers.protocol import Explains
from equimark.text.spans import Span, sentence_spans
from equimark.text.tokens import has_words, words

_MOST_COPIES, _MOST_COPIES_IF_SLOW = 60, 12
_MOST_CHARACTERS = 300_000
"""Of all the shortened copies of one essay."""
_QUOTED, _LONGEST_QUOTE = 3, 160
_LEAST_SHOWN = 0.005


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    effect: float
    """How many points the estimate would lose without it."""


@dataclass(frozen=True)
class Explanation:
    """What moved one essay's score."""

    estimate: float
    baseline: float | None
    """The average training essay's estimate, to which the factors add. None where they come from altered copies."""
    factors: dict[str, float]
    """In the rubric's points."""
    sentences: tuple[Sentence, ...]
    """In the essay's order. In a long essay, or for a slow scorer, each is a run of sentences."""
    summary: str
    downward: bool = False
    """Whether a lower score is better, so that what helps has a negative effect."""

    def key_sentences(self, text: str) -> str:
        """Those that helped the score most and the one that hurt it most, quoted from `text`."""
        sign = -1 if self.downward else 1
        ranked = sorted(self.sentences, key=lambda sentence: -sign * sentence.effect)
        chosen = [s for s in ranked[:_QUOTED] if sign * s.effect >= _LEAST_SHOWN]
        chosen += [s for s in ranked[-1:] if sign * s.effect <= -_LEAST_SHOWN]
        return " | ".join(f"({s.effect:+.2f}) {_quote(text[s.start : s.end])}" for s in chosen)


def explain(model: PromptModel, text: str, *, slow: bool) -> Explanation:
    """What moved the score of `text`, which must have a word. `slow` says that the scorer is worth sparing."""
    (read,) = model.as_read([text])
    calibration, outputs = model.traits[OVERALL], model.scorer.predict([read])
    estimate, unbounded = float(calibration.estimate(outputs)[0]), float(_unbounded(model, outputs)[0])
    if added := _added_factors(model, read, outputs):
        baseline, factors = added
        summary = f"It earns {estimate:.2f}, where the average training essay earns {baseline:.2f}."
    else:
        baseline, factors = None, _tested_factors(model, read, unbounded)
        summary = f"It earns {estimate:.2f}, and was compared with weakened copies of itself."
    summary += f" {_moves(factors, calibration.scale)}"

    most = min(_MOST_COPIES_IF_SLOW if slow else _MOST_COPIES, max(2, _MOST_CHARACTERS // len(text)))
    copies = {span: rest for span in _passages(sentence_spans(text), most) if has_words(rest := without(text, [span]))}
    left = _unbounded(model, model.scorer.predict(model.as_read(list(copies.values())))) if copies else np.empty(0)
    sentences = tuple(Sentence(*span, _rounded(unbounded - rest)) for span, rest in zip(copies, left, strict=True))
    factors = {name: _rounded(effect) for name, effect in factors.items()}
    return Explanation(estimate, baseline, factors, sentences, summary, calibration.scale.downward)


def without(text: str, spans: Sequence[Span]) -> str:
    """The text with these spans, and the spaces after them, deleted."""
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:].lstrip(" ")
    return text


def _unbounded(model: PromptModel, outputs: Floats) -> Floats:
    """Estimates that aren't held within the scale, so that the parts of an essay with full marks still differ."""
    calibration = model.traits[OVERALL]
    scale = calibration.scale
    room = 10 * (scale.maximum - scale.minimum)
    return replace(calibration, scale=Scale(scale.minimum - room, scale.maximum + room, scale.step)).estimate(outputs)


def _added_factors(model: PromptModel, read: str, outputs: Floats) -> tuple[float, dict[str, float]] | None:
    """The baseline and the scorer's own additive factors, if it has them, stretched to add up in points."""
    calibration = model.traits[OVERALL]
    # A scorer's factors are those of its first output, so they don't explain a score that is derived from traits.
    if not isinstance(model.scorer, Explains) or any(calibration.weights[1:]):
        return None
    if (own := model.scorer.factors([read])) is None:
        return None
    moves = np.array([values[0] for values in own.values()])
    parts = np.outer(moves, np.arange(outputs.shape[1]) == 0)
    average = outputs - parts.sum(axis=0)
    baseline, estimate = calibration.estimate(np.vstack([average, outputs])).tolist()
    if abs(estimate - baseline) > 0.01 * calibration.scale.step:
        rate = (estimate - baseline) / moves.sum()
    else:  # The factors cancel out, so the rate is taken from each on its own.
        rate = np.abs(calibration.estimate(average + parts) - baseline).sum() / max(np.abs(moves).sum(), 1e-12)
    return baseline, dict.fromkeys(FACTORS, 0.0) | dict(zip(own, (rate * moves).tolist(), strict=True))


def _tested_factors(model: PromptModel, read: str, unbounded: float) -> dict[str, float]:
    """What the essay has over weakened copies: with plainer words, with each sentence shuffled, and of half its ideas.

    Half of the essay said twice has its length and half its content, which tells those two apart.
    """
    space = " " if read.count(" ") > len(words(read)) / 4 else ""
    sentences = [read[start:end] for start, end in sentence_spans(read)]
    middle = len(read) // 2
    first, second = (sentences[0::2], sentences[1::2]) if len(sentences) > 1 else ([read[:middle]], [read[middle:]])
    halves = [space.join(half) if words(space.join(half)) else read for half in (first, second)]
    rng = np.random.default_rng(0)
    pieces = [sentence.split() if space else list(sentence) for sentence in sentences]
    shuffled = [part[at] for part in pieces for at in [*rng.permutation(len(part) - 1), -1]]
    copies = [*halves, *(half + space + half for half in halves), _plainer(read), space.join(shuffled)]
    scores = _unbounded(model, model.scorer.predict(copies))
    half, twice = scores[:2].mean(), scores[2:4].mean()
    effects = (twice - half, unbounded - scores[4], unbounded - scores[5], unbounded - twice)
    return dict(zip(FACTORS, map(float, effects), strict=True))


def _plainer(text: str) -> str:
    """The longest and least repeated fifth of the words, replaced by others of the essay."""
    tokens = words(text)
    uses = Counter(tokens)
    ranked = sorted(uses, key=lambda word: (-len(word), uses[word]))
    n_hard = int(np.searchsorted(np.cumsum([uses[word] for word in ranked]), len(tokens) / 5, side="right"))
    plain = dict(zip(ranked[:n_hard], cycle(ranked[n_hard:])))
    parts, at = [], 0
    for token in tokens:
        start = text.index(token, at)
        parts += [text[at:start], plain.get(token, token)]
        at = start + len(token)
    return "".join([*parts, text[at:]])


def _passages(spans: list[Span], most: int) -> list[Span]:
    runs = np.array_split(np.arange(len(spans)), min(most, len(spans)))
    return [(spans[run[0]][0], spans[run[-1]][1]) for run in runs]


def _moves(factors: dict[str, float], scale: Scale) -> str:
    ranked = sorted(factors.items(), key=lambda pair: -abs(pair[1]))
    parts = []
    verbs = ("Improved", "Worsened") if scale.downward else ("Raised", "Lowered")
    for verb, sign in zip(verbs, (scale.sign, -scale.sign), strict=True):
        if named := [f"{name} ({effect:+.2f})" for name, effect in ranked if sign * effect >= _LEAST_SHOWN]:
            parts.append(f"{verb} by {', '.join(named)}.")
    return " ".join(parts) or "Nothing sets it apart."


def _rounded(points: float) -> float:
    return round(float(points), 4) + 0.0


def _quote(passage: str) -> str:
    passage = " ".join(passage.split())
    return passage if len(passage) <= _LONGEST_QUOTE else passage[: _LONGEST_QUOTE - 1] + "…"
