"""Equimark: essay scoring that measures the raters first.

The names in `__all__` are the public library; everything else is private. Each is imported on first use.
"""

import importlib
from typing import TYPE_CHECKING

from equimark.core.version import __version__ as __version__

if TYPE_CHECKING:
    from equimark.api import adjust, check, crossval, demo, evaluate, gradebook, plan, score, stability, train
    from equimark.api import read_essays as read_essays
    from equimark.api import read_ratings as read_ratings
    from equimark.core.errors import DataError, EquimarkError, EquimarkWarning, UsageError
    from equimark.core.essays import Essays
    from equimark.core.ratings import Ratings
    from equimark.core.scale import Scale
    from equimark.estimator import EssayRegressor
    from equimark.files import ReadOptions
    from equimark.jobs.model import Model, load
    from equimark.jobs.panel import Panel, load_panel


__all__ = [
    "DataError",
    "EquimarkError",
    "EquimarkWarning",
    "EssayRegressor",
    "Essays",
    "Model",
    "Panel",
    "Ratings",
    "ReadOptions",
    "Scale",
    "UsageError",
    "adjust",
    "check",
    "crossval",
    "demo",
    "evaluate",
    "gradebook",
    "load",
    "load_panel",
    "plan",
    "read_essays",
    "read_ratings",
    "score",
    "stability",
    "train",
]

_HOMES = {
    **dict.fromkeys(("DataError", "EquimarkError", "EquimarkWarning", "UsageError"), "core.errors"),
    "EssayRegressor": "estimator",
    "Essays": "core.essays",
    **dict.fromkeys(("Model", "load"), "jobs.model"),
    **dict.fromkeys(("Panel", "load_panel"), "jobs.panel"),
    "Ratings": "core.ratings",
    "ReadOptions": "files",
    "Scale": "core.scale",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
