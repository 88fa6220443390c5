"""Following, cancelling and retrying jobs."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from casekin_app.access import SEARCH_OR_WRITE, CollectionName, Member, Visit, Writer
from casekin_app.replies import accepted, job_reply, page
from casekin_app.resources import Resources, Services
from casekin_app.routes.paging import Cursor, Limit
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job, JobSummary, Remark
from casekin_indexing.services import job_control
from casekin_indexing.services.jobs import Outcome
from casekin_indexing.storage.database import Row

router = APIRouter(tags=["jobs"])

JobId = Annotated[str, Path(description="The job's id.")]


@router.get("/collections/{name}/jobs", dependencies=[SEARCH_OR_WRITE])
def list_jobs(
    services: Services,
    name: CollectionName,
    kind: Annotated[str | None, Query(description="Such as `ingest` or `evaluate`.")] = None,
    limit: Limit = 50,
) -> Page[JobSummary]:
    """A collection's latest jobs, the newest first."""
    rows = job_control.list_jobs(services.backend, name, kind=kind, limit=limit)
    return Page(items=[JobSummary.model_validate(row) for row in rows])


@router.get("/jobs/{id}")
def read_job(services: Services, visit: Member, id: JobId) -> Job:
    """A job's state, progress, errors and result."""
    return job_reply(services.backend, permitted_job(services, visit, id))


@router.get("/jobs/{id}/remarks")
def list_remarks(
    services: Services,
    visit: Member,
    id: JobId,
    outcome: Outcome | None = None,
    limit: Limit = 1000,
    cursor: Cursor = 0,
) -> Page[Remark]:
    """The items that failed, were skipped or are waiting; in a dry run, the readable ones too."""
    permitted_job(services, visit, id)
    rows = job_control.list_remarks(services.backend, id, outcome, after=cursor, limit=limit + 1)
    return page(rows, limit, Remark.model_validate)


@router.post("/jobs/{id}/cancel")
def cancel_job(services: Services, visit: Writer, id: JobId) -> Job:
    """Stop a job. The cases that it has stored by now stay."""
    permitted_job(services, visit, id)
    job_control.cancel_job(services.backend, id)
    return read_job(services, visit, id)


@router.post("/jobs/{id}/retry", status_code=202)
def retry_job(services: Services, visit: Writer, id: JobId, response: Response) -> Job:
    """Run a failed or cancelled job again. A batch's archive is kept 24 hours for this."""
    permitted_job(services, visit, id)
    job_control.retry_job(services.backend, id)
    return accepted(services.backend, response, id)


def permitted_job(services: Resources, visit: Visit, job_id: str) -> Row:
    job = job_control.read_job(services.backend, job_id)
    visit.enter(job.collection, "search", "write")
    return job
