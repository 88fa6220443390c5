"""Delete a case, a patient or a collection, with everything that was derived from it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services import jobs as job_book
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import find_case, find_patient
from casekin_indexing.services.inbox import discarding as inbox
from casekin_indexing.services.settling import settle
from casekin_indexing.services.tasks import finishing
from casekin_indexing.services.train import demand_fit
from casekin_indexing.services.uploads import discard
from casekin_indexing.storage.blobs import collection_prefix
from casekin_indexing.storage.collections import lock_collection, note_changes, read_collection
from casekin_indexing.storage.images import drop_unused_images
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import (
    cases,
    collections,
    descriptors,
    jobs,
    outlines,
    patients,
    remains,
    remarks,
    uploads,
)

_BATCHES_IN_HAND = (
    sa.select(jobs.c.id).join(uploads, uploads.c.job_id == jobs.c.id).where(job_book.IS_OPEN)
)


def delete_case(backend: Backend, collection: str, name: str) -> int:
    """Returns the case's row id. The live model forgets the case at its next fit."""
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        case_id: int = find_case(connection, owner, name).id
        drawn_on = sa.select(outlines.c.image_id).where(outlines.c.case_id == case_id)
        image_ids = connection.scalars(drawn_on).all()
        inbox.discard_case(connection, owner, case_id)
        connection.execute(sa.delete(cases).where(cases.c.id == case_id))
        note_changes(connection, owner, [case_id], edits=1)
        settle(backend, connection, owner)
    with suppress(Outage):  # The case is gone, and housekeeping will remove its pixels.
        drop_unused_images(backend.database, backend.blobs, owner, image_ids)
        inbox.purge(backend, owner)
    return case_id


def delete_patient(backend: Backend, collection: str, patient: str) -> tuple[Sequence[int], str]:
    """Remove a patient's rows now. Returns their cases' row ids, and the job that does the rest.

    The job ends when their pixels are gone and no model that was fitted on them is left.
    """
    pseudonym = backend.pseudonyms.of(patient)
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        patient_id = find_patient(connection, owner, pseudonym)
        if patient_id is None:
            raise CasekinError(
                "patient_not_found", "The collection has no such patient.", Fault.MISSING
            )
        case_ids = connection.scalars(
            sa.select(cases.c.id).where(cases.c.patient_id == patient_id)
        ).all()
        inbox.discard_patient(connection, owner, pseudonym, case_ids)
        connection.execute(sa.delete(patients).where(patients.c.id == patient_id))
        note_changes(connection, owner, case_ids, edits=len(case_ids))
        _withdraw_from_jobs(connection, owner, pseudonym)
        fitted = sa.select(descriptors.c.id, descriptors.c.fitted_on).where(
            descriptors.c.collection_id == owner
        )
        learned_from = [row.id for row in connection.execute(fitted) if patient_id in row.fitted_on]
        connection.execute(
            sa.update(descriptors).where(descriptors.c.id.in_(learned_from)).values(retired=True)
        )
        demand_fit(connection, owner)
        job_id = job_book.create_job(connection, owner, "erase", {}, total=1)
        batches = connection.scalars(_BATCHES_IN_HAND.where(jobs.c.collection_id == owner)).all()
        watch = {"patient": pseudonym, "batches": batches} if batches else {}
        backend.queue.add(connection, "erase", [watch], collection_id=owner, job_id=job_id)
        settle(backend, connection, owner)  # The refit need not wait for a batch or a backup.
    return case_ids, job_id


def erase(backend: Backend, task: Task) -> None:
    """Remove the pixels that no case uses, and the archives that were kept for a retry."""
    if task.arguments:
        _outlast_batches(backend, task)
        return
    drop_unused_images(backend.database, backend.blobs, task.collection_id)
    inbox.purge(backend, task.collection_id)
    with backend.database.reading() as connection:
        ended = sa.select(jobs.c.id).where(
            jobs.c.collection_id == task.collection_id, ~job_book.IS_OPEN
        )
        kept = connection.scalars(sa.select(uploads.c.id).where(uploads.c.job_id.in_(ended))).all()
    discard(backend, task.collection_id, kept)
    forgotten = backend.database.forget_deleted()
    with finishing(backend, task) as connection:
        if forgotten:
            collection = read_collection(connection, task.collection_id)
            job_book.await_model(connection, task.job_id, collection)
        else:
            _go_on_later(backend, connection, task, {})


def _outlast_batches(backend: Backend, task: Task) -> None:
    """An archive that was sent before the deletion may hold the patient until it has been read."""
    with finishing(backend, task) as connection:
        earlier = _BATCHES_IN_HAND.where(jobs.c.id.in_(task.arguments["batches"]))
        unread = connection.scalar(sa.select(earlier.exists()))
        _forget_remarks(connection, task.collection_id, task.arguments["patient"])
        _go_on_later(backend, connection, task, task.arguments if unread else {})


def _go_on_later(
    backend: Backend, connection: sa.Connection, task: Task, arguments: Mapping[str, Any]
) -> None:
    job_book.update_job(connection, task.job_id, stage="waiting for earlier work")
    backend.queue.add(
        connection,
        task.kind,
        [arguments],
        collection_id=task.collection_id,
        job_id=task.job_id,
        delay_seconds=1,
    )


def delete_collection(backend: Backend, collection: str) -> None:
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        connection.execute(sa.delete(cases).where(cases.c.collection_id == owner))
        connection.execute(sa.delete(collections).where(collections.c.id == owner))
        connection.execute(sa.insert(remains), {"collection_id": owner})
    # The row in `remains` stays, so that housekeeping looks again for what a task in flight wrote.
    with suppress(Outage):
        backend.database.forget_deleted()
        backend.blobs.delete_under(collection_prefix(owner))


def clear_remains(backend: Backend, collection_id: int) -> None:
    backend.blobs.delete_under(collection_prefix(collection_id))
    with backend.database.writing() as connection:
        connection.execute(sa.delete(remains).where(remains.c.collection_id == collection_id))


def _withdraw_from_jobs(
    connection: sa.Connection, collection_id: int, pseudonym: str | None
) -> None:
    ours = jobs.c.collection_id == collection_id
    connection.execute(sa.delete(jobs).where(ours, jobs.c.patient == pseudonym))
    _forget_remarks(connection, collection_id, pseudonym)
    evaluations = ours & (jobs.c.kind == "evaluate")
    reason = CasekinError("patient_deleted", "A patient was deleted meanwhile. Evaluate again.")
    for job_id in connection.scalars(
        sa.select(jobs.c.id).where(evaluations, job_book.IS_OPEN)
    ).all():
        job_book.fail(connection, job_id, reason)
    connection.execute(sa.delete(jobs).where(evaluations, jobs.c.state == "succeeded"))


def _forget_remarks(connection: sa.Connection, collection_id: int, pseudonym: str | None) -> None:
    """Theirs, and those about files that were too broken to say whose they were."""
    ours = sa.select(jobs.c.id).where(jobs.c.collection_id == collection_id)
    theirs = (remarks.c.patient == pseudonym) & remarks.c.job_id.in_(ours)
    anyones = (
        remarks.c.patient.is_(None)
        & remarks.c.job_id.in_(ours.where(jobs.c.kind == "ingest"))
        & (remarks.c.item != "ingest")  # Why a whole job failed.
    )
    connection.execute(sa.delete(remarks).where(theirs | anyones))
