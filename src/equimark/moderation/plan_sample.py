"""Moderation samples: which of each teacher's scripts a moderator should mark again."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Ints
from equimark.core.messages import Detail, Hint, Message
from equimark.core.wording import count, listing
from equimark.moderation.plan import FurtherRating, MarksSoFar

SAMPLE = "moderation sample"


def sample_ratings(marked: MarksSoFar, n: int, warnings: list[str]) -> Iterator[FurtherRating]:
    """`n` more scripts of each teacher, from their lowest mark to their highest, each with a moderator.

    Named raters without a class of their own moderate. Where there is none, or none is free, the named teachers
    moderate each other. A sample is shared between the moderators, which links them too.
    """
    dealer, raters, totals = marked.dealer, pd.Index(marked.raters), marked.totals
    teachers = _teachers(totals)
    outside = ~raters.isin(teachers)
    moderators = outside if outside.any() else ~outside
    group = marked.rater_panel.to_dict()
    group |= {name: -1 - at for at, name in enumerate(raters) if name not in group}
    labels = np.array([group[name] for name in raters])
    seen_by = totals[totals["rater"].isin(raters[moderators])].groupby("essay")["rater"].agg(frozenset).to_dict()
    short = []
    for teacher, own in totals[(totals["essay"] >= 0) & totals["rater"].isin(teachers)].groupby("rater", sort=False):
        ranked = own.sample(frac=1, random_state=dealer.rng).sort_values("total", kind="stable")["essay"].tolist()
        free = [essay for essay in ranked if essay not in marked.planned and marked.free(essay).any()]
        unseen = [essay for essay in free if not seen_by.get(essay, frozenset()) - {teacher}]
        best = [essay for essay in unseen if (marked.free(essay) & moderators).any()]
        pool = next((pool for pool in (best, unseen) if len(pool) >= n), free)
        if len(pool) < n and list(raters) != [teacher]:
            short.append(f"{teacher} ({len(pool)})")
        for essay in (pool[at] for at in _spread(len(pool), n)):
            among = _narrowed(marked.free(essay), moderators, labels != group[teacher])
            if (rater := dealer.pick(among)) is not None:
                yield marked.give(essay, rater, f"{SAMPLE} of {teacher}'s scripts")
                if (old := labels[rater]) != (new := group[teacher]):
                    group = {name: new if label == old else label for name, label in group.items()}
                    labels[labels == old] = new
    if short:
        detail = Detail(" The rest are marked already, in this plan, or barred by conflicts.")
        warnings.append(Message(f"Fewer than {count(n, 'script')} can be sampled from {listing(short)}.", detail))
    if (apart := len({group[name] for name in teachers})) > 1:
        detail = Detail(" Name a moderator who may mark every class, or raise ", Hint("moderate"), ".")
        warnings.append(Message(f"These samples leave the teachers in {apart} groups that share no script.", detail))


def _teachers(totals: pd.DataFrame) -> Collection[str]:
    """The raters with a class: all but those who only marked again the scripts of raters who also mark alone."""
    alone = totals["rater"].isin(totals.loc[~totals["id"].duplicated(keep=False), "rater"])
    return list(totals.loc[alone | ~totals["id"].isin(totals.loc[alone, "id"]), "rater"].unique())


def _spread(size: int, n: int) -> Ints:
    """Up to `n` evenly spaced positions among `size`: the first and the last among them, or else the middle."""
    n = min(n, size)
    return np.array([size // 2]) if n == 1 else np.linspace(0, size - 1, n).round().astype(int)


def _narrowed(raters: Bools, *wishes: Bools) -> Bools:
    """The raters who meet each wish in turn, unless nobody does."""
    for wish in wishes:
        if (raters & wish).any():
            raters = raters & wish
    return raters
