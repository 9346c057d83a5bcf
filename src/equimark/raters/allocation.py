"""Deal essays to raters: even loads, no conflicts of interest, and all raters linked by the fewest extra ratings."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints


class Dealer:
    """Hands out ratings one at a time, always to a least loaded rater, with ties broken at random."""

    def __init__(self, n_raters: int, barred: Mapping[int, Sequence[int]], seed: int) -> None:
        self.barred = barred
        """For some essays, the raters who may not mark them."""
        self.rng = np.random.default_rng(seed)
        self.load = np.zeros(n_raters, dtype=int)
        self.readers: dict[int, list[int]] = {}

    def allowed(self, essay: int) -> Bools:
        allowed = np.ones(len(self.load), dtype=bool)
        allowed[[*self.barred.get(essay, ()), *self.readers.get(essay, ())]] = False
        return allowed

    def pick(self, among: Bools, handicap: Floats | Bools | None = None) -> int | None:
        """A least loaded rater; a `handicap` below 2 only breaks ties."""
        if not among.any():
            return None
        cost = 3.0 * self.load + self.rng.random(len(self.load)) + (0 if handicap is None else handicap)
        return int(np.where(among, cost, np.inf).argmin())

    def give(self, essay: int, rater: int) -> None:
        self.readers.setdefault(essay, []).append(rater)
        self.load[rater] += 1

    def fill(self, essay: int, per_essay: int) -> None:
        while len(self.readers.get(essay, ())) < per_essay and (rater := self.pick(self.allowed(essay))) is not None:
            self.give(essay, rater)

    def deal(self, prompts: Sequence[Ints], per_essay: int, links: int) -> None:
        """Give each essay `per_essay` raters. Within each prompt, `links` separate trees of essays join all raters."""
        for essays in prompts:
            waiting = deque(sorted(self.rng.permutation(essays).tolist(), key=self._n_barred))
            for _ in range(links):
                self._span(waiting, max(per_essay, 2))
        linking = set(self.readers)
        for essays in prompts:
            for essay in sorted(self.rng.permutation(essays).tolist(), key=self._n_barred, reverse=True):
                self.fill(essay, per_essay)
        self._even_out(linking)
        for essays in prompts:
            self._join_the_rest(essays)

    def components(self, essays: Ints) -> Ints:
        """A label for each rater, the same for those whom these essays link."""
        label = np.arange(len(self.load))
        for readers in {tuple(self.readers[essay]) for essay in essays.tolist()}:
            _merge(label, readers)
        return label

    def _n_barred(self, essay: int) -> int:
        return len(self.barred.get(essay, ()))

    def _span(self, waiting: deque[int], size: int) -> None:
        """Use up essays, the least restricted first, to join raters who are still apart."""
        label = np.arange(len(self.load))
        for _ in range(len(waiting)):
            if (label == label[0]).all():
                return
            essay = waiting.popleft()
            allowed = self.allowed(essay)
            if np.ptp(label[allowed]) == 0:
                waiting.append(essay)
                continue
            apart = allowed.copy()
            while len(self.readers.get(essay, ())) < size and (rater := self.pick(apart)) is not None:
                self.give(essay, rater)
                apart &= label != label[rater]
            self.fill(essay, size)
            _merge(label, self.readers[essay])

    def _even_out(self, fixed: set[int]) -> None:
        """Pass ratings along chains of raters, from the busiest to one with at least two fewer, while that can be."""
        if np.ptp(self.load) < 2:
            return
        assigned: list[set[int]] = [set() for _ in self.load]
        for essay in self.readers.keys() - fixed:
            for rater in self.readers[essay]:
                assigned[rater].add(essay)
        stuck = np.zeros(len(self.load), dtype=bool)
        while not stuck.all():
            source = int(np.where(stuck, -1, self.load).argmax())
            chain = self._chain(source, assigned) if self.load[source] - self.load.min() > 1 else []
            stuck[source] = not chain
            for giver, essay, taker in chain:
                self.readers[essay].remove(giver)
                self.load[giver] -= 1
                assigned[giver].remove(essay)
                self.give(essay, taker)
                assigned[taker].add(essay)

    def _chain(self, source: int, assigned: list[set[int]]) -> list[tuple[int, int, int]]:
        """The shortest run of (giver, essay, taker) from `source` to a much less loaded rater."""
        chains: dict[int, list[tuple[int, int, int]]] = {source: []}
        seen, queue = np.arange(len(self.load)) == source, deque([source])
        while queue:
            giver = queue.popleft()
            for essay in assigned[giver]:
                for taker in np.flatnonzero(self.allowed(essay) & ~seen).tolist():
                    chains[taker], seen[taker] = [*chains[giver], (giver, essay, taker)], True
                    if self.load[taker] < self.load[source] - 1:
                        return chains[taker]
                    queue.append(taker)
        return []

    def _join_the_rest(self, essays: Ints) -> None:
        """Where there were too few essays for a tree, give some of them a further rater."""
        label, growing = self.components(essays), True
        while growing:
            growing = False
            for essay in sorted(essays.tolist(), key=lambda essay: len(self.readers[essay])):
                if (label == label[0]).all():
                    return
                rater = self.pick(self.allowed(essay) & (label != label[self.readers[essay][0]]))
                if rater is not None:
                    self.give(essay, rater)
                    _merge(label, self.readers[essay])
                    growing = True


def _merge(label: Ints, raters: Sequence[int]) -> None:
    found = set(label[list(raters)].tolist())
    if len(found) > 1:
        label[np.isin(label, list(found))] = min(found)
