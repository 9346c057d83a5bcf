"""Which ratings belong to which essays, and which essays belong together."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from equimark.core.arrays import Bools, Ints
from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.essays import Essays
from equimark.core.messages import Detail, Hint, Remedy
from equimark.core.pupils import Pupil
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.files.platforms.pairing import Pairing, pair, rows_of, writers_of
from equimark.text.normalise import normalise

_TELLING_ABSENCE = 10
"""A prompt has a shorter scale if it lacks high marks where the other prompts would lead one to expect this many."""


def match(essays: Essays, ratings: Ratings) -> tuple[Essays, Ratings, list[str]]:
    """The essays with the ratings' kept columns, the ratings under the essays' IDs, and warnings.

    The ratings gain the essays' prompts too, if those have different scales.
    """
    ratings, warnings = with_essay_ids(essays, ratings)
    if "prompt" in ratings.table and "prompt" not in essays.table and ratings.table["prompt"].nunique() > 1:
        raise DataError(
            "the ratings are on several prompts, so the essays need a prompt column too", essays.reading.source
        )
    if "prompt" in essays.table and "prompt" not in ratings.table and ratings.declared_scale is None:
        prompts = ratings.table["id"].map(essays.table.set_index("id")["prompt"])
        if scales_differ(ratings.table["score"], prompts):
            ratings = replace(ratings, table=ratings.table.assign(prompt=prompts)).select(prompts.notna())
            n = int(prompts.isna().sum())
            unused = f", without {count(n, 'rating')} of unknown prompt" if n else ""
            warnings.append(
                f"The prompts' marks reach different heights, so each prompt gets its own scale and raters{unused}."
                + Detail(Remedy(" If they share one scale, state it with ", Hint("scale"), "."))
            )
    if not rated(essays, np.ones(len(essays), dtype=bool), ratings).any():
        theirs, ours = (listing(table["prompt"].unique(), 3) for table in (ratings.table, essays.table))
        raise DataError(
            f"its essays' prompts ({theirs}) are not those in {essays.reading.source} ({ours})", ratings.reading.source
        )
    return (
        replace(essays, kept=_carried(essays.kept, essays.table["id"], ratings.kept, ratings.table["id"])),
        ratings,
        warnings,
    )


def with_essay_ids(essays: Essays, ratings: Ratings) -> tuple[Ratings, list[str]]:
    """The ratings under the essays' IDs, and warnings if they named the essays in another way."""
    key, pairing = _paired(essays, ratings)
    ratings, warnings = _renamed(ratings, pairing), pairing.warnings()
    if key == "id":
        return ratings, warnings
    column = essays.reading.columns.get("writer", "writer")
    return _from_writers(essays, ratings), [f"The marks were matched to the essays by writer ({column}).", *warnings]


def match_to_ratings(essays: Essays, ratings: Ratings) -> tuple[dict[str | None, Essays], Ratings, list[str]]:
    """For each of the ratings' prompts, the essays under the IDs by which they are rated; the ratings; and warnings.

    Several essays may then share an ID, and a group's essay stands once for each member. The ratings gain the essays'
    kept columns.
    """
    key, pairing = _paired(essays, ratings)
    rated_as = defaultdict(list)
    for row, essay in pairing.essay_of.items():
        rated_as[essay].append(row)
    places = [(at, row) for at, own in enumerate(essays.table[key]) for row in rated_as.get(own, [own])]
    essays = essays.select([at for at, _ in places])
    table = essays.table.assign(id=pd.Series([row for _, row in places], dtype=str))
    essays = replace(essays, table=table)
    named = "prompt" in table and "prompt" in ratings.table
    texts = {prompt: essays.select(table["prompt"] == prompt) if named else essays for prompt in ratings.by_prompt()}
    kept = _carried(ratings.kept, ratings.table["id"], essays.kept, table["id"])
    return texts, replace(ratings, kept=kept), pairing.warnings()


def _paired(essays: Essays, ratings: Ratings) -> tuple[str, Pairing]:
    """The essays' column that the ratings' IDs refer to, and how: the one that has their header, or most of them."""
    rows, header = rows_of(ratings.table["id"], ratings.reading.pupils), ratings.reading.columns.get("id", "")
    pairings = {"id": pair(rows, writers_of(essays.table))}
    if "writer" in essays.table:
        pairings["writer"] = pair(rows, [Pupil(writer) for writer in essays.table["writer"].unique() if writer])

    def evidence(role: str) -> tuple[bool, int]:
        n = len(pairings[role].essay_of)
        return n > 0 and essays.reading.columns.get(role, role).casefold() == header.casefold(), n

    key = max(pairings, key=evidence)
    if not pairings[key].essay_of:
        raise DataError(
            f"no ID is in both tables: none of its IDs ({listing((row.id for row in rows), 3)}) is that of an essay in "
            f"{essays.reading.source} ({listing(essays.table['id'], 3)})"
            + Remedy("; name the ID column with ", Hint("columns", key="id", form="NAME"))
            + "".join(f". {warning[:-1]}" for warning in pairings[key].warnings()),
            ratings.reading.source,
        )
    return key, pairings[key]


def _renamed(ratings: Ratings, pairing: Pairing) -> Ratings:
    """A mark that stands in the row of each member of a group counts once."""
    if all(row == essay for row, essay in pairing.essay_of.items()):
        return ratings
    rows = ratings.table["id"]
    table = ratings.table.assign(id=rows.map(pairing.essay_of).fillna(rows).astype(str))
    mark = [table[name] for name in ("id", "rater", "score", "item", "prompt") if name in table]
    return replace(ratings, table=table).select(rows == rows.groupby(mark).transform("first"))


def _from_writers(essays: Essays, ratings: Ratings) -> Ratings:
    table, known = ratings.table, essays.table[essays.table["writer"] != ""]
    if "prompt" in known and "prompt" not in table and "item" in table and table["item"].isin(known["prompt"]).any():
        table = table.rename(columns={"item": "prompt"})
    keys = ["writer", "prompt"] if "prompt" in known and "prompt" in table else ["writer"]
    if (twice := known.duplicated(keys)).any():
        first = known[twice].iloc[0]
        cause = (
            f"the marks name only the writer, and {first['writer']} has several essays; give the marks the essays' IDs"
        )
        raise DataError(cause, essays.reading.source, first.get("row"))
    wanted = table.rename(columns={"id": "writer"})[keys]
    ids = wanted.merge(known[[*keys, "id"]], how="left", on=keys)["id"].fillna(wanted["writer"] + " (no text)")
    reading = replace(
        ratings.reading, columns={**ratings.reading.columns, "id": essays.reading.columns.get("id", "id")}
    )
    return replace(ratings, table=table.assign(id=ids), reading=reading)


def scales_differ(scores: "pd.Series[float]", prompts: "pd.Series[str]") -> bool:
    """Whether the marks of one prompt, or one criterion, plainly stop short of the others'."""
    return any(
        len(own) * (scores[prompts.notna() & (prompts != prompt)] > own.max()).mean() >= _TELLING_ABSENCE
        for prompt, own in scores.groupby(prompts)
    )


def _carried(
    kept: pd.DataFrame | None, ids: "pd.Series[str]", other: pd.DataFrame | None, other_ids: "pd.Series[str]"
) -> pd.DataFrame | None:
    """`kept`, with those columns of the other table's that it lacks, by ID."""
    missing = [] if other is None else [name for name in other if kept is None or name not in kept]
    if other is None or not missing:
        return kept

    def joined(values: "pd.Series[str]") -> str:
        return ";".join(filter(None, values.unique()))

    by_id = other[missing].groupby(other_ids.to_numpy()).agg(joined)
    return pd.concat([kept, by_id.reindex(ids, fill_value="").reset_index(drop=True)], axis="columns")


def ratings_by_prompt(essays: Essays, ratings: Ratings) -> dict[str | None, Ratings]:
    """The matched ratings that inform each of the essays' prompts. Those that name no prompt inform all."""
    if "prompt" in ratings.table and "prompt" in essays.table:
        named = ratings.by_prompt()
        return {prompt: named[prompt] for prompt in essays.table["prompt"].unique()}
    return dict.fromkeys(essays.table["prompt"].unique() if "prompt" in essays.table else [None], ratings)


def rated(essays: Essays, rows: Bools, ratings: Ratings) -> Bools:
    """Which of the matched ratings are of the essays where `rows` is true."""
    return _keys(ratings.table, essays.table).isin(_keys(essays.table[rows], ratings.table))


def has_ratings(essays: Essays, ratings: Ratings) -> Bools:
    return _keys(essays.table, ratings.table).isin(_keys(ratings.table, essays.table))


def _keys(table: pd.DataFrame, other: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[["id", "prompt"] if "prompt" in table and "prompt" in other else ["id"]])


def without_ratings_of(essays: Essays, rows: Bools, ratings: Ratings | None) -> Ratings | None:
    return None if ratings is None else ratings.select(~rated(essays, rows, ratings))


def only_prompts(essays: Essays, ratings: Ratings | None, wanted: Sequence[str]) -> tuple[Essays, Ratings | None]:
    """Without the essays on other prompts and their matched ratings. With nothing wanted, everything."""
    if not wanted:
        return essays, ratings
    if "prompt" not in essays.table:
        raise UsageError(Hint("only_prompt"), " needs essays with a prompt column")
    for prompt in wanted:
        check_choice("prompt", prompt, essays.table["prompt"].unique().tolist())
    chosen = essays.table["prompt"].isin(wanted).to_numpy()
    return essays.select(chosen), without_ratings_of(essays, ~chosen, ratings)


def essay_groups(essays: Essays) -> Ints:
    """A number for each essay, the same for essays that share a writer or a text. No split may part them."""
    digests = [hashlib.sha256(normalise(text).encode(errors="surrogatepass")).hexdigest() for text in essays.texts]
    links = [pd.factorize(np.array(digests, dtype=object))[0]]
    if "writer" in essays.table:
        writers = essays.table["writer"]
        links.append(np.where(writers == "", np.arange(len(essays)), len(essays) + pd.factorize(writers)[0]))
    firsts = [pd.Series(np.arange(len(essays))).groupby(codes).transform("first").to_numpy() for codes in links]
    ends = (np.tile(np.arange(len(essays)), len(firsts)), np.concatenate(firsts))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(len(essays), len(essays)))
    groups: Ints = connected_components(graph, directed=False)[1]
    return groups
