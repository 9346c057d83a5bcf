"""Scoring any number of essays: a batch at a time, on any workers, and from where an earlier run stopped.

Finished batches go into a journal beside the output. The second pass and the output are then made from that.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import chain, islice

import pandas as pd

from equimark.core.essays import Essays
from equimark.core.kept import with_kept
from equimark.core.progress import Progress
from equimark.core.threads import cores
from equimark.core.wording import count
from equimark.files.output.gate import Gate
from equimark.files.output.writers import TEXT_FORMATS
from equimark.files.shares import Shares
from equimark.model.trained import TrainedModel
from equimark.runtime.pool import Workers
from equimark.runtime.resume import Journal, open_journal
from equimark.runtime.workers import can_fork, run_now
from equimark.scoring.parts import Packing, Part, Receipt, ScoreCounts, cautions, rows_of, score_share
from equimark.scoring.review import Budget
from equimark.scoring.rows import Extras, Rows, score_rows
from equimark.scoring.second_pass import SecondPass

_COSTLY_BATCH = 32
_CHARACTERS_TO_FORK, _CHARACTERS_TO_SPAWN = 1_000_000, 10_000_000
"""Amounts that take a quick scorer a few times as long as it takes to start workers."""
_COST_OF_EXPLAINING = 20


@dataclass(frozen=True)
class Scoring:
    """A model, and what is asked of it besides the scores."""

    model: TrainedModel
    extras: Extras = field(default_factory=Extras)
    budget: Budget | None = None

    @property
    def is_costly(self) -> bool:
        """Whether an essay takes far longer to score than to read."""
        return self.model.is_slow or self.extras.explain


def enough_jobs(job: Scoring, batches: Iterable[Essays]) -> tuple[int, Iterator[Essays]]:
    """How many processes the essays repay, judged by the first of them; and all the batches again."""
    rest = _tasks(job, batches)
    if job.model.is_slow:
        return 1, rest
    needed = _CHARACTERS_TO_FORK if can_fork() else _CHARACTERS_TO_SPAWN
    seen, work = deque[Essays](), 0
    while (work < needed or len(seen) < cores()) and (batch := next(rest, None)) is not None:
        seen.append(batch)
        work += sum(map(len, batch.texts)) * (_COST_OF_EXPLAINING if job.extras.explain else 1)
    jobs = min(cores(), len(seen)) if work >= needed else 1
    return jobs, chain((seen.popleft() for _ in range(len(seen))), rest)


def score_in_memory(
    job: Scoring, essays: Essays, workers: Workers | None, progress: Progress, tally: ScoreCounts
) -> tuple[pd.DataFrame, list[str]]:
    """The table of scores, and warnings. `workers`, if any, must share the model."""
    warnings, second = cautions(job.model, job.extras, essays), SecondPass(job.budget)
    if workers is None:
        parts = [score_rows(job.model, essays, job.extras, progress)]
    else:
        tasks = (workers.submit_with_shared(score_rows, part, job.extras) for part in essays.batches(_COSTLY_BATCH))
        parts = list(workers.in_order(tasks))
    for rows in parts:
        second.add(rows)
    warnings += second.finish()
    tally.add(table := second.columns(pd.concat([rows.table for rows in parts], ignore_index=True)))
    return with_kept(table, essays.kept), warnings


def score_to_file(
    job: Scoring,
    batches: Iterable[Essays],
    offered: Sequence[Shares],
    workers: Workers,
    gate: Gate,
    progress: Progress,
    tally: ScoreCounts,
) -> list[str]:
    """The warnings from scoring into the gate's file. `workers` must share the model.

    By the first batch, `offered` has the way to share out their file, if there is one.
    """
    second, suffix = SecondPass(job.budget), gate.path.suffix.lower()
    needs_all = job.budget is not None or job.extras.duplicates
    packing = Packing(job.model.identity, job.extras, None if needs_all or suffix not in TEXT_FORMATS else suffix)
    with open_journal(gate.path) as journal:
        warnings = _FirstPass(job, packing, workers, journal, progress).run(_tasks(job, batches), offered)
        for part in journal if needs_all else ():
            second.add(rows_of(part))
        warnings += second.finish()
        with gate.table() as writer:
            for part in journal:
                if packing.suffix:
                    tally.add_finished(part)
                    writer.write_text(part["columns"], part["rows"])
                    continue
                tally.add(table := second.columns(pd.DataFrame(part["table"]), tally.counts["essays"]))
                tally.n_kept_columns = len(part["kept"] or ())
                writer.write(with_kept(table, None if part["kept"] is None else pd.DataFrame(part["kept"])))
    return warnings


def _tasks(job: Scoring, batches: Iterable[Essays]) -> Iterator[Essays]:
    """Where essays take long, smaller batches share out better, and less is lost by a stop."""
    for batch in batches:
        if job.is_costly and len(batch) > _COSTLY_BATCH:
            yield from batch.batches(_COSTLY_BATCH)
        else:
            yield batch


class _FirstPass:
    """Fills the journal."""

    def __init__(self, job: Scoring, packing: Packing, workers: Workers, journal: Journal, progress: Progress) -> None:
        self._job, self._packing, self._workers = job, packing, workers
        self._journal, self._progress = journal, progress
        self._warnings: dict[str, None] = {}
        self._done, self._is_resuming = 0, journal.found

    def run(self, batches: Iterator[Essays], offered: Sequence[Shares]) -> list[str]:
        """The warnings. The workers read the file as far as they can, and this process reads the rest."""
        first = next(batches)
        self._warnings = dict.fromkeys(cautions(self._job.model, self._job.extras, first))
        if self._job.is_costly or not offered or not self._share_out(offered[0]):
            self._send(islice(chain([first], batches), len(self._journal), None))
        self._progress("scoring", self._done, self._done)
        return list(self._warnings)

    def _share_out(self, shares: Shares) -> bool:
        """Whether every share was taken. They are taken up to the first that isn't plain, or that repeats an ID."""
        journal, seen, is_plain = self._journal, set[str](), True

        def submitted() -> Iterator[Future[list[Receipt] | None]]:
            end = 0
            for share in shares:
                if share is None or not is_plain:
                    yield run_now(lambda: None)
                    return
                start, end = end, end - (-share.n_filled // shares.batch_size)
                places = [(place, journal.earlier(place)) for place in range(start, end)]
                yield self._workers.submit_with_shared(
                    score_share, self._packing, shares, share, journal.folder, places
                )

        def take(receipt: Receipt) -> bool:
            if not seen.isdisjoint(receipt.ids) or not (receipt.unsaved or journal.holds(len(journal), receipt.key)):
                return False
            seen.update(receipt.ids)
            self._warnings.update(dict.fromkeys(receipt.warnings))
            self._take(receipt.key, receipt.unsaved, len(receipt.ids), is_reused=receipt.is_reused)
            return True

        journal.make_folder()
        for receipts in self._workers.in_order(submitted()):  # to the end, so that no worker is left writing
            is_plain = is_plain and receipts is not None and all(map(take, receipts))
        return is_plain

    def _send(self, batches: Iterator[Essays]) -> None:
        """Only what scoring needs goes to the workers."""
        flying = deque[tuple[str, int, pd.DataFrame | None]]()

        def submitted() -> Iterator[Future[Rows | None]]:
            for place, batch in enumerate(batches, len(self._journal)):
                self._warnings.update(dict.fromkeys(cautions(self._job.model, self._job.extras, batch)))
                flying.append((key := self._packing.key(batch), len(batch), batch.kept))
                if key in self._journal.earlier(place):
                    yield run_now(lambda: None)
                else:
                    sent = Essays(batch.table.drop(columns=["writer", "row"], errors="ignore"))
                    yield self._workers.submit_with_shared(score_rows, sent, self._job.extras)

        for rows in self._workers.in_order(submitted()):
            key, n, kept = flying.popleft()
            self._take(key, None if rows is None else self._packing.part(rows, kept), n, is_reused=rows is None)

    def _take(self, key: str, unsaved: Part | None, n: int, *, is_reused: bool) -> None:
        if self._is_resuming and not is_reused:
            self._progress(_about_resuming(self._done), 0, 0)
            self._is_resuming = False
        self._journal.take(key, unsaved)
        self._done += n
        if not self._is_resuming:
            self._progress("scoring", self._done, None)


def _about_resuming(done: int) -> str:
    if done:
        return f"Going on after the {count(done, 'essay')} that an interrupted run had scored."
    return "Starting afresh: the interrupted run had another model, other essays or other options."
