"""The inbox's entries: what each is known by, where its files are, and why it waits."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from casekin_indexing.errors import Notice
from casekin_indexing.services.backend import Backend
from casekin_indexing.storage.blobs import collection_prefix
from casekin_indexing.storage.collections import find_collection
from casekin_indexing.storage.database import Row, in_chunks, insert_new
from casekin_indexing.storage.pacs_tables import arrivals, deliveries, instances
from casekin_indexing.storage.tables import now, patients

ARRIVING = Notice("arriving", "It has not been joined yet. If its job has stopped, retry that.")
AWAITING_OUTLINE = Notice(
    "awaiting_outline",
    "No outline has joined these images. Send a SEG or RTSTRUCT, or accept them as whole images.",
)
AWAITING_IMAGES = Notice(
    "awaiting_images", "The inbox holds no images of this patient that it refers to. Send them."
)
AWAITING_CASE = Notice("awaiting_case", "No DICOM case has these identifiers yet.")
PART_OF_SERIES = Notice(
    "part_of_series", "Its case was made from more images than are here. Send the whole series."
)

KEPT_ONCE_OUTLINED = timedelta(hours=24)
"""Long enough for a late slice or a second outline."""

IS_KEPT = arrivals.c.key.is_not(None)
IS_WAITING = IS_KEPT & arrivals.c.code.is_not(None) & (arrivals.c.trial == "")


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def blob_prefix(collection_id: int, arrival_id: int) -> str:
    return f"{collection_prefix(collection_id)}/inbox/{arrival_id}"


def seen_by(collection_id: int, trial: str) -> sa.ColumnElement[bool]:
    """A dry run sees the real inbox and its own entries."""
    return (arrivals.c.collection_id == collection_id) & arrivals.c.trial.in_({"", trial}) & IS_KEPT


def trial_of(job: Row) -> str:
    return str(job.id) if job.request.get("dry_run") else ""


def expiry(backend: Backend) -> datetime:
    return now() + timedelta(days=backend.settings.inbox_days)


def find_ids(
    connection: sa.Connection, collection_id: int, trial: str, keys: Collection[str]
) -> dict[str, int]:
    query = sa.select(arrivals.c.key, arrivals.c.id).where(
        arrivals.c.collection_id == collection_id, arrivals.c.trial == trial
    )
    return {
        row.key: row.id
        for chunk in in_chunks(list(keys))
        for row in connection.execute(query.where(arrivals.c.key.in_(chunk)))
    }


def enter(
    backend: Backend,
    connection: sa.Connection,
    collection_id: int,
    trial: str,
    rows: Mapping[str, Mapping[str, Any]],
) -> dict[str, int]:
    """Make the entries that are new, and return the ids of all by their keys."""
    common = {
        "collection_id": collection_id,
        "trial": trial,
        "code": ARRIVING.code,
        "message": ARRIVING.message,
        "expires_at": expiry(backend),
    }
    insert_new(connection, arrivals, [{"key": key, **common, **row} for key, row in rows.items()])
    if not trial:  # So that a patient can be deleted before they have a case.
        known = {row["patient"] for row in rows.values()} - {None}
        insert_new(
            connection, patients, [{"collection_id": collection_id, "pseudonym": p} for p in known]
        )
    return find_ids(connection, collection_id, trial, rows)


def deliver(connection: sa.Connection, job_id: str, items: Mapping[int, str | None]) -> None:
    rows = [{"job_id": job_id, "arrival_id": id, "item": item} for id, item in items.items()]
    insert_new(connection, deliveries, rows)


def delivered(job_id: str | None) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(arrivals, deliveries.c.item).join(deliveries)
    return query.where(deliveries.c.job_id == job_id, IS_KEPT).order_by(arrivals.c.id)


def mark(
    connection: sa.Connection,
    trial: str,
    ids: Collection[int],
    reason: Notice | None,
    **columns: object,
) -> None:
    """Say why entries wait, or with None that they have joined. A dry run marks only its own."""
    values = {"code": reason and reason.code, "message": reason and reason.message, **columns}
    update = sa.update(arrivals).where(arrivals.c.trial == trial).values(values)
    for chunk in in_chunks(list(ids)):
        connection.execute(update.where(arrivals.c.id.in_(chunk)))


def instances_of(connection: sa.Connection, arrival_id: int) -> Sequence[Row]:
    """In order of arrival, so that a corrected file comes after the one that it replaces."""
    query = sa.select(instances).where(instances.c.arrival_id == arrival_id)
    return connection.execute(query.order_by(instances.c.id)).all()


def name_of(entry: Row) -> str:
    """What a job's remarks call a delivered entry."""
    return str(entry.item or f"{entry.what} (inbox entry {entry.id})")


def list_waiting(backend: Backend, collection: str, *, after: int, limit: int) -> Sequence[Row]:
    count = sa.select(sa.func.count()).where(instances.c.arrival_id == arrivals.c.id)
    query = sa.select(arrivals, count.scalar_subquery().label("instances"))
    with backend.database.reading() as connection:
        ours = arrivals.c.collection_id == find_collection(connection, collection).id
        query = query.where(ours, IS_WAITING, arrivals.c.id > after)
        return connection.execute(query.order_by(arrivals.c.id).limit(limit)).all()
