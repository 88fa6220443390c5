"""What starts a join, besides a batch or a pull: a quiet period, a user's word, a lone outline."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import sqlalchemy as sa

from casekin_indexing.batches.items import LabelRow
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.source import Source
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.collections import collection_id
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.labels import checked_row, store_labels
from casekin_indexing.services.inbox.receiving import receiving
from casekin_indexing.services.inbox.screening import is_outline
from casekin_indexing.services.new_cases import Details
from casekin_indexing.storage.collections import lock_collection, read_collection
from casekin_indexing.storage.pacs_tables import arrivals
from casekin_indexing.storage.tables import now


def join_quiet(backend: Backend) -> None:
    """Nothing marks the end of a pushed series, so it has ended when no more comes for a while."""
    since = now() - timedelta(seconds=backend.settings.quiet_seconds)
    quiet = arrivals.c.pushed & (arrivals.c.arrived_at < since)
    with backend.database.reading() as connection:
        owners = connection.scalars(
            sa.select(arrivals.c.collection_id).where(quiet).distinct()
        ).all()
    for owner in owners:
        with backend.database.writing() as connection:
            read_collection(connection, owner, lock=True)
            if ids := _claim(connection, quiet & (arrivals.c.collection_id == owner)):
                _start(backend, connection, owner, ids, {})


def accept_whole(backend: Backend, collection: str, ids: Sequence[int] | None) -> str:
    """Take series that wait for an outline as whole images; by default, all of them."""
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        query = sa.select(arrivals.c.id).where(
            arrivals.c.collection_id == owner,
            entries.IS_WAITING,
            arrivals.c.code == entries.AWAITING_OUTLINE.code,
        )
        waiting = set(connection.scalars(query))
        if not waiting or not waiting.issuperset(ids or ()):
            which = f"Entry {min(set(ids) - waiting)} is no series that" if ids else "No series"
            raise CasekinError("entry_not_found", f"{which} waits for an outline.", Fault.MISSING)
        return _start(backend, connection, owner, sorted(set(ids or waiting)), {"whole": True})


def add_outline(
    backend: Backend, collection: str, source: Source, details: Details, selection: Selection
) -> str | None:
    """Join a SEG or an RTSTRUCT with its images, now or when they come. None if it is neither."""
    owner, pseudonyms = collection_id(backend, collection), backend.pseudonyms
    with receiving(backend, owner) as receiver:
        screened = receiver.screen(source)
        summary = screened.summary
        if summary is None or not is_outline(summary) or not summary.instance_uid:
            return None
        if refusal := screened.refused or screened.ignored:
            raise refusal
        if selection.prompt or pseudonyms.of(details.patient) not in (
            None,
            pseudonyms.of(summary.patient),
        ):
            message = "An outline that comes alone says its own region and patient. Send no other."
            raise CasekinError("invalid_request", message)
        row = LabelRow(
            name="the outline's label",
            match={"instance_uid": summary.instance_uid},
            id=details.id,
            label=details.label,
            metadata=dict(details.metadata),
            selection=selection,
        )
        row = checked_row(row, pseudonyms.of(summary.patient))
        receiver.keep(screened)
    with backend.database.writing() as connection:
        read_collection(connection, owner, lock=True)
        _claim(connection, arrivals.c.id.in_(receiver.entry_ids))
        kept = sa.select(arrivals.c.id).where(arrivals.c.id.in_(receiver.entry_ids))
        job_id = _start(backend, connection, owner, connection.scalars(kept).all(), {})
        if row.id or row.label or row.metadata or selection != Selection():
            store_labels(backend, connection, jobs.find_job(connection, job_id), [row])
    return job_id


def _claim(connection: sa.Connection, which: sa.ColumnElement[bool]) -> Sequence[int]:
    update = sa.update(arrivals).where(which).values(pushed=False)
    return connection.scalars(update.returning(arrivals.c.id)).all()


def _start(
    backend: Backend,
    connection: sa.Connection,
    owner: int,
    ids: Sequence[int],
    request: Mapping[str, object],
) -> str:
    job_id = jobs.create_job(connection, owner, "join", request, total=len(ids))
    entries.deliver(connection, job_id, dict.fromkeys(ids))
    backend.queue.add(connection, "join", [request], collection_id=owner, job_id=job_id)
    return job_id
