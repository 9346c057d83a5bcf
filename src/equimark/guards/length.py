"""Essays far shorter or longer than the training essays."""

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.wording import count
from equimark.guards.guard import Case, Guard


def _log_ratio(case: Case) -> Floats:
    return np.log(case.words.lengths / case.corpus.sizes["typical"])


def _explain(case: Case, essay: int) -> tuple[str, str]:
    length, typical = int(case.words.lengths[essay]), case.corpus.sizes["typical"]
    reason = f"It has {count(length, case.corpus.language.unit)}, where a typical training essay has {typical:,.0f}."
    return "too_long" if length > typical else "too_short", reason


GUARDS = (
    Guard("shortness", lambda case: -_log_ratio(case), _explain, 0.0002, np.log(4), np.log(20)),
    Guard("length", _log_ratio, _explain, 0.0004, np.log(1.5), np.log(6)),
)
