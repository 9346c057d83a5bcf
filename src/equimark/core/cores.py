"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cores() -> int:
    """A container sees all of its host's, but may have a quota."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text(encoding="ascii").split())
        return min(seen, math.ceil(quota / period))
    return seen
