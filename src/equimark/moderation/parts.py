"""Essays whose criteria were marked by different raters. Each part is moderated as a script, and the parts add up."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from equimark.moderation.moderated import Moderation, moderate
from equimark.moderation.precision import reliability


def moderate_in_parts(markings: pd.DataFrame, low: float, high: float, **options: Any) -> Moderation:
    """`moderate`, for the table that `markings_of` gives. Only whole essays serve as benchmarks, or link by text."""
    is_part = markings["part"] > 0
    if not is_part.any():
        return moderate(markings, low, high, **options)
    scripts = markings["id"].where(~is_part, markings["id"] + "\x1f" + markings["part"].astype(str))
    found = moderate(markings.assign(id=scripts), low, high, **options)

    about = markings[["id", "portion"]].set_axis(pd.Index(scripts))[~scripts.duplicated().to_numpy()]
    parts = found.essays[found.essays["raters"] > 0]
    portion, essay = about["portion"].reindex(parts.index), about["id"].reindex(parts.index)
    essays = parts[["raw_total", "moderated", "correction"]].mul(portion, axis=0).groupby(essay, sort=False).sum()
    margin = np.maximum(parts["high"] - parts["moderated"], parts["moderated"] - parts["low"])
    squares = pd.DataFrame({"se": parts["se"], "margin": margin}).mul(portion, axis=0) ** 2
    errors = np.sqrt(squares.groupby(essay, sort=False).sum(min_count=1))
    essays = essays.assign(
        se=errors["se"],
        low=(essays["moderated"] - errors["margin"]).clip(lower=low),
        high=(essays["moderated"] + errors["margin"]).clip(upper=high),
        raters=parts["raters"].groupby(essay).max(),
        group=parts["group"].groupby(essay).min(),
    )
    return replace(
        found,
        essays=essays,
        tabulate=partial(_marking_table, found, markings),
        reliability=reliability(essays["moderated"].to_numpy(), essays["se"].to_numpy()),
    )


def _marking_table(by_part: Moderation, markings: pd.DataFrame) -> pd.DataFrame:
    table = by_part.tabulate()
    counted = markings.loc[table.index]
    return table.assign(id=counted["id"], share=table["share"] * counted["portion"])
