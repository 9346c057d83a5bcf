"""Third markings, for the scripts whose two totals lie too far apart."""

from collections.abc import Iterator

from equimark.core.messages import Detail, Hint, Message, Remedy
from equimark.core.wording import count, listing
from equimark.moderation.plan import FurtherRating, MarksSoFar

DISCREPANCY = "discrepancy"


def third_ratings(marked: MarksSoFar, points: float, warnings: list[str]) -> Iterator[FurtherRating]:
    """A third marker for each script whose totals differ by more than `points`, the widest gap first.

    A script with three raters is resolved. Only those who marked all of a script have a total to compare.
    """
    totals, dealer = marked.totals, marked.dealer
    whole = totals[totals["weight"] > 0.999].groupby(["id", "essay"], sort=False)["total"]
    scripts = whole.agg(["size", "min", "max"]).reset_index("essay")
    scripts["gap"] = (scripts["max"] - scripts["min"]).round(9)
    wide = scripts[scripts["gap"] > points].sort_values("gap", ascending=False, kind="stable")
    waiting, stuck = wide[wide["size"] == 2], []
    known = waiting[waiting["essay"] >= 0]
    for name, essay, gap in zip(known.index, known["essay"].tolist(), known["gap"].tolist(), strict=True):
        rater = dealer.pick(marked.free(essay))
        if rater is None:
            stuck.append(name)
        yield marked.give(essay, rater, f"{DISCREPANCY}: the marks differ by {round(gap, 3):g}")

    if stuck:
        advice = Remedy(" Add a marker to ", Hint("raters"), ".")
        detail = Detail(" Each has marked it, or has a conflict, so its row has no rater.", advice)
        warnings.append(Message(f"None of the raters named is free to give a third mark to {listing(stuck)}.", detail))
    if len(lost := waiting.index[waiting["essay"] < 0]):
        warnings.append(f"The marks of {listing(lost)} lie too far apart, but the essays lack them: check the IDs.")
    if len(done := wide.index[wide["size"] > 2]):
        how_many = count(len(done), "script has", "scripts have")
        detail = Detail(Remedy(" ", Hint("resolve", form="RULE", job="adjust"), " says which marks count."))
        warnings.append(Message(f"{how_many} a third mark already, which resolves the gap: {listing(done)}.", detail))
    warnings.extend(_not_compared(marked, set(scripts.index[scripts["size"] > 1])))


def _not_compared(marked: MarksSoFar, compared: set[str]) -> Iterator[str]:
    """Warnings about scripts that were marked twice, but have no two totals."""
    table = marked.ratings.table
    cell = [name for name in ("id", "item") if name in table]
    marks = table.drop_duplicates([*cell, "rater"])
    twice = marks.loc[marks.duplicated(cell), "id"].unique()
    if not len(twice):
        yield "No script was marked twice, so there are no marks to compare."
    if partial := [name for name in twice if name not in compared]:
        yield f"The marks of {listing(partial)} were not compared, because some criteria are blank."
