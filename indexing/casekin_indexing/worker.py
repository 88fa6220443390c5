"""The worker: DBOS hands it tasks, and hands them to another if it dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer

from casekin_indexing.chores import repeating
from casekin_indexing.services.backend import open_backend
from casekin_indexing.services.housekeeping import Pulse, tidy
from casekin_indexing.services.running import run_task
from casekin_indexing.settings import Settings
from casekin_indexing.storage import queue

log = structlog.get_logger()

_TIDY_SECONDS = 600
_GRACE_SECONDS = 10
# `run_task` gives up first, and says why. This only bounds a worker that cannot even begin.
_MAX_RECOVERIES = 20


@contextmanager
def working(settings: Settings) -> Iterator[None]:
    """Run tasks on background threads while the block lasts. One to a process."""
    stopping = threading.Event()
    with open_backend(settings, "worker") as backend:
        DBOS(
            config={
                "name": queue.APPLICATION,
                "application_version": queue.APPLICATION_VERSION,
                "executor_id": backend.scratch.name,
                "system_database_url": backend.database.url.render_as_string(hide_password=False),
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_pool_size": 4 + settings.threads,
                "run_migrations": False,
                "log_level": "ERROR",
            }
        )

        @DBOS.step()
        def attempt(task_id: str) -> None:
            if not run_task(backend, task_id, stopping):
                threading.Event().wait()  # Returning would tell DBOS that the task is done.

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
        def workflow(task_id: str) -> None:
            attempt(task_id)

        pulse = Pulse(backend)

        def watch() -> None:
            if silent := pulse.beat():
                log.warning("taking_over", workers=silent)
                DBOS.recover_workflows(silent)
                pulse.bury(silent)

        def keep_house() -> None:
            _prune_history()
            tidy(backend)

        watch()
        DBOS.launch()
        DBOS.register_queue(
            queue.SHORT_QUEUE, worker_concurrency=settings.threads, polling_interval_sec=0.05
        )
        DBOS.register_queue(queue.LONG_QUEUE, worker_concurrency=1, polling_interval_sec=0.25)
        try:
            with (
                repeating(watch, settings.worker_timeout_seconds / 6),
                repeating(keep_house, _TIDY_SECONDS),
            ):
                yield
        finally:
            stopping.set()
            DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=_GRACE_SECONDS)


def _prune_history() -> None:
    """A task's own row says whether it is done, so DBOS need not remember it."""
    while ended := DBOS.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
        limit=500,
        load_input=False,
        load_output=False,
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in ended])
