"""A child process for the readers written in Rust and C++.

A damaged or booby-trapped file can make them abort, hang, or ask for all the memory there is. In a child with a cap on
memory and time, that costs one error message.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any


class UnreadableError(Exception):
    """The file couldn't be read."""


class TooBigError(UnreadableError):
    """The child ran out of memory, or crashed, which is how native code runs out."""


class TooSlowError(UnreadableError):
    """The child ran out of time."""


class Worker:
    """The child process. It starts with the first job, and again after a crash."""

    def __init__(self, memory: int, seconds: int) -> None:
        self._memory, self._seconds = memory, min(seconds, 10**6)
        self._child: subprocess.Popen[bytes] | None = None

    def run(self, job: str, data: bytes, **settings: int) -> Any:
        """The child's answer to a job, `workbook` or `pdf`, on a file's bytes."""
        if self._child is None:
            command = [sys.executable, "-P", str(Path(__file__).with_name("worker_main.py")), str(self._memory)]
            pipe = subprocess.PIPE
            self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        child, late, line = self._child, threading.Event(), b""

        def give_up() -> None:
            late.set()
            child.kill()

        timer = threading.Timer(self._seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):
                if child.stdin and child.stdout:
                    child.stdin.write(json.dumps({"job": job, "size": len(data), **settings}).encode() + b"\n")
                    child.stdin.write(data)
                    child.stdin.flush()
                    line = child.stdout.readline()
        finally:
            timer.cancel()
        if late.is_set() or not line.endswith(b"\n"):
            self.close()
            raise TooSlowError if late.is_set() else TooBigError
        answer = json.loads(line)
        if "result" not in answer:
            # Calamine has a limit of its own.
            too_big = "too_big" in answer or "limit exceeded" in answer["error"]
            raise TooBigError if too_big else UnreadableError(answer["error"])
        return answer["result"]

    def close(self) -> None:
        if self._child is not None:
            child, self._child = self._child, None
            child.kill()
            with suppress(OSError), child:
                pass  # leaving the block closes the pipes and waits
