"""The `time` column: numbers, numbered periods, or dates in their usual spellings."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from equimark.core.errors import DataError
from equimark.core.messages import Remedy
from equimark.files.options import use_column, use_setting
from equimark.files.table import Cells, Notes, shown
from equimark.files.values import vocabulary
from equimark.files.values.headers import fold

_MONTHS = {name: number for number, names in enumerate(vocabulary.MONTHS, 1) for name in names}
_NUMBERED = re.compile(r"([^\d.,/:+-]{0,20}?) ?(-?\d{1,15}(?:[.,]\d+)?) ?([^\d.,/:+-]{0,20})")
_CLOCK = re.compile(
    r"(?P<before>午前|午後|오전|오후|上午|下午)? ?(?<!\d)(?P<h>\d\d?)(?:[:h時时시] ?(?P<m>\d\d?)[分분]?)"
    r"(?:[: ]?(?P<s>\d\d(?:[.,]\d+)?)[秒초]?)? ?(?P<after>[ap]\.? ?m\b\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?$)?"
)
_EPOCH = date(1970, 1, 1).toordinal()
_ORDERS = ("dmy", "mdy", "ymd")
_Days = tuple[int | None, ...]


class NotTimesError(DataError):
    """Most of the column is neither numbers nor dates."""


def read_times(
    cells: Cells, order: str | None, error_at: Callable[[int, str], DataError], notes: Notes
) -> NDArray[Any]:
    """Floats, or timestamps (in UTC where a zone is written). Blanks are NaN or NaT."""
    texts = [" ".join(fold(value).split()) if len(value) < 80 else "?!" for value in cells.values]
    texts = ["" if text in vocabulary.MISSING or not text.strip("-") else text for text in texts]
    if (numbers := _numbers(texts)) is not None:
        return numbers[cells.codes]
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d(?:[ t][\d:.]+)?", text) for text in texts if text):
        with suppress(ValueError):
            stamps = pd.to_datetime([text.upper() for text in texts], format="ISO8601")
            return stamps.to_numpy().astype("datetime64[us]")[cells.codes]
    parts = [_split(text) for text in texts]
    seconds = np.array([clock for _, clock in parts], float)
    blank = np.array([not text for text in texts], bool)
    if all(not day for day, _ in parts) and not np.isnan(seconds).any():
        return np.where(blank, np.nan, seconds / 3600)[cells.codes]
    days = np.array([_days(day) for day, _ in parts], float).reshape(len(parts), len(_ORDERS))
    days[np.isnan(seconds)] = np.nan
    failed = np.isnan(days) & ~blank[:, None]
    failures = failed[cells.codes].sum(axis=0)
    # A two-digit year is taken to come first only when nothing else fits.
    best = _ORDERS.index(order) if order else int(failures.argmin())
    if failures[best]:
        at = int(failed[cells.codes, best].argmax())
        advice = Remedy(", or ", use_column("time", "none"))
        error = error_at(at, f"can't read the time {shown(cells[at])} like the others; correct it" + advice)
        if failed.all(axis=1)[cells.codes].sum() > np.sum(~blank[cells.codes]) / 2:
            raise NotTimesError(error.cause, error.source, error.row)
        raise error
    if order is None and not failures[:2].any():
        best = _day_or_month_first(days[:, :2], cells, error_at, notes)
    micro = np.where(blank, 0, np.nan_to_num(days[:, best]) * 86_400e6 + np.round(seconds * 1e6)).astype(np.int64)
    return np.where(blank, np.datetime64("NaT", "us"), micro.astype("datetime64[us]"))[cells.codes]


def day_and_month(cell: str) -> tuple[int, int] | None:
    """Those of a date as a spreadsheet makes it of 4/5 or 3.5: `2025-05-04`, `04-May` or `May-04`."""
    text = fold(cell.strip()[:40])
    if found := re.match(r"\d{4}-(\d\d)-(\d\d)", text):
        return int(found[2]), int(found[1])
    found = re.fullmatch(r"(\d\d?)?[-. ]*([a-z]{3,4})[-. ]*(?(1)|(\d\d?))", text)
    return (int(found[1] or found[3]), _MONTHS[found[2]]) if found and found[2] in _MONTHS else None


def _day_or_month_first(
    days: NDArray[np.float64], cells: Cells, error_at: Callable[[int, str], DataError], notes: Notes
) -> int:
    differ = ~np.isnan(days[:, 0]) & (days[:, 0] != days[:, 1])
    if not differ.any():
        return 0
    at = int(differ[cells.codes].argmax())
    if re.match(r"\s*\d\d?\. ?\d\d?\.", cells[at]):  # nobody writes the month first with dots
        return 0
    advice = Remedy("; ", use_setting("dates", "dmy"), " or ", use_setting("dates", "mdy"))
    error = error_at(at, f"the date {shown(cells[at])} may have the day or the month first" + advice)
    if len(np.unique(days[~np.isnan(days[:, 0]), 0])) > 1:
        raise error
    notes.warn(error.message, " (all marks are from that one day, so it changes nothing)", placed=True)
    return 0


def _numbers(texts: list[str]) -> NDArray[np.float64] | None:
    """`3`, or `Week 3` where every cell has the same words."""
    numbers, words = [], set()
    for text in texts:
        found = _NUMBERED.fullmatch(text)
        if text and not found:
            return None
        numbers.append(float(found[2].replace(",", ".")) if found else np.nan)
        words |= {(found[1], found[3])} if found else set()
    compact = all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text) for text in texts if text)
    named_month = any(word.strip() in _MONTHS for pair in words for word in pair)
    return None if words and (len(words) > 1 or compact or named_month) else np.array(numbers, float)


def _split(text: str) -> tuple[str, float]:
    """The date's text, and the seconds since midnight (NaN if no clock shows that)."""
    found = _CLOCK.search(text)
    if not found:
        return text, 0.0
    hour, minute, second = int(found["h"]), int(found["m"]), float((found["s"] or "0").replace(",", "."))
    if half := found["before"] or found["after"]:
        hour = hour % 12 + 12 * (half[0] == "p" or half in ("午後", "오후", "下午"))
    zone = int(found["sign"] + "1") * (int(found["zh"]) * 60 + int(found["zm"] or 0)) if found["sign"] else 0
    seconds = (hour * 60 + minute - zone) * 60 + second if hour <= 24 and minute < 60 and second < 61 else np.nan
    return (text[: found.start()] + " " + text[found.end() :]).strip(), seconds


@lru_cache(maxsize=4096)
def _days(text: str) -> _Days:
    """Days since 1970 under each of `_ORDERS`; None where that order gives no date."""
    if found := re.fullmatch(r"(\d{4})(\d\d)(\d\d)t?", text):
        text = "-".join(found.groups())
    if found := re.match(r"(?:令和|r)(\d\d?)(?=[年.])", text):
        text = str(2018 + int(found[1])) + text[found.end() :]
    numbers = re.findall(r"\d+", text)
    # The last, since the Spanish and French Tuesday is also `mar`.
    month = [_MONTHS[word] for word in re.findall(r"[a-z]+", text) if word in _MONTHS][-1:]
    long_first = bool(numbers) and len(numbers[0]) == 4
    if month and len(numbers) == 2:
        triples = [(numbers[not long_first], month[0], numbers[long_first])] * 3
    elif month and len(numbers) == 1 and long_first:
        triples = [(numbers[0], month[0], "1")] * 3
    elif not month and len(numbers) == 2 and long_first:
        triples = [(numbers[0], int(numbers[1]), "1")] * 3
    elif not month and len(numbers) == 3:
        a, b, c = numbers
        year_first = long_first or "年" in text or "년" in text
        triples = [(a, int(b), c)] * 3 if year_first else [(c, int(b), a), (c, int(a), b), (a, int(b), c)]
    else:
        return (None,) * len(_ORDERS)
    return tuple(_day(*triple) for triple in triples)


def _day(year: str, month: int, day: str) -> int | None:
    if len(year) not in (2, 4):
        return None
    full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 70 else 1900)
    try:
        return date(full_year, month, int(day)).toordinal() - _EPOCH
    except (ValueError, OverflowError):
        return None
