"""What `make test` says about the tests that it skips."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_run_without_real_data_says_what_it_skipped_and_how_to_include_it():
    environment = {name: value for name, value in os.environ.items() if name != "EQUIMARK_DATA"}
    command = [sys.executable, "-m", "pytest", "-rfE", "-p", "no:cacheprovider", "tests/metrics/test_rsmtool.py"]
    output = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True).stdout
    reason, file = output.partition("how to include them")[2].splitlines()[1:3]
    count = reason.split()[0]
    assert "set EQUIMARK_DATA" in reason
    assert file.strip() == f"tests/metrics/test_rsmtool.py ({count})"
    assert f"{count} skipped in" in output
