"""What workers do between tasks: watch each other, and clear away what crashes have left."""

from collections.abc import Container
from datetime import timedelta

import sqlalchemy as sa
import structlog

from casekin_indexing.errors import CasekinError
from casekin_indexing.services import jobs as job_book
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.deleting import clear_remains
from casekin_indexing.services.inbox.discarding import expire
from casekin_indexing.services.settling import settle
from casekin_indexing.services.uploads import discard
from casekin_indexing.storage.database import insert_new
from casekin_indexing.storage.images import drop_unused_images
from casekin_indexing.storage.queue import LONG_KINDS
from casekin_indexing.storage.tables import collections, jobs, now, remains, tasks, uploads, workers

log = structlog.get_logger()

UPLOAD_LIFETIME = timedelta(hours=24)
JOB_LIFETIME = timedelta(days=90)
BEATS_PER_TIMEOUT = 6

_NEW_TASK = (
    sa.select(tasks.c.id)
    .where(tasks.c.attempts == 0, *(tasks.c.kind != kind for kind in LONG_KINDS))
    .limit(1)
)


class Pulse:
    """Each worker counts beats in its row, and times the others' silence by its own beats.

    So nobody compares two machines' clocks, and a database that stalls makes no worker look dead.
    """

    def __init__(self, backend: Backend) -> None:
        self._database, self._name = backend.database, backend.scratch.name
        self._first_seen: dict[tuple[str, int], int] = {}
        self._beats = 0

    def beat(self) -> set[str]:
        """Say that this worker is alive, strike off the silent ones, and return the living."""
        with self._database.writing() as connection:
            insert_new(connection, workers, [{"id": self._name}])
            mine = sa.update(workers).where(workers.c.id == self._name)
            connection.execute(mine.values(beats=workers.c.beats + 1))
            counts = connection.execute(sa.select(workers.c.id, workers.c.beats)).tuples().all()
        self._beats += 1
        self._first_seen = {(n, c): self._first_seen.get((n, c), self._beats) for n, c in counts}
        silent = {
            name
            for (name, _), since in self._first_seen.items()
            if self._beats - since >= BEATS_PER_TIMEOUT
        }
        if silent:
            self._strike_off(silent)
        return {name for name, _ in counts} - silent

    def leave(self) -> None:
        """Let the others take over at once."""
        self._strike_off({self._name})

    def _strike_off(self, names: set[str]) -> None:
        with self._database.writing() as connection:
            connection.execute(sa.delete(workers).where(workers.c.id.in_(names)))


def has_new_work(backend: Backend) -> bool:
    """Whether any short task is yet to be begun."""
    with backend.database.glancing() as connection:
        return connection.scalar(_NEW_TASK) is not None


def dispatch_tasks(backend: Backend, in_hand: Container[str]) -> None:
    """Start the tasks that have no workflow: after a restore, or after DBOS has given one up."""
    with backend.database.reading() as connection:
        every = connection.execute(sa.select(tasks.c.id, tasks.c.kind)).all()
    for task in every:
        if task.id not in in_hand:
            with backend.database.writing() as connection:
                backend.queue.dispatch(connection, task.id, task.kind)


def tidy(backend: Backend) -> None:
    """Safe at any time. It also refits after an upgrade."""
    with backend.database.writing() as connection:
        old = (jobs.c.finished_at < now() - JOB_LIFETIME) & (jobs.c.kind != "evaluate")
        connection.execute(sa.delete(jobs).where(old))
    with backend.database.reading() as connection:
        in_hand = sa.exists().where(jobs.c.id == uploads.c.job_id, job_book.IS_OPEN)
        stale = sa.select(uploads).where(uploads.c.touched_at < now() - UPLOAD_LIFETIME, ~in_hand)
        abandoned = connection.execute(stale).all()
        deleted = connection.scalars(sa.select(remains.c.collection_id)).all()
        reading = sa.exists().where(
            tasks.c.collection_id == collections.c.id, tasks.c.kind.in_(("read", "assemble"))
        )
        quiet = connection.scalars(sa.select(collections.c.id).where(~reading)).all()
    for collection_id in deleted:
        clear_remains(backend, collection_id)
    for upload in abandoned:
        discard(backend, upload.collection_id, [upload.id])
    for collection_id in quiet:
        try:
            expire(backend, collection_id)
            drop_unused_images(backend.database, backend.blobs, collection_id)
            with backend.database.writing() as connection:
                settle(backend, connection, collection_id)
        except CasekinError as error:  # One collection's trouble does not keep the others waiting.
            log.warning("tidying_postponed", collection=collection_id, code=error.code)
    backend.database.forget_deleted()
