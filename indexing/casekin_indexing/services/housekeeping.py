"""What workers do between tasks: watch each other, and clear away what crashes have left."""

import time
from datetime import timedelta

import sqlalchemy as sa

from casekin_indexing.services import jobs as job_book
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.deleting import clear_remains
from casekin_indexing.services.settling import settle
from casekin_indexing.services.uploads import discard
from casekin_indexing.storage.database import insert_new
from casekin_indexing.storage.images import drop_unused_images
from casekin_indexing.storage.tables import collections, jobs, now, remains, tasks, uploads, workers

UPLOAD_LIFETIME = timedelta(hours=24)
JOB_LIFETIME = timedelta(days=90)


class Pulse:
    """Each worker counts beats in its row. Nobody compares two machines' clocks."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._name = backend.scratch.name
        self._last_change: dict[str, tuple[int, float]] = {}

    def beat(self) -> list[str]:
        """Say that this worker is alive, and return the workers that have fallen silent."""
        try:
            with self._backend.database.writing() as connection:
                insert_new(connection, workers, [{"id": self._name}])
                mine = sa.update(workers).where(workers.c.id == self._name)
                connection.execute(mine.values(beats=workers.c.beats + 1))
                counts = connection.execute(sa.select(workers)).tuples().all()
        except BaseException:
            self._last_change.clear()  # The others could not beat either.
            raise
        moment, before = time.monotonic(), self._last_change
        self._last_change = {
            name: before[name] if before.get(name, (None,))[0] == beats else (beats, moment)
            for name, beats in counts
        }
        patience = self._backend.settings.worker_timeout_seconds
        return [name for name, (_, since) in self._last_change.items() if moment - since > patience]

    def bury(self, names: list[str]) -> None:
        with self._backend.database.writing() as connection:
            connection.execute(sa.delete(workers).where(workers.c.id.in_(names)))


def tidy(backend: Backend) -> None:
    """Safe at any time. It also restarts tasks after a restore, and refits after an upgrade."""
    with backend.database.writing() as connection:
        old = (jobs.c.finished_at < now() - JOB_LIFETIME) & (jobs.c.kind != "evaluate")
        connection.execute(sa.delete(jobs).where(old))
        for task in connection.execute(sa.select(tasks.c.id, tasks.c.kind)).all():
            backend.queue.dispatch(connection, task.id, task.kind)
        in_hand = sa.exists().where(jobs.c.id == uploads.c.job_id, job_book.IS_OPEN)
        stale = sa.select(uploads).where(uploads.c.touched_at < now() - UPLOAD_LIFETIME, ~in_hand)
        abandoned = connection.execute(stale).all()
        deleted = connection.scalars(sa.select(remains.c.collection_id)).all()
    for collection_id in deleted:
        clear_remains(backend, collection_id)
    for upload in abandoned:
        discard(backend, upload.collection_id, [upload.id])
    with backend.database.reading() as connection:
        existing = connection.scalars(sa.select(collections.c.id)).all()
        reading = set(
            connection.scalars(sa.select(tasks.c.collection_id).where(tasks.c.job_id.is_not(None)))
        )
    for collection_id in existing:
        if collection_id not in reading:
            drop_unused_images(backend.database, backend.blobs, collection_id)
            with backend.database.writing() as connection:
                settle(backend, connection, collection_id)
