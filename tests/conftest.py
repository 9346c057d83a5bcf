import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the repository may not hold (see docs/data.md)."""
    folder = os.environ.get("EQUIMARK_DATA")
    if not folder:
        pytest.skip("needs real data: set EQUIMARK_DATA (see docs/data.md)")
    return Path(folder).resolve()
