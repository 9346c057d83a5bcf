"""The rule for results that are out of date."""

from equimark.web.app.staleness import Caveats, changed, stamp


def test_a_result_is_out_of_date_only_by_its_own_sources():
    made_from = {"the marks": stamp({"a": 1, "b": 2}), "the essays": stamp(None)}
    assert changed(made_from, made_from | {"the marks": stamp({"b": 2, "a": 1}), "the rubric": stamp("new")}) == ()
    assert changed(made_from, made_from | {"the essays": stamp("added")}) == ("the essays",)
    assert Caveats(changed(made_from, {})).text.endswith("before a change to the marks and the essays.")
    assert Caveats().text == ""
