"""Take in one image. It is read and stored before it is acknowledged, and described afterwards."""

from collections.abc import Sequence

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.labelling import label_new_cases
from casekin_indexing.services.new_cases import Details, Drafter
from casekin_indexing.services.settling import settle
from casekin_indexing.services.tasks import Overtaken
from casekin_indexing.storage.collections import find_collection, read_collection
from casekin_indexing.storage.images import drop_unused_images


def add_cases(
    backend: Backend, collection: str, lesions: Sequence[Lesion], details: Details
) -> str:
    """Add all the regions of one image or none, and return the job that makes them searchable."""
    with backend.database.reading() as connection:
        collection_id = find_collection(connection, collection).id
    while True:
        drafter = Drafter(backend, collection_id)
        try:
            return _add(backend, collection_id, drafter, lesions, details)
        except Overtaken:
            continue
        except CasekinError:
            drop_unused_images(
                backend.database, backend.blobs, collection_id, list(drafter.image_ids.values())
            )
            raise


def _add(
    backend: Backend,
    collection_id: int,
    drafter: Drafter,
    lesions: Sequence[Lesion],
    details: Details,
) -> str:
    drafts = drafter.draft(lesions, details)
    drafter.flush()
    notices = {notice for lesion in lesions for notice in lesion.warnings}
    result = {
        "cases": [draft.name for draft in drafts],
        "warnings": [{"code": n.code, "message": n.message} for n in sorted(notices, key=str)],
    }
    with backend.database.writing() as connection:
        read_collection(connection, collection_id, lock=True)
        job_id = jobs.create_job(
            connection,
            collection_id,
            "ingest",
            {},
            total=len(drafts),
            patient=drafts[0].pseudonym,
            result=result,
        )
        outcomes = drafter.insert(connection, drafts, job_id)
        for outcome in outcomes:
            if isinstance(outcome, CasekinError):
                raise outcome
        label_new_cases(connection, collection_id, drafts, outcomes)
        jobs.record(connection, job_id, added=outcomes.count(True), unchanged=outcomes.count(False))
        jobs.await_model(connection, job_id, read_collection(connection, collection_id))
        settle(backend, connection, collection_id)
    return job_id
