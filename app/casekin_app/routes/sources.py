"""The DICOMweb servers that Casekin may call: naming them, looking into them and pulling."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from casekin_app.access import CollectionName, Member, Reader, Writer
from casekin_app.replies import accepted, case_fields
from casekin_app.resources import Services
from casekin_app.routes.keys import SERVER_ADMIN
from casekin_app.schemas import pacs as schemas
from casekin_app.schemas.cases import Case
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job
from casekin_indexing.services.pacs import browsing, pulling, reporting, sources
from casekin_indexing.services.pacs.dicomweb import calling

router = APIRouter(tags=["PACS"])

SourceName = Annotated[str, Path(description="The source's name.")]


@router.post("/sources", status_code=201, dependencies=[SERVER_ADMIN])
def add_source(services: Services, body: schemas.NewSource) -> schemas.Source:
    """Name a DICOMweb server. Its credentials are never shown again."""
    credentials = None
    if body.username and body.password is not None:
        credentials = sources.basic(body.username, body.password.get_secret_value())
    elif body.token:
        credentials = f"Bearer {body.token.get_secret_value()}"
    added = sources.add_source(services.backend, body.name, body.url, credentials)
    return schemas.Source.model_validate(added)


@router.get("/sources")
def list_sources(services: Services, visit: Member) -> Page[schemas.Source]:
    """The sources, for an administrator or a key with the scope `identifiers`."""
    visit.caller.require(["identifiers", "admin"])
    hidden = {} if "admin" in visit.caller.scopes else {"url": None}
    rows = sources.list_sources(services.backend)
    return Page(items=[schemas.Source.model_validate({**r._mapping, **hidden}) for r in rows])


@router.post("/sources/{source}/check", status_code=204, dependencies=[SERVER_ADMIN])
def check_source(services: Services, source: SourceName) -> None:
    """See that a source answers a query."""
    with calling(services.backend, source) as web:
        web.check()


@router.delete("/sources/{source}", status_code=204, dependencies=[SERVER_ADMIN])
def remove_source(services: Services, source: SourceName) -> None:
    """Forget a source and its credentials. The cases that came from it stay."""
    sources.remove_source(services.backend, source)


@router.get("/sources/{source}/studies/{study_uid}/series")
def list_source_series(
    services: Services, visit: Member, source: SourceName, study_uid: str
) -> Page[schemas.SourceSeries]:
    """The series of a study in a source."""
    visit.caller.require(["identifiers"])
    found = browsing.series_of(services.backend, source, study_uid)
    return Page(items=[schemas.SourceSeries.model_validate(each) for each in found])


@router.get("/sources/{source}/studies/{study_uid}/series/{series_uid}/instances")
def list_source_instances(
    services: Services, visit: Member, source: SourceName, study_uid: str, series_uid: str
) -> Page[schemas.SourceInstance]:
    """The instances of a series in a source, by their numbers."""
    visit.caller.require(["identifiers"])
    found = browsing.instances_of(services.backend, source, study_uid, series_uid)
    return Page(items=[schemas.SourceInstance.model_validate(each) for each in found])


@router.post("/collections/{name}/pulls", status_code=202)
def pull(
    services: Services, visit: Writer, name: CollectionName, body: schemas.Pull, response: Response
) -> Job:
    """Ingest a source's SEGs and RTSTRUCTs with their series. Run again, it fetches the new."""
    visit.caller.require(["identifiers"])
    backend = services.backend
    job_id = pulling.start_pull(backend, name, body.source, body.study_uids, body.since, body.until)
    return accepted(backend, response, job_id)


@router.get("/collections/{name}/references/{reference}")
def read_reference(
    services: Services,
    visit: Reader,
    name: CollectionName,
    reference: Annotated[int, Path(ge=0, lt=2**63)],
) -> Case:
    """The case that a structured report refers to."""
    case = reporting.referenced_case(services.backend, name, reference)
    return Case(**case_fields(services.backend, visit, name, case))
