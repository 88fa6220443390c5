"""Jobs: what a caller asked for, how far it has got and how it ended."""

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import cases, collections, jobs, now, remarks, tasks

State: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Outcome: TypeAlias = Literal["failed", "skipped", "waiting", "readable"]

IS_OPEN = jobs.c.state.in_(("queued", "running"))
JOBS = sa.select(jobs, collections.c.name.label("collection")).join(collections)


@dataclass(frozen=True)
class Remark:
    outcome: Outcome
    item: str
    code: str
    message: str
    patient: str | None = None
    """The pseudonym, so that the remark can go when the patient does."""


def create_job(
    connection: sa.Connection,
    collection_id: int,
    kind: str,
    request: Mapping[str, Any],
    **columns: object,
) -> str:
    job_id = uuid.uuid4().hex
    row = {"collection_id": collection_id, "kind": kind, "request": request, **columns}
    connection.execute(sa.insert(jobs), {"id": job_id, "state": "queued", "stage": "queued", **row})
    return job_id


def find_job(connection: sa.Connection, job_id: str | None) -> Row:
    row = connection.execute(JOBS.where(jobs.c.id == job_id)).first()
    if row is None:
        raise CasekinError("job_not_found", f"There is no job {job_id!r}.", Fault.MISSING)
    return row


def update_job(connection: sa.Connection, job_id: str | None, **columns: object) -> None:
    """A job that has ended stays as it ended."""
    connection.execute(sa.update(jobs).where(jobs.c.id == job_id, IS_OPEN).values(columns))


def record(
    connection: sa.Connection,
    job_id: str | None,
    said: Sequence[Remark] = (),
    *,
    done: int = 0,
    **counts: int,
) -> Row:
    """Add remarks to a job, count them by outcome, and raise its other counts."""
    job = find_job(connection, job_id)
    if said:
        rows = [
            {
                **asdict(r),
                "job_id": job_id,
                "item": _storable(r.item),
                "message": _storable(r.message),
            }
            for r in said
        ]
        connection.execute(sa.insert(remarks), rows)
    totals = Counter(job.counts) + Counter(counts) + Counter(remark.outcome for remark in said)
    update_job(connection, job_id, counts=dict(totals), done=min(job.done + done, job.total))
    return find_job(connection, job_id)


def _storable(text: str) -> str:
    """A remark quotes bad input, which may hold what a database refuses."""
    return text.replace("\0", "?").encode(errors="replace").decode()


def await_model(connection: sa.Connection, job_id: str | None, collection: Row) -> None:
    """Have a job end once the live model has caught up with the collection as it now stands."""
    awaits = {
        "case": last_case_id(connection, collection.id),
        "edits": collection.edits,
        "demands": collection.demands,
    }
    update_job(connection, job_id, awaits=awaits)


def last_case_id(connection: sa.Connection, collection_id: int) -> int:
    query = sa.select(sa.func.max(cases.c.id)).where(cases.c.collection_id == collection_id)
    return connection.scalar(query) or 0


def succeed(connection: sa.Connection, job_id: str | None, result: Mapping[str, Any]) -> None:
    end_job(connection, job_id, "succeeded", result=result, done=jobs.c.total)


def fail(connection: sa.Connection, job_id: str | None, error: CasekinError) -> None:
    job = find_job(connection, job_id)
    record(connection, job_id, [Remark("failed", job.kind, error.code, error.message)])
    end_job(connection, job_id, "failed")


def end_job(connection: sa.Connection, job_id: str | None, state: State, **columns: object) -> None:
    update_job(
        connection, job_id, state=state, stage=state, awaits=None, finished_at=now(), **columns
    )
    connection.execute(sa.delete(tasks).where(tasks.c.job_id == job_id))
