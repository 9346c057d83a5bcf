"""Warnings carry their rank, their headline and their remedies as data."""

import pickle

import pandas as pd
import pytest

import equimark as em
from equimark.core.messages import Grave, Hint, headline_and_detail, on_command_line, worded
from equimark.raters.fit import fit_raters


def warnings_of(panels):
    rows = [
        {"id": f"{panel}-{essay}", "rater": rater, "score": (essay + (number and essay % 3 == 0)) % 5}
        for panel in panels
        for essay in range(25)
        for number, rater in enumerate(panel)
    ]
    return fit_raters(em.read_ratings(pd.DataFrame(rows))).warnings


@pytest.mark.parametrize(
    ("panels", "headline"),
    [
        (["AB", "CD"], "The raters form 2 unlinked panels that share no essay."),
        (
            ["A", "B"],
            "No essay was marked by two people, so the 2 raters can't be compared: a harsh rater looks the same as a "
            "weak pile of essays.",
        ),
    ],
)
def test_unlinked_panels_are_grave_and_each_face_shows_only_its_own_remedies(panels, headline):
    warning = pickle.loads(pickle.dumps(warnings_of(panels)[0]))
    assert isinstance(warning, Grave)
    assert headline_and_detail(warning)[0] == headline
    for words in ("pass --essays ESSAYS and --text link", "--target joint", "`equimark plan --moderate N`"):
        assert words in worded(warning, on_command_line)
    only_training = worded(warning, lambda hint: "TARGET" if hint == Hint("target", "joint") else None)
    assert only_training == f"{worded(warning, lambda hint: None)} With TARGET, training links them by the text."


def test_a_warning_that_voids_nothing_is_not_grave():
    _, single = warnings_of(["A"])
    assert not isinstance(single, Grave)
    assert headline_and_detail(single) == (
        "Every essay has one rating, so the raters' consistency can't be measured.",
        " A usual value is assumed, and the intervals rest on it.",
    )
