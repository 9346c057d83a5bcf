"""The scorers by name. To add one, write a class that follows `protocol.Scorer` and list it here."""

import importlib
from typing import TYPE_CHECKING

from equimark.core.errors import check_choice, needs_extra

if TYPE_CHECKING:
    from equimark.scorers.protocol import Scorer

SCORERS = {
    "kernel": "kernel:Kernel",
    "encoder": "encoder.scorer:Encoder",
    "lstm": "neural.lstm:Lstm",
    "bilstm": "neural.lstm:BiLstm",
    "bert": "neural.multiscale:Bert",
    "multiscale": "neural.multiscale:Multiscale",
    "linear": "classic.linear:Linear",
    "svr": "classic.svr:Svr",
    "forest": "classic.trees:Forest",
    "boosted": "classic.trees:Boosted",
}


def scorer_class(name: str) -> "type[Scorer]":
    check_choice("scorer", name, SCORERS)
    module, _, attribute = SCORERS[name].partition(":")
    with needs_extra("onnx" if name == "encoder" else "neural", f"the {name} scorer"):
        found: type[Scorer] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return found
