"""Follow, cancel and retry jobs."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services import jobs as job_book
from casekin_indexing.services import train
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.settling import settle
from casekin_indexing.storage.collections import find_collection, read_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import jobs, remarks, uploads, workers


def read_job(backend: Backend, job_id: str) -> Row:
    with backend.database.reading() as connection:
        return job_book.find_job(connection, job_id)


def list_jobs(backend: Backend, collection: str, *, kind: str | None, limit: int) -> Sequence[Row]:
    """The newest first."""
    with backend.database.reading() as connection:
        query = job_book.JOBS.where(
            jobs.c.collection_id == find_collection(connection, collection).id
        )
        if kind is not None:
            query = query.where(jobs.c.kind == kind)
        return connection.execute(query.order_by(jobs.c.created_at.desc()).limit(limit)).all()


def list_remarks(
    backend: Backend, job_id: str, outcome: job_book.Outcome | None, *, after: int = 0, limit: int
) -> Sequence[Row]:
    query = sa.select(remarks).where(remarks.c.job_id == job_id, remarks.c.id > after)
    if outcome is not None:
        query = query.where(remarks.c.outcome == outcome)
    with backend.database.reading() as connection:
        return connection.execute(query.order_by(remarks.c.id).limit(limit)).all()


def wait_for_job(backend: Backend, job_id: str, seconds: float) -> None:
    """Return when the job has ended or the time is up; at once if there is no worker."""
    deadline = time.monotonic() + seconds
    in_hand = sa.exists().where(jobs.c.id == job_id, job_book.IS_OPEN) & sa.exists(workers.select())
    while time.monotonic() < deadline:
        with backend.database.reading() as connection:
            if not connection.scalar(sa.select(in_hand)):
                return
        time.sleep(0.05)


def cancel_job(backend: Backend, job_id: str) -> None:
    """The cases that an ingest has stored by now stay, and become searchable."""
    with backend.database.writing() as connection:
        job = _locked(connection, job_id)
        if job.kind == "erase":
            raise _conflict("A patient's deletion cannot be cancelled.")
        if job.state not in ("queued", "running", "cancelled"):
            raise _conflict(f"The job has already {job.state}.")
        job_book.end_job(connection, job_id, "cancelled")
        if job.kind == "train" and job.state != "cancelled":
            train.abandon_recipe(connection, job.collection_id)
        settle(backend, connection, job.collection_id)


def retry_job(backend: Backend, job_id: str) -> None:
    with backend.database.writing() as connection:
        job = _locked(connection, job_id)
        if job.state not in ("failed", "cancelled"):
            raise _conflict(
                f"Only a failed or cancelled job can be retried; this one is {job.state}."
            )
        upload = job.request.get("upload")
        staged = connection.scalar(sa.select(sa.exists().where(uploads.c.id == upload)))
        if upload and not staged and job.counts.get("read", 0) < max(job.total, 1):
            raise _conflict("The job's archive is no longer kept. Send it again.")
        afresh = {
            "state": "queued",
            "stage": "queued",
            "done": 0,
            "counts": {},
            "finished_at": None,
        }
        connection.execute(sa.update(jobs).where(jobs.c.id == job_id).values(afresh))
        connection.execute(sa.delete(remarks).where(remarks.c.job_id == job_id))
        if job.kind == "train":
            train.start_fit(backend, connection, job)
        elif job.kind == "ingest" and not staged:  # Its cases are stored, and only need indexing.
            job_book.await_model(connection, job_id, read_collection(connection, job.collection_id))
            settle(backend, connection, job.collection_id)
        else:
            first = "plan" if job.kind == "ingest" else job.kind
            backend.queue.add(
                connection, first, [job.request], collection_id=job.collection_id, job_id=job_id
            )


def _locked(connection: sa.Connection, job_id: str) -> Row:
    read_collection(connection, job_book.find_job(connection, job_id).collection_id, lock=True)
    return job_book.find_job(connection, job_id)


def _conflict(message: str) -> CasekinError:
    return CasekinError("wrong_job_state", message, Fault.CONFLICT)
