"""Equimark as a scikit-learn regressor."""

import math
import os
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from equimark import api
from equimark.core.arrays import Floats
from equimark.core.errors import DataError, check_choice, warn_all
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.training.settings import Config

_ROLES = ("text", "prompt", "writer", "prompt_text")
_MOST_LEVELS = 300


class EssayRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`equimark.train` and `Model.score` behind `fit` and `predict`. The fitted `Model` is `model_`.

    `X` is a sequence of texts, a single column of them, or a DataFrame with `text` and perhaps `prompt`, `writer` and
    `prompt_text`. `output` is the column that `predict` gives: the unrounded "estimate", or "score", its nearest
    level. The other parameters are those of `equimark.train` and `equimark.read_essays`.
    """

    def __init__(
        self,
        scorer: str | None = None,
        *,
        scale: Scale | str | None = None,
        output: str = "estimate",
        encoder: str | os.PathLike[str] | None = None,
        epochs: int | None = None,
        config: Config | None = None,
        random_state: int | None = None,
    ) -> None:
        self.scorer = scorer
        self.scale = scale
        self.output = output
        self.encoder = encoder
        self.epochs = epochs
        self.config = config
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """An essay without words or without a score is left out, with a warning.

        Without a `scale`, scores that lie on no levels are rounded, to between 30 and 300 levels.
        """
        check_choice("output", self.output, ("estimate", "score"))
        table, scores = _table(X), column_or_1d(y, warn=True)
        check_consistent_length(table, scores)
        scores = pd.Series(scores).infer_objects().to_numpy()
        scores = _on_levels(scores) if self.scale is None else scores
        essays = api.read_essays(table.assign(score=scores), scale=self.scale)
        self.model_ = api.train(
            essays,
            scorer=self.scorer,
            encoder=self.encoder,
            epochs=self.epochs,
            config=self.config,
            seed=self.random_state,
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """scikit-learn's metrics take no gaps, so an essay without words gets the lowest level, with a warning."""
        check_is_fitted(self)
        check_choice("output", self.output, ("estimate", "score"))
        rows, scales = self.model_.score(_table(X)), self.model_.scales
        prompts = [None] * len(rows) if None in scales else rows["prompt"].tolist()
        if unknown := set(prompts) - set(scales):
            raise DataError(f"the model wasn't trained on the prompt {listing(sorted(map(str, unknown)))}", "X")
        values: Floats = rows[self.output].to_numpy(dtype=float, copy=True)
        if blank := np.flatnonzero(np.isnan(values)).tolist():
            values[blank] = [scales[prompts[row]].minimum for row in blank]
            warn_all([f"Gave the lowest level to {count(len(blank), 'essay')} without words (at {listing(blank)})."])
        return values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


def _table(essays: ArrayLike) -> pd.DataFrame:
    """With each essay's position as its ID."""
    if isinstance(essays, pd.DataFrame) and "text" in essays:
        table = essays.filter(_ROLES).reset_index(drop=True)
    else:
        texts = np.asarray(essays, dtype=object)
        if texts.ndim != 1 and texts.shape[1:] != (1,):
            raise DataError("it must be a sequence of texts, or a DataFrame with a column called text", "X")
        table = pd.DataFrame({"text": texts.ravel()})
    for place, text in table["text"].dropna().items():
        if not isinstance(text, str):
            raise DataError(f"the essay at {place} is {type(text).__name__}, not text", "X")
    return table.assign(id=table.index.astype(str))


def _on_levels(scores: NDArray[Any]) -> NDArray[Any]:
    known = scores[np.isfinite(scores)] if scores.dtype.kind == "f" else ()
    if len(set(known)) < 2:
        return scores
    with suppress(DataError):
        if Scale.infer(known).n_levels <= _MOST_LEVELS:
            return scores
    return np.round(scores.astype(float), math.floor(math.log10(_MOST_LEVELS / np.ptp(known))))
