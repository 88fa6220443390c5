"""How a task hands in its work: exactly once, in the transaction that strikes it off."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
import structlog

from casekin_indexing.errors import CasekinError
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.jobs import update_job
from casekin_indexing.services.settling import settle
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import tasks

log = structlog.get_logger()


class Superseded(Exception):
    """The task was cancelled, or another worker has done it."""


class Overtaken(Exception):
    """Something that the task had read was deleted meanwhile, so it starts again."""


@contextmanager
def finishing(backend: Backend, task: Task, *, then_settle: bool = True) -> Iterator[sa.Connection]:
    with backend.database.writing() as connection:
        lock_owner(connection, task.collection_id)
        if not connection.execute(sa.delete(tasks).where(tasks.c.id == task.id)).rowcount:
            raise Superseded
        yield connection
        if then_settle and not has_tasks(connection, task.collection_id, task.job_id):
            settle(backend, connection, task.collection_id)
        log.debug("task_done", task=task.id, kind=task.kind)  # Before any task that follows begins.


def lock_owner(connection: sa.Connection, collection_id: int) -> None:
    try:
        read_collection(connection, collection_id, lock=True)
    except CasekinError:  # The collection was deleted, and its tasks with it.
        raise Superseded from None


def being_erased(connection: sa.Connection, collection_id: int, job_id: str | None) -> set[str]:
    """The patients who were deleted after a batch was sent, and whom it may not bring back."""
    erasures = sa.select(tasks.c.arguments).where(
        tasks.c.collection_id == collection_id, tasks.c.kind == "erase"
    )
    return {
        each["patient"]
        for each in connection.scalars(erasures)
        if job_id in each.get("batches", ())
    }


def has_tasks(connection: sa.Connection, collection_id: int, job_id: str | None) -> bool:
    left = sa.exists().where(tasks.c.collection_id == collection_id, tasks.c.job_id == job_id)
    return bool(connection.scalar(sa.select(left)))


def report_progress(backend: Backend, task: Task, *, done: int, total: int, stage: str) -> None:
    """For a long task. It raises `Superseded` once the job is cancelled."""
    with backend.database.writing() as connection:
        if not connection.scalar(sa.select(sa.exists().where(tasks.c.id == task.id))):
            raise Superseded
        update_job(connection, task.job_id, done=done, total=total, stage=stage)
