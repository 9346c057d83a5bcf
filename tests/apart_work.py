"""Work for another process, which must be able to import it."""

import os
import time

from equimark.core.errors import DataError


def work(ending, progress):
    progress("reading", 1, 2)
    if ending == "error":
        raise DataError("no marks", "marks.csv", 3)
    if ending == "death":
        os._exit(1)
    time.sleep(600)
