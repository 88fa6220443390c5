"""Run one task, and decide what follows when it fails or keeps killing its worker."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

import sqlalchemy as sa
import structlog

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services import batch_ingest, deleting, indexing, train
from casekin_indexing.services import jobs as job_book
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.evaluation.job import evaluate
from casekin_indexing.services.inbox import assembling, joining, unpacking
from casekin_indexing.services.pacs import pulling
from casekin_indexing.services.settling import awaiting
from casekin_indexing.services.tasks import Overtaken, Superseded, finishing, lock_owner
from casekin_indexing.storage.blobs import MissingBlob
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import LONG_KINDS, Task
from casekin_indexing.storage.tables import jobs, tasks

log = structlog.get_logger()
T = TypeVar("T")

HANDLERS: dict[str, Callable[[Backend, Task], None]] = {
    "plan": batch_ingest.plan,
    "read": batch_ingest.read,
    "close": batch_ingest.close,
    "unpack": unpacking.unpack,
    "pull": pulling.pull,
    "join": joining.join,
    "assemble": assembling.assemble,
    "conclude": joining.conclude,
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
_WAITING = ", waiting: "


class Runner:
    """Runs the tasks of one worker, each on the thread that calls `run`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.running: set[str] = set()
        self._long: set[str] = set()
        self._counted: set[str] = set()
        self._one_suspect = threading.Lock()

    @property
    def has_room(self) -> bool:
        """Whether a thread is free for a short task."""
        return len(self.running) - len(self._long) < self._backend.settings.threads

    def run(self, task_id: str) -> None:
        """Waits out an outage, however long it lasts."""
        self.running.add(task_id)
        try:
            with suppress(Superseded), ExitStack() as turn:
                task = _patiently(self._backend, None, lambda: _find(self._backend, task_id))
                if task.kind in LONG_KINDS:
                    self._long.add(task_id)
                if task.attempts >= _DEATHS_BEFORE_SPLIT:
                    # Or a guilty task would take the same neighbour down with it every time.
                    turn.enter_context(self._one_suspect)
                _patiently(self._backend, None, lambda: _begin(self._backend, task))
                self._counted.add(task_id)
                self._persist(task)
        finally:
            for held in (self._counted, self._long, self.running):
                held.discard(task_id)

    def excuse(self) -> None:
        """A worker that is told to stop has not died of the tasks that it leaves unfinished."""
        with self._backend.database.writing() as connection:
            left = sa.update(tasks).where(tasks.c.id.in_(self._counted.copy()))
            connection.execute(left.values(attempts=tasks.c.attempts - 1))

    def _persist(self, task: Task) -> None:
        missing = 0
        while True:
            attempt = partial(
                _attempt, self._backend, task, may_retry=missing < _MISSING_BLOB_TRIES
            )
            try:
                return _patiently(self._backend, task, attempt)
            except Overtaken:
                continue
            except MissingBlob:  # A case in its sample was deleted, or its job was cancelled.
                missing += 1


def _patiently(backend: Backend, task: Task | None, work: Callable[[], T]) -> T:
    pause, said = 0.25, False
    try:
        while True:
            try:
                return work()
            except Outage as outage:
                log.warning("task_waiting", code=outage.code, cause=outage.cause)
                if task is not None and outage.code != "database_unavailable":
                    _annotate_stage(backend, task, _WAITING + outage.message.partition(".")[0])
                    said = True
            time.sleep(pause)
            pause = min(2 * pause, 5)
    finally:
        if task is not None and said:
            _annotate_stage(backend, task, "")


def _find(backend: Backend, task_id: str) -> Task:
    with backend.database.reading() as connection:
        row = connection.execute(sa.select(tasks).where(tasks.c.id == task_id)).first()
    if row is None:
        raise Superseded
    return Task(**row._mapping)


def _begin(backend: Backend, task: Task) -> None:
    """Count the attempt first, since a worker that dies cannot count it afterwards."""
    with backend.database.writing() as connection:
        lock_owner(connection, task.collection_id)
        count = sa.update(tasks).where(tasks.c.id == task.id).values(attempts=task.attempts + 1)
        if not connection.execute(count).rowcount:
            raise Superseded
        queued = _concerned(task) & (jobs.c.state == "queued")
        connection.execute(sa.update(jobs).where(queued).values(state="running"))


def _attempt(backend: Backend, task: Task, *, may_retry: bool) -> None:
    deaths = task.attempts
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
            case_ids = parts if task.kind == "index" else ()
            log.debug("task_begun", task=task.id, kind=task.kind, size=len(parts), cases=case_ids)
            HANDLERS[task.kind](backend, task)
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


def _annotate_stage(backend: Backend, task: Task, note: str) -> None:
    with suppress(Outage, Superseded), backend.database.writing() as connection:
        lock_owner(connection, task.collection_id)
        for job in connection.execute(sa.select(jobs).where(_concerned(task))).all():
            job_book.update_job(connection, job.id, stage=job.stage.partition(_WAITING)[0] + note)


def _concerned(task: Task) -> sa.ColumnElement[bool]:
    return awaiting(task.collection_id) if task.job_id is None else jobs.c.id == task.job_id
