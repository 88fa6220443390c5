"""Adding, reading, editing and deleting cases and patients."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from casekin_app.access import WRITE, CaseId, CollectionName, Reader, Visit, Writer
from casekin_app.forms import MULTIPART, ImageForm, JsonText, json_object
from casekin_app.pacs.fetching import Pacs
from casekin_app.pacs.outlines import add_lone_outline
from casekin_app.replies import accepted, case_fields, page
from casekin_app.resources import UPLOAD_IN_TURN, Services
from casekin_app.routes.paging import Cursor, Limit
from casekin_app.schemas.cases import CaseDetail, CaseEdit, CaseRecord
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job
from casekin_indexing.errors import CasekinError
from casekin_indexing.services import catalogue, deleting, editing, ingest
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.job_control import wait_for_job
from casekin_indexing.services.new_cases import Details
from casekin_indexing.storage.database import Row

router = APIRouter(prefix="/collections/{name}", tags=["cases"])

_ERASURE_WAIT_SECONDS = 20


class CaseForm(ImageForm):
    id: str | None = None
    """If left out, it is made from the content."""
    label: str | None = None
    patient: str | None = None
    """Only its keyed hash is kept."""
    metadata: JsonText | None = None
    """A JSON object of text and numbers."""


@router.post("/cases", status_code=202, dependencies=[WRITE, UPLOAD_IN_TURN])
def add_case(
    services: Services,
    pacs: Pacs,
    name: CollectionName,
    form: Annotated[CaseForm, MULTIPART],
    response: Response,
) -> Job:
    """Store a case for each region of an image. The job ends when they are searchable.

    A SEG or an RTSTRUCT that comes alone joins its images in the inbox, now or when they come.
    """
    details = Details(
        id=form.id,
        label=form.label,
        patient=form.patient,
        metadata=json_object(form.metadata, "metadata"),
    )
    backend = services.backend
    try:
        lesions = form.lesions(backend, pacs)
    except CasekinError:
        if (job_id := add_lone_outline(backend, name, form, details)) is None:
            raise
    else:
        job_id = ingest.add_cases(backend, name, lesions, details)
    return accepted(backend, response, job_id)


@router.get("/cases")
def list_cases(
    services: Services,
    visit: Reader,
    name: CollectionName,
    limit: Limit = 100,
    cursor: Cursor = 0,
    filter: Annotated[str | None, Query(description="JSON, as in a search.")] = None,
    patient: Annotated[str | None, Query(description="An id or its pseudonym.")] = None,
) -> Page[CaseRecord]:
    """The cases, in order of arrival."""
    backend, wanted = services.backend, json_object(filter, "filter")
    rows = catalogue.list_cases(
        backend, name, after=cursor, limit=limit + 1, wanted=wanted, patient=patient
    )
    return page(rows, limit, lambda case: CaseRecord(**_record(backend, visit, name, case)))


@router.get("/cases/{id:path}")
def read_case(services: Services, visit: Reader, name: CollectionName, id: CaseId) -> CaseDetail:
    """One case."""
    case, slices = catalogue.read_case(services.backend, name, id)
    return CaseDetail(**_record(services.backend, visit, name, case), stored_slices=list(slices))


@router.patch("/cases/{id:path}")
def edit_case(
    services: Services, visit: Writer, name: CollectionName, id: CaseId, body: CaseEdit
) -> CaseRecord:
    """Change a case's label or metadata. The next search sees the change."""
    case = editing.edit_case(services.backend, name, id, body.model_dump(exclude_unset=True))
    return CaseRecord(**_record(services.backend, visit, name, case))


@router.delete("/cases/{id:path}", status_code=204)
def delete_case(services: Services, visit: Writer, name: CollectionName, id: CaseId) -> None:
    """Delete a case and its pixels."""
    visit.saw(deleting.delete_case(services.backend, name, id))


@router.delete("/patients/{patient:path}", status_code=204)
def delete_patient(
    services: Services,
    visit: Writer,
    name: CollectionName,
    patient: Annotated[str, Path(description="An id or its pseudonym.")],
    response: Response,
) -> None:
    """Delete a patient's cases, the collection's reports, and the models that were fitted on them.

    No search finds their cases once this call has begun to answer. Replacing the model is a job,
    named in `Location`; the call waits up to 20 seconds for it.
    """
    case_ids, job_id = deleting.delete_patient(services.backend, name, patient)
    visit.saw(*case_ids)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    wait_for_job(services.backend, job_id, _ERASURE_WAIT_SECONDS)


def _record(backend: Backend, visit: Visit, collection: str, case: Row) -> dict[str, Any]:
    return {
        **case_fields(backend, visit, collection, case),
        "problem": case.problem,
        "created_at": case.created_at,
    }
