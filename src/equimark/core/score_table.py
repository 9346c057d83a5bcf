"""Any system's scores beside humans', for evaluation."""

from dataclasses import dataclass, field

import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.reading import Reading
from equimark.core.scale import Scale


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Every row has a machine score and a first human score."""

    machine: Floats
    humans: Floats
    """Essays × human columns, with NaN for gaps."""
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A column of text for each way to group the writers."""
    declared_scale: Scale | None = None
    reading: Reading = field(default_factory=Reading)
