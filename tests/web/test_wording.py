import pytest

from equimark.web.wording import fields_named, for_people, for_programs

OFF_SCALE = (
    "the mark 9 is not on the scale 1 to 5. Correct it, or change --scale; if it means no mark, pass --read missing=9"
)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("correct it, or pass --column time=none", "correct it, or set “Date” to None"),
        ("it is too long; if that is right, pass --read max_essay_chars=N", "it is too long"),
        ("They were not compared. With --compare, they are. Go on.", "They were not compared. Go on."),
        ("It is an estimate. `equimark crossval` is the stricter test.", "It is an estimate."),
        ("term 1--final.csv: it is empty. Pick a--b", "term 1--final.csv: it is empty. Pick a--b"),
    ],
)
def test_flags_become_fields(message, shown):
    assert for_people(message) == shown


def test_a_message_names_the_fields_that_would_settle_it():
    assert fields_named(OFF_SCALE) == ["scale", "missing"]


def test_programs_hear_only_of_their_own_keys():
    assert for_programs(OFF_SCALE) == 'the mark 9 is not on the scale 1 to 5. Correct it, or change "scale"'
