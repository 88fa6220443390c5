"""How entries leave the inbox: on request, with their patient or case, or when their time is up."""

from collections.abc import Sequence

import sqlalchemy as sa
import structlog

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.audit import AuditLog, Entry
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.entries import IS_KEPT, IS_WAITING, blob_prefix
from casekin_indexing.services.jobs import IS_OPEN
from casekin_indexing.storage.collections import lock_collection, read_collection
from casekin_indexing.storage.database import in_chunks
from casekin_indexing.storage.pacs_tables import arrivals, deliveries, instances, origins
from casekin_indexing.storage.tables import cases, jobs, now

log = structlog.get_logger()

_IN_HAND = sa.exists().where(
    deliveries.c.arrival_id == arrivals.c.id, deliveries.c.job_id == jobs.c.id, IS_OPEN
)


def discard(connection: sa.Connection, collection_id: int, which: sa.ColumnElement[bool]) -> int:
    """Hide entries, and return their number. Hold the lock, and call `purge` after the commit."""
    update = sa.update(arrivals).where(arrivals.c.collection_id == collection_id, IS_KEPT, which)
    return connection.execute(update.values(key=None, pushed=False)).rowcount


def purge(backend: Backend, collection_id: int) -> None:
    """Remove the discarded entries, files first."""
    query = sa.select(arrivals.c.id, arrivals.c.kind).where(
        arrivals.c.collection_id == collection_id, ~IS_KEPT
    )
    with backend.database.reading() as connection:
        discarded = connection.execute(query).all()
    for chunk in in_chunks(discarded):
        for entry in chunk:
            if entry.kind != "label":
                backend.blobs.delete_under(blob_prefix(collection_id, entry.id))
        with backend.database.writing() as connection:
            connection.execute(sa.delete(arrivals).where(arrivals.c.id.in_(e.id for e in chunk)))


def discard_entry(backend: Backend, collection: str, arrival_id: int) -> None:
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        if not discard(connection, owner, (arrivals.c.id == arrival_id) & IS_WAITING):
            message = f"Nothing waits in the inbox as entry {arrival_id}."
            raise CasekinError("entry_not_found", message, Fault.MISSING)
    purge(backend, owner)


def discard_patient(
    connection: sa.Connection, collection_id: int, pseudonym: str | None, case_ids: Sequence[int]
) -> None:
    """Also the entries that name no patient, but one of their studies. Call it before they go."""
    theirs = (arrivals.c.collection_id == collection_id) & (arrivals.c.patient == pseudonym)
    documents = list(connection.scalars(sa.select(arrivals.c.identifiers).where(theirs)))
    for ids in in_chunks(case_ids):
        documents += connection.scalars(sa.select(cases.c.identifiers).where(cases.c.id.in_(ids)))
    values = {value for document in documents for value in document.values()}
    values.update(connection.scalars(sa.select(instances.c.uid).join(arrivals).where(theirs)))
    discard(connection, collection_id, theirs)
    for chunk in in_chunks(list(values - {""})):
        discard(
            connection, collection_id, arrivals.c.patient.is_(None) & arrivals.c.anchor.in_(chunk)
        )


def discard_case(connection: sa.Connection, collection_id: int, case_id: int) -> None:
    """The copies that a case was made from, which hold its pixels and could bring it back."""
    if origin := connection.execute(sa.select(origins).filter_by(case_id=case_id)).first():
        idle_series = (arrivals.c.key == origin.series) & ~arrivals.c.pushed & ~_IN_HAND
        discard(connection, collection_id, idle_series | (arrivals.c.key == origin.outline))


def expire(backend: Backend, collection_id: int) -> None:
    """Discard what is past its time or left by a dry run. The audit log shows what never joined."""
    late = (arrivals.c.expires_at < now()) & ~arrivals.c.pushed & ~_IN_HAND
    running = sa.exists().where(jobs.c.id == arrivals.c.trial, IS_OPEN)
    with backend.database.writing() as connection:
        name = read_collection(connection, collection_id, lock=True).name
        unjoined = discard(connection, collection_id, late & IS_WAITING)
        discard(connection, collection_id, late | ((arrivals.c.trial != "") & ~running))
    purge(backend, collection_id)
    if unjoined:
        log.warning("inbox_expired", collection=name, entries=unjoined)
        audit = AuditLog(backend.database)
        audit.add(Entry(action="expire_inbox", collection=name, status=410))
        audit.flush()
