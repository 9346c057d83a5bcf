"""Which ratings belong to which essays, and which essays belong together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from equimark.core.arrays import Bools, Ints
from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.core.wording import listing
from equimark.text.normalise import normalise


def rating_keys(essays: Essays, ratings: Ratings) -> "pd.Index[str]":
    """The ID under which each essay is rated: its own, or its writer's where the ratings know only writers."""
    table, rated = essays.table, ratings.table["id"]
    by_writer = "writer" in table and not table["id"].isin(rated).any()
    keys: pd.Index[str] = pd.Index(table["writer" if by_writer else "id"])
    return keys


def _matching_keys(essays: Essays, ratings: Ratings) -> "pd.Index[str]":
    keys = rating_keys(essays, ratings)
    if not keys.isin(ratings.table["id"]).any():
        raise DataError(
            f"none of its IDs ({listing(ratings.table['id'].unique(), 3)}) is that of an essay in "
            f"{essays.reading.source} ({listing(keys, 3)}); name the ID column with --column id=NAME",
            ratings.reading.source,
        )
    return keys


def essays_by_rated_prompt(essays: Essays, ratings: Ratings) -> dict[str | None, Essays]:
    """The essays that each of the ratings' prompts may refer to."""
    _matching_keys(essays, ratings)
    named = "prompt" in essays.table and "prompt" in ratings.table
    return {
        prompt: essays.select(essays.table["prompt"] == prompt) if named else essays for prompt in ratings.by_prompt()
    }


def ratings_by_prompt(essays: Essays, ratings: Ratings) -> dict[str | None, Ratings]:
    """The ratings that inform the rater model of each of the essays' prompts.

    Ratings that name no prompt are one marking exercise, and all prompts get all of them, unless the prompts are
    marked on different scales.
    """
    keys, prompts = _matching_keys(essays, ratings), essays.by_prompt()
    if "prompt" in ratings.table:
        named = ratings.by_prompt()
        if None in prompts and len(named) == 1:
            return {None: ratings}
        if None in prompts:
            cause = "the ratings are on several prompts, so the essays need a prompt column too"
            raise DataError(cause, essays.reading.source)
        return {prompt: named[prompt] for prompt in prompts if prompt in named}
    if len(prompts) > 1 and ratings.declared_scale is None:
        masks = {prompt: ratings.table["id"].isin(keys[essays.table["prompt"] == prompt]) for prompt in prompts}
        own = {prompt: ratings.select(mask) for prompt, mask in masks.items() if mask.any()}
        if len({part.scale for part in own.values()}) > 1:
            return own
    return dict.fromkeys(prompts, ratings)


def only_prompts(essays: Essays, ratings: Ratings | None, wanted: Sequence[str]) -> tuple[Essays, Ratings | None]:
    """Without the essays on other prompts and their ratings. With nothing wanted, everything."""
    if not wanted:
        return essays, ratings
    if "prompt" not in essays.table:
        raise UsageError("--only-prompt needs essays with a prompt column")
    for prompt in wanted:
        check_choice("prompt", prompt, essays.table["prompt"].unique().tolist())
    chosen = essays.table["prompt"].isin(wanted).to_numpy()
    return essays.select(chosen), without_ratings_of(essays, ~chosen, ratings)


def without_ratings_of(essays: Essays, rows: Bools, ratings: Ratings | None) -> Ratings | None:
    return None if ratings is None else ratings.select(~rated(essays, rows, ratings))


def rated(essays: Essays, rows: Bools, ratings: Ratings) -> Bools:
    """Which ratings are of the essays where `rows` is true."""
    keys = rating_keys(essays, ratings)[rows]
    if "prompt" in ratings.table and "prompt" in essays.table:
        pairs = pd.MultiIndex.from_arrays([keys, essays.table["prompt"][rows]])
        return pd.MultiIndex.from_frame(ratings.table[["id", "prompt"]]).isin(pairs)
    return ratings.table["id"].isin(keys).to_numpy()


def essay_groups(essays: Essays) -> Ints:
    """A number for each essay, the same for essays that share a writer or a text. No split may part them."""
    links = [pd.factorize(np.array([normalise(text) for text in essays.texts], dtype=object))[0]]
    if "writer" in essays.table:
        writers = essays.table["writer"]
        links.append(np.where(writers == "", np.arange(len(essays)), len(essays) + pd.factorize(writers)[0]))
    firsts = [pd.Series(np.arange(len(essays))).groupby(codes).transform("first").to_numpy() for codes in links]
    ends = (np.tile(np.arange(len(essays)), len(firsts)), np.concatenate(firsts))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(len(essays), len(essays)))
    groups: Ints = connected_components(graph, directed=False)[1]
    return groups
