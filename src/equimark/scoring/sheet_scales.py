"""The scales of a table of scores that comes back, and whether its numbers are still those that were written."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools
from equimark.core.errors import DataError, UsageError
from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.returned import TYPED, Scored
from equimark.files.table import Notes, shown
from equimark.files.values.criteria import criterion_named
from equimark.files.values.scales import fine_enough

NAME_THE_SCALE = Message(
    Use("model", form="MODEL"), ", ", Hint("rubric", form="FILE"), " or ", Hint("scale", form="MIN:MAX[:STEP]")
)
_PUT_BACK = f"If it was changed by hand, put it back and type the mark in a new column, {TYPED}"
_ENOUGH_TO_JUDGE = 5


def scales_of(scored: Scored, scales: Mapping[str | None, Scale] | None) -> list[Scale | None]:
    """Each essay's scale. Where none is stated, that which the machine's scores for its prompt suggest."""
    table = scored.table
    prompts = table["prompt"] if "prompt" in table else pd.Series("", index=table.index)
    if not scales:
        if scored.is_moderated:
            return [None] * len(table)
        if "label" in scored.judgements:
            named = Message(", or name them as in ", Hint("scale", form="F,D,C,B,A"))
            raise UsageError("the levels have names: ", Use("model", form="MODEL"), named)
        scales = {str(name): scale for name, part in table.groupby(prompts) if (scale := _suggested(part))}
    elif None in scales:
        scales = {**scales, None: _as_fine_as(scales[None], scored, "score")}
    elif (strangers := (~prompts.isin(list(scales)) & table["estimate"].notna()).to_numpy()).any():
        cause = f"the model has no prompt {shown(prompts.iloc[int(strangers.argmax())])}; did it give these scores?"
        raise _error(scored, strangers, cause)
    return [scales.get(prompt, scales.get(None)) for prompt in prompts]


def _suggested(table: pd.DataFrame) -> Scale | None:
    scored = table[table["estimate"].notna()]
    if scored.empty:
        return None
    levels = scored["score"].dropna().to_numpy()
    step = 1.0 if np.all(levels % 1 == 0) else Scale.infer([*levels, 0, 1]).step
    numbers = scored.filter(["estimate", "low", "high"]).to_numpy(dtype=float) / step
    low, high = math.floor(np.nanmin(numbers) + 1e-6), math.ceil(np.nanmax(numbers) - 1e-6)
    return Scale(low * step, max(high, low + 1) * step, step)


def _as_fine_as(scale: Scale, scored: Scored, column: str) -> Scale:
    """A scale such as 0:100 is read in finer steps where the machine gives scores such as 64.87, as in training."""
    return scale if scored.is_moderated else fine_enough(scale, scored.table[column].dropna().to_numpy(), Notes())


def check_untouched(scored: Scored, scales: list[Scale | None]) -> None:
    """A mark typed over the machine's score would be passed off as the machine's."""
    score, estimate = scored.table["score"].to_numpy(), scored.table["estimate"].to_numpy()
    reach = np.array([scale.step * 0.501 if scale else np.inf for scale in scales])
    changed = (np.isnan(score) != np.isnan(estimate)) | (np.abs(score - estimate) > reach)
    if changed.any():
        cause = f"the score is not the level nearest to the estimate. {_PUT_BACK}"
        raise _error(scored, changed, cause + Remedy("; if not, ", NAME_THE_SCALE, " as it was for scoring"))


def check_within(scored: Scored, scales: list[Scale | None]) -> None:
    """Raise an error for a score past the ends of its scale."""
    low, high = np.array([(own.minimum, own.maximum) if own else (-np.inf, np.inf) for own in scales]).reshape(-1, 2).T
    score = scored.table["score"].to_numpy()
    if (off := (score < low - 0.005) | (score > high + 0.005)).any():  # a moderated mark has two decimals
        at = int(off.argmax())
        raise _error(scored, off, f"the score {score[at]:g} is not on the scale {scales[at]}; is that the right one?")


def check_reach(scored: Scored, rubric: Rubric) -> None:
    """Scores that all keep to the lowest third of the total are marks out of less, or means of its criteria."""
    scale, tops = rubric.scale, scored.table["high" if "high" in scored.judgements else "score"].dropna()
    if len(tops) >= _ENOUGH_TO_JUDGE and tops.max() <= scale.minimum + (scale.maximum - scale.minimum) / 3:
        cause = f"the rubric doesn't fit it: the total runs from {scale}, and no score is above "
        cause += f"{scored.table['score'].max():g}"
        advice = Remedy(". If they are totals, give ", Hint("scale"), " and ", Hint("grades"), " instead")
        raise DataError(cause + advice, scored.reading.source)


def machine_criteria(scored: Scored, rubric: Rubric) -> tuple[Rubric, pd.DataFrame | None]:
    """The rubric, as fine as the machine's scores; and those by criterion, if there are any. They must add up."""
    names = [name.removeprefix("estimate_") for name in scored.judgements if name.startswith("estimate_")]
    traits = {own.name: name for name in names if (own := criterion_named(rubric, name))}
    if not names or (not traits and len(rubric.criteria) == 1):
        return rubric, None
    if absent := [shown(name) for name in rubric.names if name not in traits]:
        cause = f"the rubric doesn't fit it: it has no scores for {listing(absent)}, only for {listing(names, 12)}"
        raise DataError(cause, scored.reading.source)
    scores, estimates = (
        pd.DataFrame({name: pd.to_numeric(scored.table[f"{kind}_{traits[name]}"], "coerce") for name in rubric.names})
        for kind in ("score", "estimate")
    )
    criteria = [
        replace(own, scale=fine_enough(own.scale, scores[own.name].dropna().to_numpy(), Notes()))
        for own in rubric.criteria
    ]
    rubric = replace(rubric, criteria=tuple(criteria))
    _check_sums(scored, rubric, scores, estimates)
    return rubric, scores


def _check_sums(scored: Scored, rubric: Rubric, scores: pd.DataFrame, estimates: pd.DataFrame) -> None:
    def differs(parts: pd.DataFrame, column: str, slack: float) -> Bools:
        return ~np.isclose(rubric.total(dict(parts)), scored.table[column], rtol=0, atol=slack, equal_nan=True)

    # A spreadsheet may have saved the estimates to two decimals.
    if (wrong := differs(estimates, "estimate", 0.005 * (1 + sum(own.weight for own in rubric.criteria)))).any():
        advice = Remedy("; train and score with this ", Hint("rubric"))
        raise _error(scored, wrong, "the rubric doesn't fit it: the criteria don't add up to the estimate" + advice)
    if (wrong := differs(scores, "score", 1e-6)).any():
        raise _error(scored, wrong, f"the score is not the rubric's total of the criteria. {_PUT_BACK}")
    for own in rubric.criteria:
        marks = scores[own.name]
        if (wrong := (marks.notna() & ~own.scale.holds(marks)).to_numpy()).any():
            cause = f"the rubric doesn't fit it: the score for {shown(own.name)} is not on the scale {own.scale}"
            raise _error(scored, wrong, cause)
        if (wrong := ((marks - estimates[own.name]).abs() > own.scale.step + 0.005).to_numpy()).any():
            raise _error(
                scored, wrong, f"the score for {shown(own.name)} is far from its estimate. {_PUT_BACK}_{own.name}"
            )


def _error(scored: Scored, wrong: Bools, cause: str) -> DataError:
    return DataError(cause, scored.reading.source, int(scored.rows[wrong.argmax()]))
