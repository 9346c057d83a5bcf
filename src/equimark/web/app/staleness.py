"""The one rule for results that are out of date, and the warnings that go wherever such a result does.

A result records its sources: for each input, a stamp of its state. One that builds on another result takes over that
one's sources too. It is out of date if any of those stamps is no longer the present one. Nothing is flagged when an
input changes, so no way of changing one can forget to.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from equimark.core.wording import listing

Sources = Mapping[str, str]
"""A stamp for each input, under the name that people read, such as `the marks sheet`."""


def stamp(*state: object) -> str:
    """A short digest of JSON values, which differs whenever they do."""
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:16]


def changed(made_from: Sources, now: Sources) -> tuple[str, ...]:
    """The names of a result's sources that are no longer as they were. With any, it is out of date."""
    return tuple(name for name, then in made_from.items() if now.get(name) != then)


@dataclass(frozen=True)
class Caveats:
    """What must be said wherever a result is shown or handed out."""

    changed: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """Other reasons not to rely on it, as sentences."""

    @property
    def out_of_date(self) -> str:
        return f"Out of date: this was made before a change to {listing(self.changed)}." if self.changed else ""

    @property
    def text(self) -> str:
        """All of them; empty for a sound result."""
        return " ".join(filter(None, [self.out_of_date, *self.cautions]))

    def view(self) -> dict[str, Any]:
        """As `caveats.js` takes them."""
        return {"stale": bool(self.changed), "out_of_date": self.out_of_date, "cautions": self.cautions}
