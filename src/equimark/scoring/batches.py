"""Scoring a pile of any size into a file: a batch at a time, on any workers, and from where an earlier run stopped.

Finished batches go into a journal beside the output. The second pass and the output are then made from that.
"""

import base64
import hashlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark import files
from equimark.core.cores import cores
from equimark.core.essays import Essays
from equimark.core.progress import Progress, silent
from equimark.core.wording import count
from equimark.model.trained import Model, with_kept
from equimark.runtime.resume import Journal, fingerprint, open_journal
from equimark.runtime.workers import Workers, can_fork
from equimark.scoring.review import Budget
from equimark.scoring.rows import Extras, Rows
from equimark.scoring.second_pass import SecondPass

_COSTLY_BATCH = 32
_CHARACTERS_TO_FORK, _CHARACTERS_TO_SPAWN = 1_000_000, 10_000_000
"""Piles that take a quick scorer a few times as long as it takes to start workers."""
_COST_OF_EXPLAINING = 20


@dataclass(frozen=True)
class Job:
    model: Model
    identity: str
    """Changes whenever the model does."""
    output: Path
    extras: Extras = field(default_factory=Extras)
    budget: Budget | None = None


@dataclass(frozen=True)
class Outcome:
    counts: Counter[str]
    """`essays`, and how many of them are `scored`, `flagged`, for `review` and `duplicates`."""
    flags: Counter[str]
    warnings: tuple[str, ...]


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def enough_jobs(job: Job, batches: Iterable[Essays]) -> tuple[int, Iterator[Essays]]:
    """How many processes the pile repays, judged by its beginning; and all the batches again."""
    rest = _tasks(job, batches)
    if job.model._is_slow:
        return 1, rest
    needed = _CHARACTERS_TO_FORK if can_fork() else _CHARACTERS_TO_SPAWN
    seen, work = deque[Essays](), 0
    while (work < needed or len(seen) < cores()) and (batch := next(rest, None)) is not None:
        seen.append(batch)
        work += sum(map(len, batch.texts)) * (_COST_OF_EXPLAINING if job.extras.explain else 1)
    jobs = min(cores(), len(seen)) if work >= needed else 1
    return jobs, chain((seen.popleft() for _ in range(len(seen))), rest)


def score_pile(job: Job, batches: Iterable[Essays], workers: Workers, progress: Progress = silent) -> Outcome:
    """`workers` must share the job's model."""
    writer, second = files.TableWriter(job.output), SecondPass(job.budget)
    counts, flags = Counter[str](), Counter[str]()
    with open_journal(job.output) as journal:
        warnings = _first_pass(job, _tasks(job, batches), workers, journal, progress)
        if job.budget or job.extras.duplicates:
            for part in journal:
                second.add(_rows_of(part))
        warnings += second.finish()
        with writer:
            for part in journal:
                table = second.columns(pd.DataFrame(part["table"]), counts["essays"])
                kept = None if part["kept"] is None else pd.DataFrame(part["kept"])
                writer.write(with_kept(table, Essays(table, kept=kept)))
                found = [row.split(";") for row in part["table"]["flags"] if row]
                flags.update(chain.from_iterable(found))
                counts.update(
                    essays=len(table),
                    scored=int(table["score"].notna().sum()),
                    flagged=len(found),
                    review=int(table["review"].sum()),
                    duplicates=int(table["duplicate_overlap"].notna().sum()) if job.extras.duplicates else 0,
                )
    return Outcome(counts, flags, tuple(warnings))


def _tasks(job: Job, batches: Iterable[Essays]) -> Iterator[Essays]:
    """Where essays take long, smaller batches share out better, and less is lost by a stop."""
    for batch in batches:
        if (job.model._is_slow or job.extras.explain) and len(batch) > _COSTLY_BATCH:
            for start in range(0, len(batch), _COSTLY_BATCH):
                yield batch.select(np.arange(start, min(start + _COSTLY_BATCH, len(batch))))
        else:
            yield batch


def _first_pass(job: Job, tasks: Iterator[Essays], workers: Workers, journal: Journal, progress: Progress) -> list[str]:
    """Fill the journal. Returns warnings."""
    warnings: dict[str, None] = {}
    flying = deque[tuple[str, Any]]()
    done = 0

    def submitted() -> Iterator[Future[Rows]]:
        nonlocal done
        resuming = journal.found
        for batch in tasks:
            warnings.update(dict.fromkeys(job.model._cautions(batch, job.extras)))
            kept = None if batch.kept is None else _lists(batch.kept)
            key = fingerprint([job.identity, asdict(job.extras), _digest(batch), list(kept or ()), kept])
            if resuming and journal.reuse(key):
                done += len(batch)
                continue
            if resuming:
                progress(_about_resuming(done), 0, 0)
                resuming = False
            flying.append((key, kept))
            sent = Essays(batch.table.drop(columns=["writer", "row"], errors="ignore"))
            yield workers.submit_with_shared(Model._rows, sent, job.extras)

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
