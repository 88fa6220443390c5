"""Run one task, and decide what follows when it fails or keeps killing its worker."""

import threading
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa
import structlog

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services import batch_ingest, deleting, indexing, train
from casekin_indexing.services import jobs as job_book
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.evaluation.job import evaluate
from casekin_indexing.services.settling import awaiting
from casekin_indexing.services.tasks import Overtaken, Superseded, finishing
from casekin_indexing.storage.blobs import MissingBlob
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import jobs, tasks

log = structlog.get_logger()

HANDLERS: dict[str, Callable[[Backend, Task], None]] = {
    "plan": batch_ingest.plan,
    "read": batch_ingest.read,
    "close": batch_ingest.close,
    "vocabulary": train.learn_vocabulary,
    "index": indexing.index_cases,
    "fit": train.fit,
    "purge": train.purge,
    "erase": deleting.erase,
    "evaluate": evaluate,
}

# A task that was running when its worker died may be innocent. After two deaths, one over many
# cases is split, so that the guilty case is set aside alone.
_SHARED = {"read": "items", "index": "cases"}
_DEATHS_BEFORE_SPLIT = 2
_DEATHS_BEFORE_GIVING_UP = 5
_MISSING_BLOB_TRIES = 5


def run_task(backend: Backend, task_id: str, stopping: threading.Event) -> bool:
    """Waits out an outage. False if the worker was told to stop before the task was done."""
    task, pause, missing = None, 0.25, 0
    while True:
        try:
            task = task or _begin(backend, task_id)
            _attempt(backend, task, may_retry=missing < _MISSING_BLOB_TRIES)
        except Superseded:
            pass
        except Overtaken:
            continue
        except MissingBlob:  # A case in its sample was deleted, or its job was cancelled.
            missing += 1
            continue
        except Outage as outage:
            log.warning("task_waiting", task=task_id, code=outage.code)
            _say_waiting(backend, task, outage)
            if stopping.wait(pause):
                return False
            pause = min(2 * pause, 5)
            continue
        return True


def _begin(backend: Backend, task_id: str) -> Task:
    with backend.database.writing() as connection:
        count = sa.update(tasks).where(tasks.c.id == task_id).values(attempts=tasks.c.attempts + 1)
        row = connection.execute(count.returning(tasks)).first()
    if row is None:
        raise Superseded
    task = Task(**row._mapping)
    with backend.database.writing() as connection:
        queued = _concerned(task) & (jobs.c.state == "queued")
        connection.execute(sa.update(jobs).where(queued).values(state="running"))
    return task


def _attempt(backend: Backend, task: Task, *, may_retry: bool) -> None:
    deaths = task.attempts - 1
    parts = task.arguments[_SHARED[task.kind]] if task.kind in _SHARED else ()
    try:
        if deaths >= _DEATHS_BEFORE_SPLIT and len(parts) > 1:
            singles = [{**task.arguments, _SHARED[task.kind]: [part]} for part in parts]
            with finishing(backend, task) as connection:
                backend.queue.add(
                    connection,
                    task.kind,
                    singles,
                    collection_id=task.collection_id,
                    job_id=task.job_id,
                )
        elif deaths >= _DEATHS_BEFORE_GIVING_UP:
            message = (
                f"Its worker died {deaths} times while working on it, perhaps for lack of memory."
            )
            _give_up(backend, task, CasekinError("worker_crashed", message), alone=bool(parts))
        else:
            HANDLERS[task.kind](backend, task)
            log.debug("task_done", task=task.id, kind=task.kind, size=len(parts))
    except (Superseded, Overtaken, Outage):
        raise
    except MissingBlob:
        if may_retry:
            raise
        message = "A file that this needs is missing from the store. Restore it from a backup."
        _give_up(backend, task, CasekinError("missing_from_store", message))
    except OSError as error:
        raise Outage.of("data folder", error) from error
    except CasekinError as error:
        if error.code == "collection_not_found":
            raise Superseded from None
        _give_up(backend, task, error)
    except Exception as error:
        log.exception("task_failed", task=task.id, kind=task.kind)
        message = (
            f"The {task.kind} step failed with {type(error).__name__}. The worker's log has more."
        )
        _give_up(backend, task, CasekinError("internal_error", message, Fault.UNAVAILABLE))


def _give_up(backend: Backend, task: Task, error: CasekinError, *, alone: bool = False) -> None:
    """Fail the task's items or case if the trouble is theirs `alone`, and otherwise its jobs."""
    # Settling after a failed fit would queue the same fit again.
    with finishing(backend, task, then_settle=alone or task.job_id is not None) as connection:
        if alone and task.kind == "read":
            batch_ingest.give_up(backend, connection, task, error)
        elif alone:
            indexing.set_aside(
                connection, task.collection_id, {task.arguments["cases"][0]: error.message}
            )
        else:
            for job_id in connection.scalars(sa.select(jobs.c.id).where(_concerned(task))).all():
                job_book.fail(connection, job_id, error)
            if task.job_id is None:
                upkeep = (tasks.c.collection_id == task.collection_id) & tasks.c.job_id.is_(None)
                connection.execute(sa.delete(tasks).where(upkeep))
                train.abandon_recipe(connection, task.collection_id)


def _say_waiting(backend: Backend, task: Task | None, outage: Outage) -> None:
    if task is not None and outage.code != "database_unavailable":
        with suppress(Outage), backend.database.writing() as connection:
            stage = f"waiting: {outage.message.partition('.')[0]}"
            connection.execute(
                sa.update(jobs).where(_concerned(task), job_book.IS_OPEN).values(stage=stage)
            )


def _concerned(task: Task) -> sa.ColumnElement[bool]:
    return awaiting(task.collection_id) if task.job_id is None else jobs.c.id == task.job_id
