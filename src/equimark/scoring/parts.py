"""A scored batch as the journal holds it, and a worker's way from its share of a file to such parts."""

import base64
import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.essays import Essays
from equimark.core.kept import with_kept
from equimark.files.output.writers import rows_as_text
from equimark.files.shares import Share, Shares
from equimark.model.trained import TrainedModel
from equimark.runtime.resume import fingerprint, save_part
from equimark.scoring.rows import Extras, Rows, score_rows

Part = dict[str, Any]
"""Either the output's finished `rows`, with their `columns` and `counts`; or a `table`, `kept` and `signatures`."""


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

    def add_finished(self, part: Part) -> None:
        self.counts.update(part["counts"]["counts"])
        self.flags.update(part["counts"]["flags"])
        self.n_kept_columns = part["counts"]["n_kept_columns"]


@dataclass(frozen=True)
class Packing:
    """All that decides a batch's part, besides its essays."""

    model_identity: str
    extras: Extras
    suffix: str | None
    """That of the output, if its rows can be finished a batch at a time."""

    def key(self, batch: Essays) -> str:
        digest = hashlib.sha256()
        for text in batch.texts:
            content = text.encode("utf-8", "surrogatepass")
            digest.update(len(content).to_bytes(8) + content)
        others = _lists(batch.table.drop(columns=["text", "row"], errors="ignore"))
        kept = None if batch.kept is None else list(_lists(batch.kept).items())
        return fingerprint([asdict(self), digest.hexdigest(), others, kept])

    def part(self, rows: Rows, kept: pd.DataFrame | None) -> Part:
        if self.suffix is None:
            signatures = None if rows.signatures is None else base64.b64encode(rows.signatures.tobytes()).decode()
            return {
                "table": _lists(rows.table),
                "kept": None if kept is None else _lists(kept),
                "signatures": signatures,
            }
        tally, table = ScoreCounts(n_kept_columns=0 if kept is None else kept.shape[1]), with_kept(rows.table, kept)
        tally.add(rows.table)
        return {"rows": rows_as_text(table, self.suffix), "columns": list(table.columns), "counts": vars(tally)}


def _lists(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): values.tolist() for name, values in table.items()}


def rows_of(part: Part) -> Rows:
    """Those of a part that isn't finished."""
    table = pd.DataFrame(part["table"])
    if part["signatures"] is None:
        return Rows(table, None)
    return Rows(table, np.frombuffer(base64.b64decode(part["signatures"]), np.uint16).reshape(len(table), -1))


def cautions(model: TrainedModel, extras: Extras, essays: Essays) -> list[str]:
    """The warnings about a batch. Essays that lack the prompts they need are an error."""
    present, found = set(model.prompts_of(essays)), []
    if "prompt" in essays.table and None in model.prompts:
        found.append("The model was trained without prompts, so the essays' prompt column is ignored.")
    if extras.grades:
        found += extras.grades.cautions(own for key, own in model.scales.items() if key in present)
    return found


@dataclass(frozen=True)
class Receipt:
    """What a worker tells of one batch of its share."""

    key: str
    ids: list[str]
    warnings: list[str]
    is_reused: bool
    unsaved: Part | None
    """The part itself, if the journal's folder is out of the worker's reach."""


def score_share(
    model: TrainedModel,
    packing: Packing,
    shares: Shares,
    share: Share,
    folder: Path,
    places: Sequence[tuple[int, Collection[str]]],
) -> list[Receipt] | None:
    """Read, score and save a share's batches. `places` has each one's number, and the keys that are saved under it.

    None if the share can't be read on its own.
    """
    if (batches := shares.batches(share)) is None:
        return None
    receipts = []
    for batch, (place, saved) in zip(batches, places, strict=True):
        key, part = packing.key(batch), None
        if key not in saved:
            part = packing.part(score_rows(model, batch, packing.extras), batch.kept)
            with suppress(OSError):
                save_part(folder, place, key, part)
                part = None
        receipts.append(Receipt(key, batch.ids, cautions(model, packing.extras, batch), key in saved, part))
    return receipts
