import subprocess
import sys

import numpy as np
import pytest
from lxml import etree

from equimark.report.svg import Axis, as_chart, side_by_side

NAME = "<b>$x$ & 山田"


def test_a_dot_stands_at_its_ticks_and_text_stays_text():
    (plot,) = side_by_side([(Axis.over([-0.3, np.nan, 0.7], NAME), Axis.of_rows(["Ann", NAME]))], 100)
    plot.dots([0.4, np.nan], [1, 0])
    svg = etree.fromstring(as_chart([plot], "").svg)
    texts, (dot,) = {text.text: text for text in reversed(svg.findall("text"))}, svg.iter("circle")
    assert set(texts) == {"−0.2", "0.0", "0.2", "0.4", "0.6", "Ann", NAME}
    assert (dot.get("cx"), dot.get("cy")) == (texts["0.4"].get("x"), texts[NAME].get("y"))
    assert float(texts["Ann"].get("y")) < float(texts[NAME].get("y"))


@pytest.mark.parametrize("values", [[], [3], [np.nan], [0, 1e-9], [-1e6, 1e7], [0.001, 0.002]])
def test_any_values_get_a_few_different_ticks(values):
    labels = list(Axis.over(values).ticks.values())
    assert 2 <= len(labels) == len(set(labels)) <= 8


def test_the_rater_report_does_not_wait_for_matplotlib():
    code = "import sys, equimark.jobs.adjust, equimark.report.raters.statements; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "equimark.report.raters.figures" in loaded
    assert not loaded & {"matplotlib", "scipy.optimize", "sklearn"}
