"""The model card as a model holds it, and the limits that every card states."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from equimark.core.messages import Detail
from equimark.core.wording import count, listing, on_prompt
from equimark.model.calibration import WEAK

Card = dict[str, Any]

LIMITS = (
    "The scorer doesn't understand essays. It has learned which features of a text go with high marks, length among "
    "them, and can't check facts or reasoning.",
    "Its figures hold for essays like those it learned from. It is unreliable on another task, language or kind of "
    "writer.",
    "It learns whatever bias the raters share, and rater adjustment doesn't remove that.",
    "It must not be the only judge where a score has consequences for the writer: a person should mark the essays "
    "sent to review, and hear appeals.",
)
UNGUARDED = (
    "It has no guards, or too few essays to set them: padded, scrambled or off-topic text may score well unflagged."
)


def below_length(prompts: Sequence[Card]) -> list[str]:
    """A sentence that names the prompts on which a line through length alone has the higher QWK; none if none has."""
    behind = []
    for own in prompts:
        machine, length = (round(own[part]["qwk"] or 0, 2) for part in ("accuracy", "length_only"))
        if machine < length:
            where = on_prompt(own["prompt"]) if len(prompts) > 1 else ""
            behind.append(f"{machine:z.2f} against {length:z.2f}{where}")
    return [f"It does worse than scoring by length alone: QWK {listing(behind)}."] if behind else []


def untested(prompts: Sequence[Card]) -> list[str]:
    """A sentence for each prompt that was started from a base with too few marks to test on."""
    return [
        f"The level of the scores{on_prompt(own['prompt']) if len(prompts) > 1 else ''} "
        + (f"rests on {count(own['essays'], 'mark')}" if own["essays"] else "is a guess")
        + ", and their accuracy is untested."
        + Detail(" Use them as an order, and mark at least 10 essays. Until then every essay goes to review.")
        for own in prompts
        if own["accuracy"].get("n") == 0
    ]


def card_of(scorer: str, about: Mapping[str, Any]) -> Card:
    """The card in a manifest's `about`. A folder of format 1 holds only the number of essays and their accuracy."""
    prompts = [
        {"prompt": own["prompt"], "essays": own["essays"], "target": own["target"], "accuracy": own["held_out"]}
        for own in about.get("training", ())
    ]
    card: Card = copy.deepcopy(about.get("card", {}))
    return card or {"scorer": scorer, "prompts": copy.deepcopy(prompts), "limits": [*LIMITS, UNGUARDED]}


def unreliable(card: Card) -> list[str]:
    """A warning for each score that follows the human marks too weakly to be relied on, or is untested."""
    return untested(card["prompts"]) + [
        f"Don't rely on the scorer{on_prompt(own['prompt'])}{what}: it predicts the marks poorly "
        f"(r = {r:z.2f} on essays that it didn't learn from)."
        for own in card["prompts"]
        for what, part in {"": own, **{f" for {name}": trait for name, trait in own.get("traits", {}).items()}}.items()
        if part["accuracy"].get("n") != 0 and (r := part["accuracy"].get("pearson", WEAK) or 0) < WEAK
    ]
