"""The declared columns against those that the commands write."""

import pandas as pd
import pytest

from equimark.core import columns
from equimark.core.columns import declared
from equimark.files.output.written import read_written

FILES = {
    "SCORES": ["plain.csv", "scores.csv"],
    "GRADEBOOK": ["final.csv", "final-named.csv"],
    "ADJUSTED": ["raters/scores.csv", "anchored/scores.csv", "linked/scores.csv"],
    "RATERS": ["raters/raters.csv", "anchored/raters.csv", "linked/raters.csv"],
    "PLAN": ["plan.csv", "extra.csv"],
}


def own_columns(path):
    """Without the kept column, and without those that a gradebook carries over from the scores."""
    names = [name for name in pd.read_csv(path) if name != "class"]
    return names[: names.index("machine_score")] if "machine_score" in names else names


@pytest.mark.parametrize("table", FILES)
def test_what_is_written_is_what_is_declared(table, written):
    declarations, seen = getattr(columns, table), set()
    for file in FILES[table]:
        found = {name: declared(name, declarations) for name in own_columns(written / file)}
        assert [name for name, column in found.items() if column is None] == [], file
        assert list(found.values()) == sorted(found.values(), key=declarations.index), file
        assert {column for column in declarations if not column.when} <= set(found.values()), file
        cells = read_written(written / file, declarations)
        for name, column in found.items():
            assert type(cells[name].tolist()[0]) is column.kind, name
        seen |= set(found.values())
    assert seen == set(declarations)
