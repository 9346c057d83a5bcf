"""A base: what a model of earlier tasks says about a new one. It ranks the essays, and guesses the level."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from equimark.core.arrays import Floats, even_sample
from equimark.core.essays import OVERALL
from equimark.core.progress import Progress, track
from equimark.core.scale import Scale
from equimark.core.scaling import standard
from equimark.guards.corpus import Language
from equimark.model.prompt_model import PromptModel
from equimark.model.trained import TrainedModel
from equimark.scorers import ngram_features
from equimark.scorers.protocol import Remembers
from equimark.text import languages
from equimark.text.document import Document
from equimark.training.base_blend import Level

_SHORT_ANSWER, _SHORT_IF_UNSPACED = 400, 130
"""A task whose median text has fewer characters is one of short answers."""
_CLEARLY_LONGER = 1.4
_MOST_PROMPTS = 8
_SPREAD_POWER = 0.75
"""The marks' SD, in steps, grows as this power of the number of steps: raters use less of a fine scale."""
_USUAL_MEAN, _USUAL_SPREAD = 0.58, 0.32
"""For a base that doesn't record its scores' distribution. The mean is a share of the scale."""
_MEAN_ERROR, _LOG_SD_ERROR = 0.12, 0.3
_VOTES = (0.8, 0.3)
"""Of the character and of the word n-grams, beside the base's own 1."""


@dataclass(frozen=True, eq=False)
class Base:
    """Those of an earlier model's prompts that suit a task."""

    prompts: Sequence[PromptModel]
    unsuited: str = ""
    """If there are none: why."""

    @classmethod
    def of(cls, model: TrainedModel, texts: Sequence[str]) -> Self:
        """Of many, those whose essays are nearest in length."""
        language = Language.of(Document.of_each(even_sample(texts)))
        length = float(np.median(list(map(len, texts))))
        lengths = {own["prompt"]: own.get("characters", [length] * 3)[1] for own in model.card["prompts"]}
        causes = {
            prompt: _other_language(own, language) or _other_kind(lengths.get(prompt, length), length, language)
            for prompt, own in model.prompts.items()
        }
        suited = [prompt for prompt, cause in causes.items() if not cause]
        suited.sort(key=lambda prompt: abs(np.log(lengths.get(prompt, length) / length)))
        return cls(
            [model.prompts[own] for own in suited[:_MOST_PROMPTS]], "" if suited else next(iter(causes.values()))
        )

    def ranking(self, texts: Sequence[str], progress: Progress) -> Floats:
        """Standardised on these texts; higher is better.

        The base knows nothing of the topic, so an essay also gains by sharing wording with those that it ranks high.
        """
        with tempfile.TemporaryDirectory() as folder:
            each = [_merits(own, texts, Path(folder)) for own in track(self.prompts, "asking the base", progress)]
        merits, documents = standard(np.sum(each, axis=0)), Document.of_each(texts)
        _, *features = ngram_features.matrices(documents, ngram_features.vocabularies(documents, 3, 2))
        votes = sum(weight * _votes(own, merits) for weight, own in zip(_VOTES, features, strict=True))
        return standard(merits + votes * len(texts) / (len(texts) + 10))

    def level(self, trait: str, scale: Scale) -> Level:
        """As on the base's tasks: for this trait where they have it, and otherwise for their overall score."""
        seen = []
        for own in (prompt.traits.get(trait, prompt.traits[OVERALL]) for prompt in self.prompts):
            if own.percentiles and (sd := float(np.std(own.percentiles))):
                share = (np.mean(own.percentiles) - own.scale.minimum) / (own.scale.maximum - own.scale.minimum)
                seen.append((1 - share if own.scale.downward else share, np.log(sd / _spread_unit(own.scale))))
        share, log_spread = np.mean(seen, axis=0) if seen else (_USUAL_MEAN, np.log(_USUAL_SPREAD))
        whole = scale.maximum - scale.minimum
        mean = scale.minimum + whole * (1 - share if scale.downward else share)
        return Level(float(mean), float(np.exp(log_spread) * _spread_unit(scale)), _MEAN_ERROR * whole, _LOG_SD_ERROR)


def _spread_unit(scale: Scale) -> float:
    return float(scale.step * (scale.n_levels - 1) ** _SPREAD_POWER)


def _other_language(prompt: PromptModel, task: Language) -> str:
    """A model without guards knows at most whether its essays were in English."""
    corpus = prompt.guards and prompt.guards.corpus
    measures = getattr(getattr(prompt.scorer, "kernel", prompt.scorer), "measures", None)
    if corpus and corpus.language.code and task.code:
        differs, name = corpus.language.code != task.code, languages.NAMES[corpus.language.code]
    else:
        differs = measures is not None and measures.in_english != (task.code == "en")
        name = "another language" if task.code == "en" else "English"
    return f"it learned from essays in {name}, and these are not" if differs else ""


def _other_kind(base: float, task: float, language: Language) -> str:
    """From the median lengths. In a short answer, what is said counts and the writing hardly does."""
    short, long = sorted([base, task])
    if short >= (_SHORT_IF_UNSPACED if language.unspaced else _SHORT_ANSWER) or long < _CLEARLY_LONGER * short:
        return ""
    kinds = ("these are short answers", "it learned from short answers")[base < task]
    return f"{kinds} (about {task:,.0f} characters here, and {base:,.0f} in the base)"


def _merits(prompt: PromptModel, texts: Sequence[str], folder: Path) -> Floats:
    """Not held within the base's scale, which would tie the essays past its ends."""
    scorer = prompt.scorer.remembering(folder) if isinstance(prompt.scorer, Remembers) else prompt.scorer
    own = prompt.traits[OVERALL]
    return standard(scorer.predict(texts)[:, : len(own.weights)] @ own.weights * own.slope * own.scale.sign)


def _votes(features: Any, merits: Floats) -> Floats:
    """For each essay, the other essays' merits, weighted by its centred features' products with theirs."""
    centre, pull = features.mean(axis=0), features.T @ merits
    with_itself = features.multiply(features).sum(axis=1) - 2 * (features @ centre) + centre @ centre
    return standard(features @ pull - with_itself * merits)
