"""Jobs that go in steps, each a round of tasks that workers share."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import sqlalchemy as sa

from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.tasks import has_tasks
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.queue import Task

T = TypeVar("T")

_BYTES_PER_TASK = 256 << 20


def shares(
    parts: Sequence[T], size: Callable[[T], int], most: int, threads: int
) -> Iterator[list[T]]:
    """Up to `most` to a task, and fewer if that keeps all threads busy or the parts are large."""
    most = max(4, min(most, -(-len(parts) // threads)))
    share: list[T] = []
    total = 0
    for part in parts:
        share.append(part)
        total += size(part)
        if len(share) >= most or total >= _BYTES_PER_TASK:
            yield share
            share, total = [], 0
    if share:
        yield share


def follow_with(backend: Backend, connection: sa.Connection, task: Task, kind: str) -> None:
    """Queue the job's next step, if this was the last task of the present one."""
    if not has_tasks(connection, task.collection_id, task.job_id):
        request = jobs.find_job(connection, task.job_id).request
        backend.queue.add(
            connection, kind, [request], collection_id=task.collection_id, job_id=task.job_id
        )


def end_when_searchable(connection: sa.Connection, task: Task) -> None:
    job = jobs.find_job(connection, task.job_id)
    if job.request.get("dry_run"):
        jobs.succeed(connection, job.id, {**job.counts, "dry_run": True})
    else:
        jobs.await_model(connection, job.id, read_collection(connection, task.collection_id))
