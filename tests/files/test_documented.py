"""What docs/input.md and docs/files.md show is what happens."""

import re
from dataclasses import asdict
from pathlib import Path

import pytest
from files.forms import listed, ratings_from

from equimark.files import ReadOptions

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(("heading", "n"), [("One mark per essay and rater", 4), ("Marks by criterion", 8)])
def test_the_examples_of_a_section_hold_the_same_ratings(tmp_path, heading, n):
    section = (DOCS / "input.md").read_text("utf-8").partition(f"### {heading}")[2].partition("\n##")[0]
    examples = re.findall(r"```(?:csv|facets)\n(.*?)```", section, re.DOTALL)
    first, *others = (listed(ratings_from(tmp_path, example, name="marks.txt")) for example in examples)
    assert len(first) == n
    assert others == [first] * max(len(others), 3)


def test_the_limits_are_the_defaults():
    rows = re.findall(r"\| `(max_\w+)` \| ([\d,]+) ", (DOCS / "files.md").read_text("utf-8"))
    limits = {name: value for name, value in asdict(ReadOptions()).items() if name.startswith("max_")}
    assert {name: int(value.replace(",", "")) for name, value in rows} == limits
