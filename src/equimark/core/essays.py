"""Essays, with whatever scores came in the same table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.errors import DataError
from equimark.core.notebook import input_html
from equimark.core.reading import Reading
from equimark.core.scale import Scale
from equimark.core.splits import rows_by_value
from equimark.core.wording import count

OVERALL = "score"
"""The name of the trait that is the essay's overall score."""

CAUTIONS = ("hidden_text", "partly_read")
"""The flags that reading a document can raise. Each has a column in the essays' table, with the cause or empty."""


@dataclass(frozen=True, eq=False, repr=False)
class Essays:
    """One row per essay, in input order.

    `table` has `id` (unique text) and `text` (possibly empty). It may have `prompt`, `writer`, `prompt_text` and
    `problem` (why the essay's file couldn't be read, else empty), all text, and `row`. From a folder it has `file` and
    the `CAUTIONS`, and from a platform's download `platform_id` and `platform_name`.
    """

    table: pd.DataFrame
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    """One column per trait, with the rows of `table` and NaN for gaps. No columns where nothing is scored."""
    declared_scales: Mapping[str, Scale] = field(default_factory=dict)
    """The scale that the user or the file stated, by trait. Without one, each selection infers its own."""
    kept: pd.DataFrame | None = None
    """Text columns to carry into the output, with the rows of `table`."""
    reading: Reading = field(default_factory=Reading)

    @property
    def ids(self) -> list[str]:
        return self.table["id"].tolist()

    @property
    def texts(self) -> list[str]:
        return self.table["text"].tolist()

    def scale(self, trait: str = OVERALL) -> Scale:
        """The trait's scale among these essays. Select one prompt first: each has its own."""
        try:
            return self.declared_scales.get(trait) or Scale.infer(self.scores[trait])
        except DataError as error:
            raise DataError(error.cause, self.reading.source) from None

    def select(self, rows: ArrayLike) -> Self:
        """The essays at some positions, or where a mask is true."""
        positions = np.arange(len(self))[np.asarray(rows)]

        def take(frame: pd.DataFrame) -> pd.DataFrame:
            return frame.iloc[positions].reset_index(drop=True) if len(frame.columns) else frame

        kept = None if self.kept is None else take(self.kept)
        return replace(self, table=take(self.table), scores=take(self.scores), kept=kept)

    def batches(self, size: int) -> Iterator[Self]:
        """The essays in order, in at least one part of at most `size`."""
        return (self.select(np.arange(at, min(at + size, len(self)))) for at in range(0, len(self) or 1, size))

    def by_prompt(self) -> dict[str | None, Self]:
        """The essays of each prompt, in order of appearance; all of them under None where there are no prompts."""
        if "prompt" not in self.table:
            return {None: self}
        return {prompt: self.select(rows) for prompt, rows in rows_by_value(self.table["prompt"]).items()}

    def __len__(self) -> int:
        return len(self.table)

    def _repr_html_(self) -> str:
        return input_html(count(len(self), "essay"), self.reading, [self.table, self.scores, self.kept])

    def __repr__(self) -> str:
        return f"<Essays: {len(self):,} essays from {self.reading.source}>"
