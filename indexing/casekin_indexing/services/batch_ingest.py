"""Take in an archive: stage it, plan it, and read its items in shares that workers divide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa
from pydantic import TypeAdapter

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions, Item, Omission
from casekin_indexing.batches.plan import plan_batch
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.entries import delivered
from casekin_indexing.services.inbox.labelling import label_new_cases
from casekin_indexing.services.inbox.labels import store_labels
from casekin_indexing.services.inbox.naming import without_patients
from casekin_indexing.services.inbox.unpacking import LOOSE_FILES
from casekin_indexing.services.jobs import Remark
from casekin_indexing.services.new_cases import Details, Draft, Drafter
from casekin_indexing.services.previews import preview
from casekin_indexing.services.steps import end_when_searchable, follow_with, shares
from casekin_indexing.services.tasks import finishing
from casekin_indexing.services.uploads import archive_key, discard
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.images import drop_unused_images
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import uploads

_ITEMS_PER_TASK = 64
_FILES_PER_TASK = 256
_ITEMS = TypeAdapter(list[Item])
_OPTIONS = TypeAdapter(BatchOptions)


def submit_batch(
    backend: Backend, collection_id: int, upload_id: str, options: BatchOptions, *, dry_run: bool
) -> str:
    """Check that a staged upload is a ZIP within the limits, and queue its job."""
    try:
        with backend.blobs.open(archive_key(collection_id, upload_id)) as file:
            Archive(file).listing  # noqa: B018
    except CasekinError:
        discard(backend, collection_id, [upload_id])
        raise
    request = {"upload": upload_id, "options": _OPTIONS.dump_python(options), "dry_run": dry_run}
    with backend.database.writing() as connection:
        read_collection(connection, collection_id, lock=True)
        job_id = jobs.create_job(connection, collection_id, "ingest", request)
        owned = sa.update(uploads).where(uploads.c.id == upload_id).values(job_id=job_id)
        if not connection.execute(owned).rowcount:
            raise CasekinError(
                "upload_incomplete", "The upload was discarded. Send it again.", Fault.CONFLICT
            )
        backend.queue.add(connection, "plan", [request], collection_id=collection_id, job_id=job_id)
    return job_id


def plan(backend: Backend, task: Task) -> None:
    request = task.arguments
    with backend.blobs.open(archive_key(task.collection_id, request["upload"])) as file:
        archive, options = Archive(file), _OPTIONS.validate_python(request["options"])
        planned = without_patients(backend, archive, plan_batch(archive, options))
    items = [replace(item, patient=backend.pseudonyms.of(item.patient)) for item in planned.items]
    threads = backend.settings.threads
    to_read = [
        {**request, "items": _ITEMS.dump_python(share, mode="json")}
        for share in _item_shares(items, threads)
    ]
    # A file takes milliseconds, and each thread that shares them starts a decoder of some 70 MB.
    to_unpack = [
        {**request, "files": LOOSE_FILES.dump_python(share, mode="json")}
        for share in shares(planned.loose_dicom, lambda f: f.member.size, _FILES_PER_TASK, 1)
    ]
    said = [*_remarks("failed", planned.rejected), *_remarks("skipped", planned.skipped)]
    with finishing(backend, task) as connection:
        job = jobs.find_job(connection, task.job_id)
        said += store_labels(backend, connection, job, planned.label_rows)
        settled = len(planned.rejected) + len(planned.label_rows)
        total = settled + len(items) + len(planned.loose_dicom)
        jobs.update_job(connection, job.id, total=total, stage="reading")
        jobs.record(connection, job.id, said, done=settled, read=settled)
        for kind, work in (("read", to_read), ("unpack", to_unpack)):
            backend.queue.add(
                connection, kind, work, collection_id=job.collection_id, job_id=job.id
            )
        _go_on_if_read(backend, connection, task)


def read(backend: Backend, task: Task) -> None:
    items, dry_run = _ITEMS.validate_python(task.arguments["items"]), task.arguments["dry_run"]
    drafter = Drafter(backend, task.collection_id)
    drafted: list[tuple[Item, Draft]] = []
    said = []
    with backend.blobs.open(archive_key(task.collection_id, task.arguments["upload"])) as file:
        archive = Archive(file)
        for item in items:
            try:
                with backend.scratch.folder() as folder:
                    drafted += _draft(backend, drafter, archive, item, folder, keep=not dry_run)
            except Outage:
                raise
            except CasekinError as error:
                said.append(Remark("failed", item.name, error.code, error.message, item.patient))
    drafter.flush()
    with finishing(backend, task) as connection:
        drafts = [draft for _, draft in drafted]
        outcomes = (
            drafter.check(connection, drafts)
            if dry_run
            else drafter.insert(connection, drafts, task.job_id)
        )
        for (item, draft), outcome in zip(drafted, outcomes, strict=True):
            if isinstance(outcome, CasekinError):
                said.append(
                    Remark("failed", item.name, outcome.code, outcome.message, draft.pseudonym)
                )
            elif dry_run:
                said.append(preview(item.name, draft, new=outcome))
        if not dry_run:
            label_new_cases(connection, task.collection_id, drafts, outcomes)
        added = outcomes.count(True)
        done = len(items) if dry_run else max(0, len(items) - added)
        jobs.record(
            connection,
            task.job_id,
            said,
            done=done,
            read=len(items),
            added=added,
            unchanged=outcomes.count(False),
        )
        _go_on_if_read(backend, connection, task)
    if said:
        drop_unused_images(
            backend.database, backend.blobs, task.collection_id, list(drafter.image_ids.values())
        )


def give_up(backend: Backend, connection: sa.Connection, task: Task, error: CasekinError) -> None:
    """Fail the items of a task that cannot be done, and let the rest of the batch go on."""
    items = _ITEMS.validate_python(task.arguments["items"])
    said = [Remark("failed", item.name, error.code, error.message, item.patient) for item in items]
    jobs.record(connection, task.job_id, said, done=len(items), read=len(items))
    _go_on_if_read(backend, connection, task)


def _go_on_if_read(backend: Backend, connection: sa.Connection, task: Task) -> None:
    in_inbox = connection.scalar(sa.select(delivered(task.job_id).exists()))
    follow_with(backend, connection, task, "join" if in_inbox else "close")


def close(backend: Backend, task: Task) -> None:
    """Purge the original, which may hold identifiers, before the job can be seen to succeed."""
    discard(backend, task.collection_id, [task.arguments["upload"]])
    backend.database.forget_deleted()
    with finishing(backend, task) as connection:
        end_when_searchable(connection, task)


def _draft(
    backend: Backend, drafter: Drafter, archive: Archive, item: Item, folder: Path, *, keep: bool
) -> list[tuple[Item, Draft]]:
    lesions = backend.sandbox.run(read_lesions, *archive.extract(item, folder), item.selection)
    details = Details(id=item.id, label=item.label, patient=item.patient, metadata=item.metadata)
    return [(item, draft) for draft in drafter.draft(lesions, details, keep=keep)]


def _item_shares(items: Sequence[Item], threads: int) -> Iterator[list[Item]]:
    """Rows with one id stay together, so that the first of them is the one that goes in."""
    by_id: dict[object, list[Item]] = defaultdict(list)
    for position, item in enumerate(items):
        by_id[item.id or position].append(item)

    def size(group: list[Item]) -> int:
        return sum(member.size for item in group for member in item.image)

    for groups in shares(list(by_id.values()), size, _ITEMS_PER_TASK, threads):
        yield [item for group in groups for item in group]


def _remarks(outcome: jobs.Outcome, omissions: Sequence[Omission]) -> list[Remark]:
    return [Remark(outcome, each.item, each.code, each.message) for each in omissions]
