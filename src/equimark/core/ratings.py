"""Human marks, one row per rating."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.errors import DataError
from equimark.core.notebook import input_html
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.splits import rows_by_value
from equimark.core.wording import count


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """A long table of marks.

    `table` has `id` and `rater` (text) and `score` (a number, never missing). It may have `item` and `prompt`
    (text), `time` (numbers or timestamps) and `row` (where the rating stands in its file).
    """

    table: pd.DataFrame
    declared_scale: Scale | None = None
    """The scale that the user or the file stated. Without one, each selection infers its own from its marks."""
    kept: pd.DataFrame | None = None
    """Text columns to carry into the output, with the rows of `table`."""
    reading: Reading = field(default_factory=Reading)
    rubric: Rubric | None = None
    """From a file, or from headers such as `Content /18`. Each `item` is then the name of one of its criteria."""
    facets: pd.DataFrame | None = None
    """Text columns of further facets, such as the session, with the rows of `table`."""

    @property
    def scale(self) -> Scale:
        try:
            return self.declared_scale or Scale.infer(self.table["score"])
        except DataError as error:
            raise DataError(error.cause, self.reading.source) from None

    def select(self, rows: ArrayLike) -> Self:
        """The ratings at some positions, or where a mask is true."""
        positions = np.arange(len(self))[np.asarray(rows)]
        kept, facets = (
            None if frame is None else frame.iloc[positions].reset_index(drop=True)
            for frame in (self.kept, self.facets)
        )
        return replace(self, table=self.table.iloc[positions].reset_index(drop=True), kept=kept, facets=facets)

    def by_prompt(self) -> dict[str | None, Self]:
        """The ratings of each prompt, in order of appearance; all of them under None where there are no prompts."""
        if "prompt" not in self.table:
            return {None: self}
        return {prompt: self.select(rows) for prompt, rows in rows_by_value(self.table["prompt"]).items()}

    def __len__(self) -> int:
        return len(self.table)

    def _repr_html_(self) -> str:
        return input_html(count(len(self), "rating"), self.reading, [self.table, self.kept])

    def __repr__(self) -> str:
        essays, raters = self.table["id"].nunique(), self.table["rater"].nunique()
        return f"<Ratings: {len(self):,} marks, {essays:,} essays, {raters:,} raters>"
