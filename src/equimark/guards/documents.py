"""The flags that come from reading an essay's file, and not from its words."""

from equimark.core.essays import CAUTIONS, Essays
from equimark.guards.screen import RaisedFlag


def reading_flags(essays: Essays) -> list[tuple[RaisedFlag, ...]]:
    """For each essay, `hidden_text` and `partly_read` if its reader gave a cause for them."""
    found: list[tuple[RaisedFlag, ...]] = [()] * len(essays)
    for flag in CAUTIONS:
        for row, cause in enumerate(essays.table.get(flag, ())):
            if cause:
                found[row] += (RaisedFlag(flag, 1.0, f"{cause[0].upper()}{cause[1:]}."),)
    return found
