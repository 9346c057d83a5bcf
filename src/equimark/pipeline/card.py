"""The model card: what a model learned from, how well it does on essays that it didn't learn from, and its limits."""

import copy
from collections.abc import Mapping
from typing import Any


def card_of(scorer: str, about: Mapping[str, Any]) -> dict[str, Any]:
    """From a manifest's `about`. A folder of format 1 holds only the number of essays and their accuracy."""
    prompts = [
        {"prompt": own["prompt"], "essays": own["essays"], "target": own["target"], "accuracy": own["held_out"]}
        for own in about.get("training", ())
    ]
    card: dict[str, Any] = copy.deepcopy(about.get("card") or {"scorer": scorer, "prompts": prompts})
    return card
