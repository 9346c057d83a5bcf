"""The scorers by name. To add one, write a class that follows `protocol.Scorer` and list it here."""

import importlib
from contextlib import nullcontext
from typing import TYPE_CHECKING

from equimark.core.errors import check_choice, needs_extra

if TYPE_CHECKING:
    from equimark.scorers.protocol import Scorer

SCORERS = {
    "kernel": "kernel:Kernel",
    "encoder": "encoder.scorer:Encoder [onnx]",
    "lstm": "neural.lstm:Lstm [neural]",
    "bilstm": "neural.lstm:BiLstm [neural]",
    "bert": "neural.multiscale:Bert [neural]",
    "multiscale": "neural.multiscale:Multiscale [neural]",
    "linear": "classic.linear:Linear",
    "svr": "classic.svr:Svr",
    "forest": "classic.trees:Forest",
    "boosted": "classic.trees:Boosted",
}
"""Each scorer's module and class, and the extra that it needs to run a network, written as an entry point is."""


def scorer_class(name: str) -> "type[Scorer]":
    """The scorer's class, which is imported only now."""
    module, attribute, extra = _entry(name)
    with needs_extra(extra, f"the {name} scorer") if extra else nullcontext():
        found: type[Scorer] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return found


def runs_network(name: str) -> bool:
    """Whether the scorer runs a network, which takes far longer per essay and uses every core by itself."""
    _, _, extra = _entry(name)
    return bool(extra)


def _entry(name: str) -> tuple[str, str, str]:
    """The scorer's module, its class, and its extra or ""."""
    check_choice("scorer", name, SCORERS)
    place, _, extra = SCORERS[name].partition(" ")
    module, _, attribute = place.partition(":")
    return module, attribute, extra.strip("[]")
