"""The DICOM images, outlines and labels that have not yet joined to become cases."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from casekin_app.access import WRITE, CollectionName, Member
from casekin_app.replies import accepted, page
from casekin_app.resources import Services
from casekin_app.routes.paging import Cursor, Limit
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job
from casekin_app.schemas.pacs import Acceptance, Waiting
from casekin_indexing.services.inbox import discarding, entries, starting
from casekin_indexing.storage.database import Row

router = APIRouter(prefix="/collections/{name}/inbox", tags=["PACS"])


@router.get("")
def list_inbox(
    services: Services, visit: Member, name: CollectionName, limit: Limit = 100, cursor: Cursor = 0
) -> Page[Waiting]:
    """What is waiting, and for what."""
    hidden = {} if "identifiers" in visit.caller.scopes else {"identifiers": None}

    def waiting(entry: Row) -> Waiting:
        return Waiting.model_validate({**entry._mapping, **hidden})

    rows = entries.list_waiting(services.backend, name, after=cursor, limit=limit + 1)
    return page(rows, limit, waiting)


@router.post("/accept", status_code=202, dependencies=[WRITE])
def accept_whole_images(
    services: Services, name: CollectionName, body: Acceptance, response: Response
) -> Job:
    """Make cases of series that wait for an outline, with the whole image as the region."""
    job_id = starting.accept_whole(services.backend, name, body.ids)
    return accepted(services.backend, response, job_id)


@router.delete("/{id}", status_code=204, dependencies=[WRITE])
def discard_entry(
    services: Services, name: CollectionName, id: Annotated[int, Path(ge=0, lt=2**63)]
) -> None:
    """Discard what is waiting, with its pixels."""
    discarding.discard_entry(services.backend, name, id)
