"""From what the services return to the documents that the API sends."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi import Response

from casekin_app.access import Visit
from casekin_app.pacs.viewer import viewer_link
from casekin_app.schemas.cases import OutlinedRegion
from casekin_app.schemas.collections import Model
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job, JobError
from casekin_indexing.arrays import Mask
from casekin_indexing.imaging.outline import rings
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.job_control import list_remarks, read_job
from casekin_indexing.storage.database import Row

T = TypeVar("T")

_ERRORS_IN_A_JOB = 1000


def case_fields(backend: Backend, visit: Visit, collection: str, case: Row) -> dict[str, Any]:
    """What every document about a case holds. Showing it goes into the audit log."""
    visit.saw(case.id)
    base, name = f"/v1/collections/{collection}", quote(case.name, safe="")
    return {
        "id": case.name,
        "label": case.label,
        "patient": case.patient,
        "metadata": case.metadata,
        "region": case.region,
        "links": {
            "case": f"{base}/cases/{name}",
            "picture": f"{base}/pictures/{name}",
            "thumbnail": f"{base}/pictures/{name}?crop=true&size=256&format=jpeg",
            "mask": f"{base}/masks/{name}",
            "viewer": viewer_link(backend.settings.viewer_url, visit.caller, case.identifiers),
        },
    }


def outlined(region: Mapping[str, Any], mask: Mask) -> OutlinedRegion:
    return OutlinedRegion(**region, outline=[ring.tolist() for ring in rings(mask)])


def model_reply(model: Row) -> Model:
    return Model(
        version=model.version,
        recipe=model.recipe["name"],
        cases=model.cases,
        labels=list(model.labels.values()),
        grid_mm=model.grid_mm,
        created_at=model.created_at,
    )


def job_reply(backend: Backend, job: Row) -> Job:
    failed = (
        list_remarks(backend, job.id, "failed", limit=_ERRORS_IN_A_JOB)
        if job.counts.get("failed")
        else []
    )
    result = job.result if job.state == "succeeded" else None
    return Job(
        **{**job._mapping, "result": result},
        errors=[JobError.model_validate(each) for each in failed],
    )


def accepted(backend: Backend, response: Response, job_id: str) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return job_reply(backend, read_job(backend, job_id))


def page(rows: Sequence[Row], limit: int, item: Callable[[Row], T]) -> Page[T]:
    """`rows` were fetched with a limit of one more, which tells whether there is another page."""
    more = len(rows) > limit
    return Page(
        items=[item(row) for row in rows[:limit]], next=str(rows[limit - 1].id) if more else None
    )
