import pickle

import pytest

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Message, Remedy, Use, hints, in_python, on_command_line, worded


@pytest.mark.parametrize(
    ("hint", "command", "python"),
    [
        (Hint("scale", "0:10"), "--scale 0:10", 'scale="0:10"'),
        (Use("force", switch=True), "pass --force", "pass force=True"),
        (Hint("per_essay", "2"), "--per-essay 2", "per_essay=2"),
        (Hint("columns", "Marker", "rater"), "--column rater=Marker", 'columns={"rater": "Marker"}'),
        (Hint("columns", "Marked by", "rater"), '--column "rater=Marked by"', 'columns={"rater": "Marked by"}'),
        (Hint("options", "99", "missing"), "--read missing=99", 'options=ReadOptions(missing=("99",))'),
        (Hint("options", "none", "header"), "--read header=none", "options=ReadOptions(header=0)"),
        (Hint("ratings", job="plan"), "`equimark plan --ratings`", "`equimark.plan(ratings=...)`"),
    ],
)
def test_each_face_words_a_hint(hint, command, python):
    assert (on_command_line(hint), in_python(hint)) == (command, python)


def test_a_face_without_the_option_drops_the_remedy_and_nothing_else():
    message = Message("It exists", Remedy("; ", Use("force", switch=True)), ". See ", Hint("per_essay"), ".")
    assert worded(message, lambda hint: None) == "It exists. See per essay."


def test_users_text_is_never_taken_for_a_hint():
    message = "The rater '--scale scale=1' is odd. " + Message(Use("scale", "1:5"))
    assert worded(message, on_command_line) == "The rater '--scale scale=1' is odd. Pass --scale 1:5"
    assert message == "The rater '--scale scale=1' is odd. Pass scale=\"1:5\""


def test_an_error_keeps_its_hints_on_the_way_from_a_worker():
    error = pickle.loads(pickle.dumps(DataError("no marks" + Remedy("; ", Use("scale")), "a.csv", 3)))
    assert list(hints(error.message)) == [Use("scale")]
    assert worded(error.message, on_command_line) == "a.csv, row 3: no marks; pass --scale"
