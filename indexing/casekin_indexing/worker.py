"""The worker: DBOS hands it tasks, and hands them to another if it dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, WorkflowStatus

from casekin_indexing.chores import repeating
from casekin_indexing.services.backend import Backend, open_backend
from casekin_indexing.services.housekeeping import (
    BEATS_PER_TIMEOUT,
    Pulse,
    dispatch_tasks,
    has_new_work,
    tidy,
)
from casekin_indexing.services.inbox.starting import join_quiet
from casekin_indexing.services.running import Runner
from casekin_indexing.settings import Settings
from casekin_indexing.storage import queue
from casekin_indexing.storage.database import reaching_database
from casekin_indexing.storage.outage import Outage

log = structlog.get_logger()

_LOOK_SECONDS = 0.05
_TIDY_SECONDS = 600
_GRACE_SECONDS = 10
_ACTIVE = ["DELAYED", "ENQUEUED", "PENDING"]
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


@contextmanager
def working(settings: Settings) -> Iterator[None]:
    """Run tasks on background threads while the block lasts. One to a process.

    A long task may outlive the block. It has been handed on by then, and the process should end.
    """
    with open_backend(settings, "worker") as backend:
        runner, pulse = Runner(backend), Pulse(backend)
        pulse.beat()
        _launch(backend, runner)
        watch = _Watch(backend, runner, pulse)

        def keep_house() -> None:
            tidy(backend)

        def watch_inbox() -> None:
            join_quiet(backend)

        timeout = settings.worker_timeout_seconds
        try:
            with (
                repeating(watch.look_for_work, _LOOK_SECONDS),
                repeating(watch.take_over, timeout / BEATS_PER_TIMEOUT),
                repeating(watch.reconcile, timeout),
                repeating(keep_house, _TIDY_SECONDS),
                repeating(watch_inbox, min(1, settings.quiet_seconds / 2)),
            ):
                yield
        finally:
            grace = _GRACE_SECONDS if runner.running else 0
            DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=grace)
            with suppress(Outage):
                runner.excuse()
                pulse.leave()


def _launch(backend: Backend, runner: Runner) -> None:
    threads = backend.settings.threads
    DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.APPLICATION_VERSION,
            "executor_id": backend.scratch.name,
            "system_database_url": backend.database.url.render_as_string(hide_password=False),
            "serializer": DBOSPortableJSONSerializer(),
            "sys_db_pool_size": 4 + threads,
            "run_migrations": False,
            "log_level": "ERROR",
        }
    )
    # Its own handler would print errors with their values, and not as JSON.
    logging.getLogger("dbos").handlers.clear()
    logging.getLogger("dbos").propagate = True

    @DBOS.step()
    def attempt(task_id: str) -> None:
        runner.run(task_id)

    @DBOS.workflow(name=queue.WORKFLOW)  # The runner limits the attempts, and says why.
    def workflow(task_id: str) -> None:
        attempt(task_id)

    DBOS.launch()
    DBOS.register_queue(queue.SHORT_QUEUE, worker_concurrency=threads, polling_interval_sec=1)
    DBOS.register_queue(queue.LONG_QUEUE, worker_concurrency=1, polling_interval_sec=0.5)


class _Watch:
    """Sees that every task has a workflow, and that every workflow has a living worker."""

    def __init__(self, backend: Backend, runner: Runner, pulse: Pulse) -> None:
        self._backend, self._runner, self._pulse = backend, runner, pulse
        self._idle: set[str] = set()

    def look_for_work(self) -> None:
        """DBOS's own poll costs several times as much, even when no thread is free."""
        if self._runner.has_room and has_new_work(self._backend):
            DBOS.wake_queue(queue.SHORT_QUEUE)

    def take_over(self) -> None:
        # In this order, since a worker beats before it claims anything.
        claimants = {each.executor_id for each in _workflows(["PENDING"]) if each.executor_id}
        if dead := sorted(claimants - self._pulse.beat()):
            log.warning("taking_over", workers=dead)
            DBOS.recover_workflows(dead)

    def reconcile(self) -> None:
        """A task's own row says whether it is done, so DBOS need not remember those that ended."""
        while ended := _workflows(_ENDED, limit=500):
            DBOS.delete_workflows([each.workflow_id for each in ended])
        active = _workflows(_ACTIVE)
        claimed = {
            each.workflow_id
            for each in active
            if (each.status, each.executor_id) == ("PENDING", self._backend.scratch.name)
        }
        # A full disk can stop DBOS between claiming a workflow and starting it.
        idle = claimed - self._runner.running
        stuck, self._idle = idle & self._idle, idle
        if stuck:
            DBOS.delete_workflows(list(stuck))
        dispatch_tasks(self._backend, {each.workflow_id for each in active} - stuck)


def _workflows(statuses: list[str], limit: int | None = None) -> list[WorkflowStatus]:
    with reaching_database():
        return DBOS.list_workflows(
            status=statuses, limit=limit, load_input=False, load_output=False
        )
