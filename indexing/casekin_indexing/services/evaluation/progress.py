"""One count of the work done, shared by an evaluation's threads."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from casekin_indexing.services.backend import Backend
from casekin_indexing.services.tasks import report_progress
from casekin_indexing.storage.queue import Task

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_BETWEEN_REPORTS = 0.5


class Progress:
    def __init__(self, backend: Backend, task: Task, total: int) -> None:
        self._backend, self._task, self._total = backend, task, total
        self._done, self._stage, self._due = 0, "starting", 0.0
        self._lock = threading.Lock()

    def advance(self, steps: int) -> None:
        """Once the job is seen to be cancelled, it raises `Superseded` in every thread."""
        with self._lock:
            self._done += steps
            if time.monotonic() >= self._due:
                report_progress(
                    self._backend, self._task, done=self._done, total=self._total, stage=self._stage
                )
                self._due = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def run(
        self, stage: str, work: Callable[[T], R], items: Iterable[T], *, at_once: int | None = None
    ) -> list[R]:
        """One stage, on the worker's number of threads or `at_once`, whichever is less."""
        self._stage = stage
        threads = self._backend.settings.threads
        with ThreadPoolExecutor(min(threads, at_once or threads), "evaluate") as pool:
            return list(pool.map(work, items))
