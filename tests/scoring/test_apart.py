import multiprocessing
from functools import partial

import pytest
from apart_work import work

from equimark.core.errors import EquimarkError
from equimark.runtime.apart import run_apart


@pytest.mark.parametrize(
    ("ending", "said"), [("error", "row 3: no marks"), ("death", "stopped from outside"), ("never", "cancelled")]
)
def test_however_work_apart_ends_the_cause_is_told_and_no_process_is_left(ending, said):
    before, heard = set(multiprocessing.active_children()), []

    def progress(*report):
        heard.append(report)
        if ending == "never":
            raise EquimarkError("cancelled")

    with pytest.raises(EquimarkError, match=said):
        run_apart(partial(work, ending), progress)
    assert heard == [("reading", 1, 2)]
    assert set(multiprocessing.active_children()) <= before
