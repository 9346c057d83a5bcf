"""Off-topic text."""

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence
from equimark.guards.check import Case, Check
from equimark.guards.corpus import Corpus


def _table(corpus: Corpus) -> Ints:
    v = corpus.vocabulary
    return as_evidence(
        np.log((v.in_general * corpus.sizes["words"] + 0.5) / (v.in_training + v.in_prompt + 0.5)).clip(-3, 2)
    )


def _evidence(case: Case) -> Ints:
    return case.corpus.once(_table).take(case.entries)


def _in_part(case: Case) -> Floats:
    return case.words.strongest(case.once(_evidence)) / PER_NAT


def _explain(case: Case, essay: int) -> tuple[str, str]:
    where = case.locate(case.words.stretch(case.once(_evidence), essay), essay)
    return "off_topic", f"{where.capitalize()} seems to be about something other than the training essays are."


CHECKS = (Check("off_topic_stretch", _in_part, _explain, 0.008, 10),)
