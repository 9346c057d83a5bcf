"""What a guard says about an essay."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RaisedFlag:
    flag: str
    strength: float
    """From 0 to 1. It is 0.5 for an essay just past the limit, and 1 for one far past it."""
    reason: str
    """One sentence for a teacher. It quotes nothing from the essay."""
