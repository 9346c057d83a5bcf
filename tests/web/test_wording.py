"""The web's words for a message's hints, and its bodies against the jobs' requests."""

from dataclasses import fields
from typing import get_args

import pytest

from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.jobs import requests
from equimark.web import schemas
from equimark.web.wording import fields_named, for_people, for_programs


@pytest.mark.parametrize(
    ("hint", "people", "programs", "named"),
    [
        (Use("scale", "1:5"), "Odd; set “Scale” to 1:5.", 'Odd; pass "scale".', ["scale"]),
        (Use("columns", "none", "time"), "Odd; set “Date” to None.", "Odd.", ["time"]),
        (Hint("options", "dmy", "dates"), "Odd; “Date order” set to dmy.", "Odd.", ["dates"]),
        (Use("ratings"), "Odd; add a marks sheet.", "Odd.", []),
        (Use("force", switch=True), "Odd.", "Odd.", []),
        (Hint(job="plan"), "Odd.", "Odd.", []),
    ],
)
def test_a_remedy_names_a_control_or_is_left_out(hint, people, programs, named):
    message = Message("Odd", Remedy("; ", hint), ".")
    assert (for_people(message), for_programs(message), fields_named(message)) == (people, programs, named)


def test_a_name_that_looks_like_a_flag_is_left_alone():
    message = Message("there is no rater '--scale 1:5'")
    assert (for_people(message), for_programs(message), fields_named(message)) == (message, message, [])


@pytest.mark.parametrize("name", ["ScoreRequest", "AdjustRequest"])
def test_each_key_of_a_body_is_an_option_of_its_job_with_the_same_default(name):
    options = {own.name: own.default for own in fields(getattr(requests, name))}
    keys = getattr(schemas, name).model_fields
    assert set(keys) <= set(options)
    defaults = {key: own.default for key, own in keys.items() if not own.is_required()}
    assert defaults.items() <= options.items()


def test_the_api_offers_the_commands_rater_models():
    (model,) = (own for own in fields(requests.AdjustRequest) if own.name == "model")
    assert "|".join(get_args(schemas.AdjustRequest.model_fields["model"].annotation)) == model.metadata["option"].form
