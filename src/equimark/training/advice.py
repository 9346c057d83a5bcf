"""Whether more marks or `encoder` would help, and which essays to mark next."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints, even_sample
from equimark.core.essays import Essays
from equimark.core.scaling import standard
from equimark.guards.blank import blank_flags
from equimark.model.prompt_model import PromptModel
from equimark.model.trained import TrainedModel
from equimark.scorers.protocol import Advises
from equimark.text.document import Document
from equimark.text.english import is_english
from equimark.text.normalise import normalise

WORTH = 0.01
"""A gain in correlation below this isn't worth doubling the marks for."""
_FEWEST, _MOST = 10, 100
_MOST_READ = 1500
_LEAST_FOR_ENCODER = 50
_LITTLE_LENGTH = 0.6
"""A correlation of length with the marks."""


def more_marks(targets: Floats, curve: Mapping[int, Floats], share: float = 1.0) -> dict[str, Any] | None:
    """The learning curve as correlations, and what its last doubling says. None for a scorer that draws no curve.

    `curve` is as `Fitted.learning_curve`, in the targets' units. A shared scorer has only a `share` of its essays here.
    """
    if not curve:
        return None
    rows = ~np.isnan(np.column_stack([targets, *curve.values()])).any(axis=1)
    if rows.sum() < 2:
        return None
    y, misses = targets[rows], {}
    for size, predictions in curve.items():
        # Leaving an essay out moves the others' mean away from it, which would make the small end look too poor.
        unbiased = predictions[rows] + (y - y.mean()) / max(size - 1, 1)
        misses[size] = (standard(y) - standard(unbiased)) ** 2 / 2
    points = [{"essays": round(size * share), "pearson": 1 - own.mean()} for size, own in misses.items()]
    last = max(curve)
    if not (halves := [size for size in curve if size <= last / 2]):
        return {"curve": points, "gain": None, "gain_se": None, "would_help": "yes"}
    gains = (misses[halves[-1]] - misses[last]) / math.log2(last / halves[-1])
    gain, se = float(gains.mean()), float(gains.std() / math.sqrt(len(gains)))
    answer = "yes" if gain >= max(WORTH, se) else "perhaps" if max(gain, 0) + se >= WORTH else "little"
    return {"curve": points, "gain": gain, "gain_se": se, "would_help": answer}


def why_encoder(texts: Sequence[str], length_pearson: float) -> str | None:
    """What makes `encoder` likely to gain on these marked essays, if anything does."""
    if len(texts) < _LEAST_FOR_ENCODER:
        return None
    if not is_english(Document.of_each(even_sample(texts))):
        return "the essays are not in English"
    return "the marks depend little on length" if length_pearson < _LITTLE_LENGTH else None


def batch_size(n_marked: int) -> int:
    """How many essays to suggest: half as many again, within what one can mark at a sitting or two."""
    return min(max(n_marked // 2, _FEWEST), _MOST)


def mark_next(model: TrainedModel, unmarked: Essays, sizes: Mapping[str | None, int]) -> pd.DataFrame:
    """Up to `sizes` essays on each of the model's prompts: `rank`, `id` and, where they have them, `prompt` and `row`.

    Empty for a scorer that can't advise.
    """
    prompts, readable = model.prompts_of(unmarked), np.array(blank_flags(unmarked), dtype=str) == ""
    tables = []
    from_base = {own["prompt"] for own in model.card["prompts"] if "base_share" in own}
    for prompt, own in model.prompts.items():
        rows = np.random.default_rng(0).permutation(np.flatnonzero(readable & (prompts == prompt)))
        candidates = unmarked.select(np.sort(rows[: max(_MOST_READ, sizes[prompt])]))
        best = _best(own, candidates, sizes[prompt], at_random=prompt in from_base)
        table = candidates.table.iloc[best].filter(["id", "prompt", "row"])
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _best(model: PromptModel, candidates: Essays, n: int, at_random: bool) -> Ints:
    """Copies, and essays that a guard flags, are passed over: they would teach the scorer little about the others.

    After a base, the marks mostly set the level, which takes a sample `at_random`.
    """
    texts, wanted = candidates.texts, ~candidates.table["text"].map(normalise).duplicated().to_numpy()
    if not (texts and isinstance(model.scorer, Advises)):
        return np.empty(0, dtype=int)
    if model.guards is not None:
        found = model.guards.inspect(texts, list(candidates.table.get("prompt_text", ())) or None)
        wanted &= [not findings for findings in found]
    rows = np.flatnonzero(wanted)
    if at_random:
        return np.random.default_rng(0).permutation(rows)[:n]
    return rows[model.scorer.most_informative(model.as_read([texts[row] for row in rows]), n)]
