"""The tests run with every extra installed, so they can't show what one extra gets alone."""

import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.mark.parametrize("extra", ["neural", "onnx"])
def test_an_extra_alone_gets_the_interface_of_tokenizers_that_is_tested(extra):
    allowed = {own.name: own.specifier for own in map(Requirement, PROJECT["optional-dependencies"][extra])}
    assert version("tokenizers") in allowed["tokenizers"]
    assert "1.0.0" not in allowed["tokenizers"]
