"""benchmarks/cuda_check.py, with the CPU in the GPU's place."""

import importlib
from dataclasses import replace
from pathlib import Path

import pytest
import torch


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("cuda_check")


def test_it_passes_a_device_that_agrees_and_names_each_fault(script, tmp_path):
    data, test = script.simulated(60, 0), script.simulated(30, 1)
    script.save_encoder(list(data.texts), 16, tmp_path)
    found = script.compare("bert", data, test, {"encoder": str(tmp_path), "device": "cpu"})
    assert found.faults("cpu") == []
    assert len(found.faults("cuda")) == 1
    assert len(replace(found, training_gap=0.5, scoring_gap=float("nan"), r=0.1).faults("cpu")) == 3


def test_without_a_gpu_it_says_so(script, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("sys.argv", ["cuda_check.py"])
    with pytest.raises(SystemExit, match="no CUDA device"):
        script.main()
