"""The quick ways through long tables give what Python's csv module does."""

import csv
import random

import numpy as np
import pandas as pd
import pytest

from equimark import DataError, files

ODD = [["a,b", "R1", "3"], ['say "x"', "R1", "2"], ["", "", ""], ["'=1", "R2", "4"], ["x" * 900, " R2", "1"], []]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_odd_rows_among_many_plain_ones_are_read_in_their_places(tmp_path, quoting, ending):
    rng = random.Random(len(ending) + quoting)
    rows = [[f"é{i}", f"R{i % 3}", str(rng.randint(1, 5))] for i in range(12_000)]
    for row in ODD:
        rows.insert(rng.randrange(1500, len(rows)), row)
    with (tmp_path / "marks.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=quoting, lineterminator=ending).writerows([["id", "rater", "score"], *rows])
    expected = [[r[0].lstrip("'"), r[1].strip(), float(r[2]), number] for number, r in enumerate(rows, 2) if any(r)]
    assert files.read_ratings(tmp_path / "marks.csv").table.to_numpy().tolist() == expected


def test_a_long_row_beside_a_short_one_is_named(tmp_path):
    lines = ["id,rater,score", *(f"e{i},R{i % 3},{i % 5}" for i in range(4000))]
    lines[2999:3001] = "a,R1,3,5", "b,R1"
    (tmp_path / "marks.csv").write_text("\n".join(lines))
    with pytest.raises(DataError, match=r"row 3000.*has 4 cells"):
        files.read_ratings(tmp_path / "marks.csv")


def test_numbers_are_written_exactly_and_without_needless_digits(tmp_path):
    rng = np.random.default_rng(0)
    numbers = {places: (rng.normal(size=500) * 10.0 ** rng.integers(-6, 8, 500)).round(places) for places in range(8)}
    table = pd.DataFrame(numbers).mask(rng.random((500, 8)) < 0.1).assign(text="-a", n=rng.integers(-99, 99, 500))
    files.write_table(table, tmp_path / "table.csv")
    written = pd.read_csv(tmp_path / "table.csv", float_precision="round_trip").set_axis(table.columns, axis=1)
    pd.testing.assert_frame_equal(written, table.assign(text="'-a"), check_exact=True)
    files.write_table(pd.DataFrame({"x": [-0.0, 10.5, np.nan, -0.000012, 100]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text("utf-8-sig").split() == ["x", "0", "10.5", '""', "-0.000012", "100"]
