"""Long work, one job at a time on one thread, with its progress and a way to cancel it."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from equimark.core.errors import EquimarkError
from equimark.core.progress import Progress
from equimark.web.app.records import Step
from equimark.web.app.store import BusyError
from equimark.web.errors import UNEXPECTED, log_failure
from equimark.web.wording import for_people


class _CancelledError(BaseException):
    """Not an `Exception`, so that nothing on the way up takes it for a failure."""


@dataclass
class Job:
    step: Step
    state: Literal["waiting", "running", "cancelling", "done", "cancelled", "failed", "interrupted"] = "waiting"
    label: str = ""
    done: int = 0
    total: int | None = None
    remark: str = ""
    error: str = ""

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running", "cancelling")

    def progress(self, label: str, done: int, total: int | None) -> None:
        if self.state == "cancelling":
            raise _CancelledError
        if total == 0:
            self.remark = for_people(label)
        else:
            self.label, self.done, self.total = label, done, total


Work = Callable[[Progress], None]


class Jobs:
    """Each project's latest job. `note` hears of each start, and with None of each end."""

    def __init__(self, note: Callable[[str, Step | None], None]) -> None:
        self._note, self.lock = note, threading.RLock()
        self._latest: dict[str, Job] = {}
        self._queue: queue.SimpleQueue[tuple[str, Job, Work] | None] = queue.SimpleQueue()
        # A daemon, so that Ctrl-C needn't wait for it: the store is safe from a kill at any moment.
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def of(self, project: str) -> Job | None:
        return self._latest.get(project)

    def require_idle(self, project: str) -> None:
        if (job := self.of(project)) and job.active:
            raise BusyError("Equimark is still working on this project. Wait for it, or cancel it.")

    def start(self, project: str, step: Step, work: Work) -> None:
        with self.lock:
            self.require_idle(project)
            self._note(project, step)
            self._latest[project] = job = Job(step)
            self._queue.put((project, job, work))
            if self._thread.ident is None:
                self._thread.start()

    def cancel(self, project: str) -> None:
        """Stop the job; or, if it has ended, forget how."""
        with self.lock:
            job = self.of(project)
            if job and job.state in ("running", "cancelling"):
                job.state = "cancelling"
                return
            self._note(project, None)
            if job and job.state == "waiting":
                job.state = "cancelled"
            else:
                self._latest.pop(project, None)

    def close(self) -> None:
        self._queue.put(None)

    def _serve(self) -> None:
        while entry := self._queue.get():
            self._run(*entry)
            del entry

    def _run(self, project: str, job: Job, work: Work) -> None:
        with self.lock:
            if job.state != "waiting":
                return
            job.state = "running"
        end: Literal["done", "cancelled", "failed"] = "failed"
        try:
            work(job.progress)
            end = "done"
        except _CancelledError:
            end = "cancelled"
        except EquimarkError as error:
            job.error = for_people(error.message)
        except OSError as error:
            job.error = str(error)
        except MemoryError:
            job.error = "This computer ran out of memory. Close other programs, or try fewer essays."
        except Exception as error:
            log_failure(error)
            job.error = UNEXPECTED
        with self.lock:
            self._note(project, None)
            job.state = end
