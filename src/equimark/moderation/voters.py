"""Whose marks count: the raters whom the user named, observers, and pupils who marked their own work."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from equimark.core.arrays import Bools
from equimark.core.errors import DataError, UsageError
from equimark.core.messages import Detail, Hint, Message, Remedy, Use
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.files.values.headers import fold
from equimark.files.values.names import clean_name
from equimark.moderation.issued import ModerationSettings


def with_names_checked(settings: ModerationSettings, ratings: Ratings) -> ModerationSettings:
    """The settings, with each rater's name as the ratings spell it."""
    names = ratings.table["rater"].unique().tolist()

    def found(given: str, option: str) -> str:
        wish = clean_name(given)
        alike = [wish] if wish in names else [name for name in names if fold(name) == fold(wish)]
        if len(alike) != 1:
            cause = Message(Hint(option), f" names {given!r}, who is not a rater here. They are {listing(names, 20)}")
            raise DataError(cause, ratings.reading.source)
        return str(alike[0])

    standard = None if settings.standard is None else found(settings.standard, "standard")
    observers = tuple(dict.fromkeys(found(name, "observer") for name in settings.observers))
    if standard in observers:
        raise UsageError(f"{standard} can't be both the standard and an observer, since an observer changes no mark")
    if len(observers) == len(names):
        raise UsageError("every rater is an observer, so no mark counts")
    return replace(settings, standard=standard, observers=observers)


def without_observers(ratings: Ratings, observers: Sequence[str]) -> Ratings:
    """The ratings of everyone else."""
    if not observers:
        return ratings
    named = with_names_checked(ModerationSettings(observers=tuple(map(str, observers))), ratings).observers
    return ratings.select(~ratings.table["rater"].isin(named).to_numpy())


def self_marks(ratings: Ratings) -> Bools:
    """By rating: whether its rater's name is the essay's ID, or stands in a kept column that describes the essay."""
    table = ratings.table
    raters = table["rater"].astype("category")
    names = {fold(name): number for number, name in enumerate(raters.cat.categories)}
    own = np.zeros(len(table), dtype=bool)
    for column in (table["id"], *(() if ratings.kept is None else (ratings.kept[name] for name in ratings.kept))):
        cells = column.astype("category")
        numbers = np.array([names.get(fold(str(cell)), -1) for cell in cells.cat.categories] + [-1])
        same = numbers[cells.cat.codes] == raters.cat.codes.to_numpy()
        if same.any() and not same.all() and (cells.groupby(table["id"]).nunique() == 1).all():
            own |= same
    return own


def counted(ratings: Ratings, settings: ModerationSettings) -> tuple[Ratings, tuple[str, ...]]:
    """The ratings of the essays on which somebody has a vote, and warnings about what is left out."""
    table, warnings = ratings.table, list[str]()
    kept = np.ones(len(table), dtype=bool)
    if settings.drop_self_marks:
        kept = ~self_marks(ratings)
        warnings += _about_dropped(int(np.sum(~kept)))
    elif _looks_like_self_marking(ratings):
        advice = Remedy(" To leave them out, ", Use("drop_self_marks", switch=True), ".")
        warnings.append(
            Message("Most essays seem to have a mark by their own writer, and those count.", Detail(advice))
        )
    if kept.all() and not settings.observers:
        return ratings, tuple(warnings)
    voted = table["id"].isin(table["id"][kept & ~table["rater"].isin(settings.observers)]).to_numpy()
    if not voted.all():
        essays, whose = table["id"][~voted].unique(), "its own writer" if not settings.observers else "an observer"
        warnings.append(f"{count(len(essays), 'essay')} marked only by {whose} got no mark: {listing(essays)}.")
    return ratings.select(kept & voted), tuple(warnings)


def _about_dropped(n: int) -> Iterator[str]:
    if n:
        yield f"{count(n, 'mark')} that writers gave their own work {'is' if n == 1 else 'are'} left out."
    else:
        advice = Remedy(" If another column names the writer, ", Use("keep", form="COLUMN"), ".")
        yield Message("No self-marks were found: no rater's name is that of an essay that they marked.", Detail(advice))


def _looks_like_self_marking(ratings: Ratings) -> bool:
    ids = ratings.table["id"]
    own = ids[(ids == ratings.table["rater"]).to_numpy()]
    return len(own) > 2 and own.nunique() > ids.nunique() / 2
