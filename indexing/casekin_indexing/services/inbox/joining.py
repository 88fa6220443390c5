"""The first and last steps of joining what a job has delivered to the inbox."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from casekin_indexing.imaging.alignment import INCOMPLETE
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.discarding import discard, purge
from casekin_indexing.services.inbox.labelling import WITH_ORIGINS, label_cases, labels_of
from casekin_indexing.services.inbox.labels import Labels, identifiers_of
from casekin_indexing.services.inbox.pairing import pair, related
from casekin_indexing.services.steps import end_when_searchable, follow_with, shares
from casekin_indexing.services.tasks import finishing
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.pacs_tables import arrivals, instances
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import cases

_SERIES_PER_TASK = 32
_MAY_PASS = {
    reason.code
    for reason in (
        entries.ARRIVING,
        entries.AWAITING_CASE,
        entries.AWAITING_IMAGES,
        entries.AWAITING_OUTLINE,
        entries.PART_OF_SERIES,
        INCOMPLETE,
    )
}


def join(backend: Backend, task: Task) -> None:
    """Pair the job's outlines and series with those that wait, and share out the reading."""
    owner = task.collection_id
    with finishing(backend, task) as connection:
        job = jobs.find_job(connection, task.job_id)
        trial = entries.trial_of(job)
        ours = connection.execute(entries.delivered(job.id)).all()
        near = related(connection, owner, trial, {entry.patient for entry in ours})
        pairs = pair(connection, near)
        ids = {entry.id for entry in ours} | _retold(connection, ours, near)
        groups: dict[int, list[int]] = defaultdict(list)
        groups.update((e.id, []) for e in near if e.kind == "series" and e.id in ids)
        for outline, series in pairs.items():
            if outline in ids or series in ids:
                groups[series].append(outline)
        alone = [e.id for e in ours if e.kind == "outline" and e.id not in pairs]
        entries.mark(connection, trial, alone, entries.AWAITING_IMAGES)
        parts = [[series, *outlines] for series, outlines in groups.items()]
        entries.deliver(connection, job.id, dict.fromkeys(id for part in parts for id in part))
        sizes = _sizes(connection, list(groups))
        how = {"trial": trial, "whole": bool(parts) and _takes_whole_images(connection, job)}
        threads = backend.settings.threads
        divided = shares(parts, lambda part: sizes.get(part[0], 0), _SERIES_PER_TASK, threads)
        work = [{"series": share, **how} for share in divided]
        backend.queue.add(connection, "assemble", work, collection_id=owner, job_id=job.id)
        jobs.update_job(connection, job.id, stage="joining")
        follow_with(backend, connection, task, "conclude")


def conclude(backend: Backend, task: Task) -> None:
    """Label the cases that were there before the job's rows, and report on what has not joined."""
    owner = task.collection_id
    with backend.database.reading() as connection:
        trial = entries.trial_of(jobs.find_job(connection, task.job_id))
        rows = entries.delivered(task.job_id).where(arrivals.c.kind == "label")
        names = _cases_named_by(connection, owner, connection.execute(rows).all())
    with finishing(backend, task) as connection:
        labelled = label_cases(connection, owner, names, trial)
        left = entries.delivered(task.job_id).where(
            arrivals.c.code.is_not(None), arrivals.c.trial == trial
        )
        said = [_remark(entry) for entry in connection.execute(left)]
        jobs.record(connection, task.job_id, said, labelled=labelled)
        if trial:
            discard(connection, owner, arrivals.c.trial == trial)
        if "upload" in task.arguments:
            follow_with(backend, connection, task, "close")
        else:
            end_when_searchable(connection, task)
    purge(backend, owner)


def _retold(connection: sa.Connection, ours: Sequence[Row], near: Sequence[Row]) -> set[int]:
    """The entries that the job's rows say how to read, such as with a box."""
    if not (rows := [entry for entry in ours if entry.kind == "label"]):
        return set()
    labels, found = Labels(rows), set()
    for entry in near:
        images = ({"instance_uid": f.uid} for f in entries.instances_of(connection, entry.id))
        about = labels.matching(identifiers_of(entry.patient, entry.identifiers, *images))
        if any(label.row.selection != Selection() for label in about):
            found.add(entry.id)
    return found


def _sizes(connection: sa.Connection, ids: Sequence[int]) -> dict[int, int]:
    owner = instances.c.arrival_id
    query = sa.select(owner, sa.func.sum(instances.c.size)).group_by(owner)
    return {
        id: int(size)
        for chunk in in_chunks(ids)
        for id, size in connection.execute(query.where(owner.in_(chunk)))
    }


def _takes_whole_images(connection: sa.Connection, job: Row) -> bool:
    """Whether a series that nothing outlines is a case, or waits for its outline.

    It goes by what the collection mostly holds. An empty one has only the sender to go by: a
    batch without any outline is meant as it is, whereas a PACS forwards a study's every series.
    """
    if job.request.get("whole"):
        return True
    counts = sa.select(cases.c.whole_image, sa.func.count()).group_by(cases.c.whole_image)
    kinds = dict(
        connection.execute(counts.filter_by(collection_id=job.collection_id)).tuples().all()
    )
    if kinds:
        return kinds.get(True, 0) > kinds.get(False, 0)
    seen = entries.seen_by(job.collection_id, entries.trial_of(job))
    outlined = sa.exists().where(seen, arrivals.c.kind == "outline")
    return job.kind == "ingest" and not connection.scalar(sa.select(outlined))


def _cases_named_by(
    connection: sa.Connection, collection_id: int, rows: Sequence[Row]
) -> list[str]:
    if not rows:
        return []
    labels = Labels(rows)
    query = WITH_ORIGINS.where(cases.c.collection_id == collection_id).order_by(cases.c.id)
    found = connection.execute(query.execution_options(yield_per=1000))
    return [case.name for case in found if labels_of(labels, case)]


def _remark(entry: Row) -> jobs.Remark:
    outcome: jobs.Outcome = "waiting" if entry.code in _MAY_PASS else "failed"
    return jobs.Remark(outcome, entries.name_of(entry), entry.code, entry.message, entry.patient)
