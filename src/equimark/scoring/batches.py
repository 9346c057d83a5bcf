"""Scoring any number of essays: a batch at a time, on any workers, and from where an earlier run stopped.

Finished batches go into a journal beside the output. The second pass and the output are then made from that.
"""

import base64
import hashlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.cores import cores
from equimark.core.essays import Essays
from equimark.core.kept import with_kept
from equimark.core.progress import Progress
from equimark.core.wording import count
from equimark.files.output.gate import Gate
from equimark.model.trained import TrainedModel
from equimark.runtime.pool import Workers
from equimark.runtime.resume import Journal, fingerprint, open_journal
from equimark.runtime.workers import can_fork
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

    def cautions(self, essays: Essays) -> list[str]:
        """The warnings about a batch. Essays that lack the prompts they need are an error."""
        present, cautions = set(self.model.prompts_of(essays)), []
        if "prompt" in essays.table and None in self.model.prompts:
            cautions.append("The model was trained without prompts, so the essays' prompt column is ignored.")
        if self.extras.grades:
            cautions += self.extras.grades.cautions(own for key, own in self.model.scales.items() if key in present)
        return cautions


@dataclass
class ScoreCounts:
    """How many essays were scored, flagged and so on."""

    counts: Counter[str] = field(default_factory=Counter)
    """`essays`, and how many of them are `scored`, `flagged`, for `review` and `duplicates`."""
    flags: Counter[str] = field(default_factory=Counter)
    n_kept_columns: int = 0

    def add(self, table: pd.DataFrame) -> None:
        found = [row.split(";") for row in table["flags"].tolist() if row]
        self.flags.update(chain.from_iterable(found))
        self.counts.update(essays=len(table), scored=int(table["score"].count()), flagged=len(found))
        self.counts.update(review=int(table["review"].sum()))
        if "duplicate_overlap" in table:
            self.counts.update(duplicates=int(table["duplicate_overlap"].count()))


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
    warnings, second = job.cautions(essays), SecondPass(job.budget)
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
    job: Scoring, batches: Iterable[Essays], workers: Workers, gate: Gate, progress: Progress, tally: ScoreCounts
) -> list[str]:
    """The warnings from scoring into the gate's file. `workers` must share the model."""
    second = SecondPass(job.budget)
    with open_journal(gate.path) as journal:
        warnings = _first_pass(job, _tasks(job, batches), workers, journal, progress)
        if job.budget or job.extras.duplicates:
            for part in journal:
                second.add(_rows_of(part))
        warnings += second.finish()
        with gate.table() as writer:
            for part in journal:
                tally.add(table := second.columns(pd.DataFrame(part["table"]), tally.counts["essays"]))
                tally.n_kept_columns = len(part["kept"] or ())
                writer.write(with_kept(table, None if part["kept"] is None else pd.DataFrame(part["kept"])))
    return warnings


def _tasks(job: Scoring, batches: Iterable[Essays]) -> Iterator[Essays]:
    """Where essays take long, smaller batches share out better, and less is lost by a stop."""
    for batch in batches:
        if (job.model.is_slow or job.extras.explain) and len(batch) > _COSTLY_BATCH:
            yield from batch.batches(_COSTLY_BATCH)
        else:
            yield batch


def _first_pass(
    job: Scoring, tasks: Iterator[Essays], workers: Workers, journal: Journal, progress: Progress
) -> list[str]:
    """The warnings from filling the journal."""
    warnings: dict[str, None] = {}
    flying = deque[tuple[str, Any]]()
    done = 0

    def submitted() -> Iterator[Future[Rows]]:
        nonlocal done
        resuming = journal.found
        for batch in tasks:
            warnings.update(dict.fromkeys(job.cautions(batch)))
            kept = None if batch.kept is None else _lists(batch.kept)
            key = fingerprint([job.model.identity, asdict(job.extras), _digest(batch), list(kept or ()), kept])
            if resuming and journal.reuse(key):
                done += len(batch)
                continue
            if resuming:
                progress(_about_resuming(done), 0, 0)
                resuming = False
            flying.append((key, kept))
            sent = Essays(batch.table.drop(columns=["writer", "row"], errors="ignore"))
            yield workers.submit_with_shared(score_rows, sent, job.extras)

    for rows in workers.in_order(submitted()):
        key, kept = flying.popleft()
        signatures = None if rows.signatures is None else base64.b64encode(rows.signatures.tobytes()).decode()
        journal.add(key, {"table": _lists(rows.table), "kept": kept, "signatures": signatures})
        done += len(rows.table)
        progress("scoring", done, None)
    progress("scoring", done, done)
    return list(warnings)


def _about_resuming(done: int) -> str:
    if done:
        return f"Going on after the {count(done, 'essay')} that an interrupted run had scored."
    return "Starting afresh: the interrupted run had another model, other essays or other options."


def _digest(batch: Essays) -> list[object]:
    digest = hashlib.sha256()
    for text in batch.texts:
        content = text.encode("utf-8", "surrogatepass")
        digest.update(len(content).to_bytes(8) + content)
    return [digest.hexdigest(), _lists(batch.table.drop(columns=["text", "row"], errors="ignore"))]


def _lists(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): values.tolist() for name, values in table.items()}


def _rows_of(part: dict[str, Any]) -> Rows:
    table = pd.DataFrame(part["table"])
    if part["signatures"] is None:
        return Rows(table, None)
    return Rows(table, np.frombuffer(base64.b64decode(part["signatures"]), np.uint16).reshape(len(table), -1))
