"""Batches: a ZIP, sent whole or in parts."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Response, UploadFile
from pydantic import Field

from casekin_app.access import WRITE, CollectionName
from casekin_app.forms import MULTIPART, JsonText, json_object
from casekin_app.replies import accepted
from casekin_app.resources import Services
from casekin_app.schemas.common import Request
from casekin_app.schemas.jobs import Job, Upload
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.errors import CasekinError
from casekin_indexing.services import batch_ingest, uploads
from casekin_indexing.services.collections import collection_id

router = APIRouter(prefix="/collections/{name}", tags=["batches"], dependencies=[WRITE])

_UPLOAD_NAME = r"^[A-Za-z0-9_-]{1,64}$"
UploadName = Annotated[
    str, Path(pattern=_UPLOAD_NAME, description="Your choice, such as the ZIP's SHA-256.")
]


class BatchForm(Request):
    archive: UploadFile | None = None
    """A ZIP, with or without a manifest."""
    upload: str | None = Field(None, pattern=_UPLOAD_NAME)
    """In place of `archive`: the name of a ZIP that was sent in parts."""
    columns: JsonText | None = None
    """From Casekin's names to the manifest's, such as `{"label": "Diagnosis"}`."""
    manifest: str | None = Field(None, max_length=1000)
    """Which file is the manifest, where the ZIP holds several tables."""
    dry_run: bool = False
    """Read everything and store nothing. The job's remarks say what would happen."""


@router.post("/batches", status_code=202)
def add_batch(
    services: Services,
    name: CollectionName,
    form: Annotated[BatchForm, MULTIPART],
    response: Response,
) -> Job:
    """Ingest a ZIP. A bad item fails alone, and sending a batch again doubles nothing."""
    backend, columns = services.backend, json_object(form.columns, "columns")
    if not all(isinstance(theirs, str) for theirs in columns.values()):
        raise CasekinError(
            "invalid_request", "columns must map each name to the name of one column."
        )
    owner = collection_id(backend, name)
    if form.archive is not None and form.upload is None:
        upload_id = uploads.stage(backend, owner, form.archive.file)
    elif form.upload is not None and form.archive is None:
        upload_id = uploads.join_parts(backend, owner, form.upload)
    else:
        raise CasekinError(
            "invalid_request", "Send either a ZIP as archive, or the name of an upload."
        )
    options = BatchOptions(columns=columns, manifest=form.manifest)
    return accepted(
        backend,
        response,
        batch_ingest.submit_batch(backend, owner, upload_id, options, dry_run=form.dry_run),
    )


@router.put("/uploads/{upload}/{part}", status_code=204)
def upload_part(
    services: Services,
    name: CollectionName,
    upload: UploadName,
    part: Annotated[int, Path(ge=1, le=uploads.MAX_PARTS)],
    data: Annotated[bytes, Body(media_type="application/octet-stream")],
) -> None:
    """Send one part of a large ZIP, of up to 64 MiB. Parts are kept for 24 hours."""
    uploads.put_part(services.backend, collection_id(services.backend, name), upload, part, data)


@router.get("/uploads/{upload}")
def read_upload(services: Services, name: CollectionName, upload: UploadName) -> Upload:
    """The parts that have arrived, so that an interrupted upload can go on."""
    return Upload(
        parts=uploads.part_sizes(services.backend, collection_id(services.backend, name), upload)
    )
