"""A few essays that should be flagged, so that the demo's review queue has something to show."""

import random
from pathlib import Path

from equimark import files


def add_odd_essays(path: Path) -> None:
    """In a table of simulated essays, repeat one, cut one short and shuffle the words of a third."""
    table = files.read_essays(path, scored=False).table[["id", "text"]]
    repeated, short, shuffled = (text.split() for text in table["text"][[7, 40, 90]])
    random.Random(0).shuffle(shuffled)
    table.loc[[7, 40, 90], "text"] = [" ".join(words) for words in (repeated * 2, short[:6], shuffled)]
    files.write_table(table, path)
