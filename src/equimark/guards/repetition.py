"""Essays that say the same thing again in the same words."""

from equimark.core.arrays import Floats
from equimark.guards.check import Case, Check

_RUN = 4


def _repeated_share(case: Case) -> Floats:
    return case.words.total(case.words.repeated(case.corpus.language.run(_RUN))) / case.words.lengths


def _explain(case: Case, essay: int) -> tuple[str, str]:
    return "repetition", f"{case.once(_repeated_share)[essay]:.0%} of it repeats its own earlier wording."


CHECKS = (Check("repeated_share", lambda case: case.once(_repeated_share), _explain, 0.001, 0.2, 0.4),)
