"""Essays that say the same thing again in the same words."""

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.guards.guard import Case, Guard

_RUN = 4
_NEW_WORD = -2
"""An uncommon word that comes again counts 1."""


def _repeated_share(case: Case) -> Floats:
    return case.words.total(case.words.repeated(case.corpus.language.run(_RUN))) / case.words.lengths


def _explain(case: Case, essay: int) -> tuple[str, str]:
    return "repetition", f"{case.once(_repeated_share)[essay]:.0%} of it repeats its own earlier wording."


def _recycling(case: Case) -> Ints:
    evidence, again = np.full(len(case.words.symbols), _NEW_WORD), case.recurring_words[1]
    evidence[again] = ~case.is_common[again]
    return evidence


def _recycled(case: Case) -> Floats:
    """A long stretch that brings hardly a new word is a copy, however it was reworded or reordered."""
    return case.words.strongest(case.once(_recycling)) / (case.words.lengths + 50)


def _explain_recycled(case: Case, essay: int) -> tuple[str, str]:
    where = case.locate(case.words.stretch(case.once(_recycling), essay), essay)
    return "repetition", f"{where.capitalize()} does little but reuse words that came before."


GUARDS = (
    Guard("repeated_share", lambda case: case.once(_repeated_share), _explain, 0.0004, 0.2, 0.4),
    Guard("recycled", _recycled, _explain_recycled, 0.0003, 0.06),
)
