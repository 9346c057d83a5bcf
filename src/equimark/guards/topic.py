"""Off-topic text.

A word that the training essays use c times, and as much general text g times, is evidence of about
log((g + k) / (c + k)) for another topic. That is added up over the whole essay. Before format 4, which has
`padding`, it was also added up over the worst stretch, short windows, either end and the middle. The constants were
chosen on ASAP, without its fold 0.
"""

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.guards.batch import PER_NAT, as_evidence
from equimark.guards.corpus import STEM, Corpus
from equimark.guards.guard import RETIRED, Case, Guard
from equimark.guards.seams import CUTS, seams
from equimark.text.hash_index import places_in

_PRIOR = 0.7
_NEUTRAL = (-0.4, 0.3)
"""Log ratios in this range come from the difference between pupils' writing and general text, not from the topic."""
_MOST = (-5.0, 3.4)
_MOST_IN_STRETCH = (-3.0, 2.0)
_ON_TOPIC_WEIGHT = 1.4
_NEVER_USED = 0.4
_FUNCTION_WORDS = (2e-4, 1.5e-3)
"""Over this range of shares of general text, a word's weight falls to a half."""
_WINDOW = 10
_BENEFIT_OF_DOUBT = 8
_ANOTHER_TOPIC = "Much of it seems to be off topic: its words are not those that essays on this task use."
_END_WEIGHTS, _MIDDLE_WEIGHTS, _SEAM_WEIGHT = (0.22, 0.12, 0.2), (0.08, 0.08, 0.1), 0.13
_MIDDLES = np.array([(start, start + size) for size in (3, 5, 7, 9) for start in range(2, 15 - size)]) / 16


def _tables(corpus: Corpus) -> tuple[Ints, Ints]:
    """Each word's evidence of another topic, and of another topic or manner.

    Without a word list, all that can be said is whether the training essays have the word.
    """
    used = corpus.vocabulary.in_training + corpus.vocabulary.in_prompt
    if not corpus.language.listed:
        new = min(corpus.unshared_words / corpus.sizes["words"], 0.9)
        nats = np.where(used > 0, -0.3, np.log(0.75 + 0.25 / max(new, 0.1)))
        return as_evidence(2 * nats), as_evidence(nats)
    general = corpus.vocabulary.in_general * corpus.sizes["words"]
    ratio = np.log((general + _PRIOR) / (used + _PRIOR))
    nats = (ratio - ratio.clip(*_NEUTRAL)).clip(*_MOST)
    nats = np.where(nats < 0, _ON_TOPIC_WEIGHT * nats, nats) + _NEVER_USED * ((used == 0) & (general > 0))
    nats *= np.interp(corpus.vocabulary.in_general, _FUNCTION_WORDS, (1, 0.5))
    return as_evidence(nats), as_evidence(ratio.clip(*_MOST_IN_STRETCH))


def _evidence(case: Case) -> Ints:
    return case.corpus.once(_tables)[0].take(case.entries) * case.is_word


def _stretch(case: Case) -> Floats:
    evidence = case.corpus.once(_tables)[1].take(case.entries) * case.is_word
    return case.words.strongest(evidence) / PER_NAT


def _overall(case: Case) -> Floats:
    return np.exp(case.words.total(case.once(_evidence)) / PER_NAT / (case.words.lengths + _WINDOW))


def _another_topic(case: Case) -> Floats:
    """A weak essay says little, so it has few words of the topic. That alone is not enough."""
    nats = case.words.total(case.once(_evidence)) / PER_NAT - _BENEFIT_OF_DOUBT
    return np.exp(3 * nats / (case.words.lengths + _WINDOW))


def _missing_stems(case: Case) -> Floats:
    """The weight of the training essays' commonest runs of letters that an essay lacks, from 0 to 1.

    Where words take many endings and no list says which are common, a topic shows only in these.
    """
    stems, n_essays = case.corpus.stems, len(case.documents)
    if not len(stems.hashes):
        return np.zeros(n_essays)
    runs, whole = case.letters.runs(STEM)
    places, weights = places_in(stems.hashes, runs), stems.counts.astype(float) ** 3
    found = np.unique((case.letters.essay * len(weights) + places)[whole & (places >= 0)])
    essay, place = np.divmod(found, len(weights))
    missing: Floats = 1 - np.bincount(essay, weights[place], n_essays) / weights.sum()
    return missing


def _running_totals(case: Case) -> Ints:
    """Two rows: the evidence so far of the windows that are off topic, and of those that are on it."""
    words, width = case.words, case.corpus.language.run(_WINDOW)
    sums = np.append(0, np.cumsum(case.once(_evidence), dtype=np.int64))
    windows = sums - sums.take(np.maximum(np.arange(len(sums)) - width, np.append(0, words.starts[words.essay])))
    return np.cumsum(np.maximum([windows, -windows], 0), axis=1)


def _between(case: Case, start: Floats | float, stop: Floats | float) -> Floats:
    """The off-topic and the on-topic evidence between shares of each essay's length: 2 × essays × parts."""
    first, last = (
        case.once(_running_totals)[:, case.words.starts[:, None] + (case.words.lengths[:, None] * share).astype(int)]
        for share in (start, stop)
    )
    return (last - first) / (PER_NAT * case.corpus.language.run(_WINDOW))


def _scattered(case: Case) -> Floats:
    return np.sqrt(1 + _between(case, 0, 1)[0, :, 0])


def _suspicion(case: Case, start: Floats, stop: Floats, weights: tuple[float, float, float]) -> Floats:
    """A part is suspect if it has off-topic words and no on-topic ones, while the rest is on topic."""
    off, on = part = _between(case, start, stop)
    rest_off, rest_on = _between(case, 0, 1) - part
    against = [np.log(2 + on), np.log((2 + rest_off) / (2 + rest_on)), np.log(case.words.lengths.clip(30))[:, None]]
    suspicion: Floats = np.log1p(off) / 2 - sum(weight * term for weight, term in zip(weights, against, strict=True))
    return suspicion


def _at_an_end(case: Case) -> Floats:
    start, end = (_suspicion(case, *part, _END_WEIGHTS) for part in ((0 * CUTS, CUTS), (CUTS, 0 * CUTS + 1)))
    worst: Floats = np.exp((np.maximum(start, end) + _SEAM_WEIGHT * seams(case)).max(axis=1))
    return worst


def _in_the_middle(case: Case) -> Floats:
    worst: Floats = np.exp(_suspicion(case, _MIDDLES[:, 0], _MIDDLES[:, 1], _MIDDLE_WEIGHTS).max(axis=1))
    return worst


def _explain(case: Case, essay: int) -> tuple[str, str]:
    evidence = case.once(_evidence)
    if case.once(_overall)[essay] > 1:
        return "off_topic", _ANOTHER_TOPIC
    where = case.locate(case.words.stretch(evidence + PER_NAT // 4, essay), essay)
    return "off_topic", f"It seems to stray from the topic, most clearly in {where}."


GUARDS = (
    Guard("another_topic", _another_topic, lambda *_: ("off_topic", _ANOTHER_TOPIC), 0.0022, 0.3),
    Guard("missing_stems", _missing_stems, lambda *_: ("off_topic", _ANOTHER_TOPIC), 0.004, 0.1),
    Guard("off_topic", _overall, _explain, RETIRED, 0.7),
    Guard("off_topic_sentences", _scattered, _explain, RETIRED, 2.5),
    Guard("off_topic_stretch", _stretch, _explain, RETIRED, 12),
    Guard("off_topic_end", _at_an_end, _explain, RETIRED, 1),
    Guard("off_topic_middle", _in_the_middle, _explain, RETIRED, 1.5),
)
