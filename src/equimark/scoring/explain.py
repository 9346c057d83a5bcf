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
from equimark.guards.cutting import without
from equimark.guards.screen import cut_spans
from equimark.model.prompt_model import PromptModel, as_read
from equimark.scorers.protocol import Explains
from equimark.text.document import Document
from equimark.text.spans import Span, sentence_spans
from equimark.text.tokens import has_words, words

_MOST_COPIES, _MOST_COPIES_IF_SLOW = 60, 12
_MOST_CHARACTERS = 300_000
"""Of all the shortened copies of one essay."""
_QUOTED, _LONGEST_QUOTE = 3, 160
_LONGEST_PASSAGE = 1500
"""Characters. No sentence can stand for a longer run of them."""
_MUCH_REPEATED = 0.1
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
        short = [sentence for sentence in self.sentences if sentence.end - sentence.start <= _LONGEST_PASSAGE]
        ranked = sorted(short, key=lambda sentence: -sign * sentence.effect)
        chosen = [s for s in ranked[:_QUOTED] if sign * s.effect >= _LEAST_SHOWN]
        chosen += [s for s in ranked[-1:] if sign * s.effect <= -_LEAST_SHOWN]
        return " | ".join(f"({s.effect:+.2f}) {_quote(text[s.start : s.end])}" for s in chosen)


def explain(model: PromptModel, text: str, *, slow: bool) -> Explanation:
    """What moved the score of `text`, which must have a word. `slow` says that the scorer is worth sparing."""
    findings = model.guards.inspect([text])[0] if model.guards else ()
    cut = cut_spans(findings)
    (read,) = as_read([without(text, cut)], model.guards is not None)
    calibration, outputs = model.traits[OVERALL], model.scorer.predict([read])
    estimate, unbounded = float(calibration.estimate(outputs)[0]), float(_unbounded(model, outputs)[0])
    if added := _added_factors(model, read, outputs):
        baseline, factors = added
        summary = [f"It earns {estimate:.2f}, where the average training essay earns {baseline:.2f}."]
    else:
        baseline, factors = None, _tested_factors(model, read, unbounded)
        summary = [f"It earns {estimate:.2f}, and was compared with weakened copies of itself."]
    summary += [_moves(factors, calibration.scale), *_unread(text, read, cut)]
    if any(finding.flag == "too_long" for finding in findings):
        summary.append("It is far longer than the training essays, so the score and these effects are guesses.")

    most = min(_MOST_COPIES_IF_SLOW if slow else _MOST_COPIES, max(2, _MOST_CHARACTERS // len(text)))
    passages, is_coarse = _passages(sentence_spans(text), most), len(text) > _LONGEST_PASSAGE * most
    if is_coarse:
        summary.append("It is too long to be weighed sentence by sentence.")
    elif abs(unbounded - estimate) >= _LEAST_SHOWN:
        summary.append(f"Sentences are weighed against the {unbounded:.2f} that it would earn on an endless scale.")
    copies = {span: rest for span in passages if has_words(rest := without(text, [*cut, span]))}
    if copies:
        outputs = np.vstack([outputs, model.scorer.predict(as_read([*copies.values()], model.guards is not None))])
    whole, *left = calibration.estimate(outputs) if is_coarse else _unbounded(model, outputs)
    sentences = tuple(Sentence(*span, _rounded(whole - rest)) for span, rest in zip(copies, left, strict=True))
    factors = {name: _rounded(effect) for name, effect in factors.items()}
    return Explanation(estimate, baseline, factors, sentences, " ".join(summary), calibration.scale.downward)


def _unread(text: str, read: str, cut: Sequence[Span]) -> list[str]:
    """A sentence that says so, if padding or much repetition was left out."""
    written, on_topic, scored = (len(Document.of(own).word_hashes) for own in (text, without(text, cut), read))
    causes = {"is off the topic": bool(cut), "repeats itself": on_topic - scored > _MUCH_REPEATED * written}
    if named := " or ".join(cause for cause, holds in causes.items() if holds):
        return [f"Only {min(max(scored / written, 0.01), 0.99):.0%} of it is scored: the rest {named}."]
    return []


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
    """A run of sentences that has to be shortened says how many it has."""
    line, n_sentences = " ".join(passage.split()), len(sentence_spans(passage))
    if len(line) <= _LONGEST_QUOTE:
        return line
    shortened = line[: _LONGEST_QUOTE - 1] + "…"
    return f"{shortened} [{n_sentences} sentences together]" if n_sentences > 1 else shortened
