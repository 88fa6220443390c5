"""STOW-RS: a PACS or a modality stores instances in a collection's inbox."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Path, Request, Response

from casekin_app.access import WRITE, CollectionName
from casekin_app.resources import Services
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.collections import collection_id
from casekin_indexing.services.inbox.receiving import receiving
from casekin_indexing.services.inbox.screening import Screened
from casekin_indexing.services.pacs import multipart
from casekin_indexing.services.pacs.dicomweb import JSON

router = APIRouter(prefix="/collections/{name}/dicomweb", tags=["PACS"], dependencies=[WRITE])

OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0xA700, 0xC000

_STORED, _FAILED, _OTHER_FAILURES = "00081199", "00081198", "0008119A"
_CLASS, _INSTANCE, _REASON = "00081150", "00081155", "00081197"
_ANSWERS = {200: "All were stored.", 202: "Some were stored.", 409: "None was stored."}
_DESCRIBED: dict[str, Any] = {
    "response_class": Response,
    "responses": {code: {"description": d, "content": {JSON: {}}} for code, d in _ANSWERS.items()},
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "content": {"multipart/related": {"schema": {"type": "string", "format": "binary"}}},
        }
    },
}


@router.post("/studies", **_DESCRIBED)
def store_instances(services: Services, name: CollectionName, request: Request) -> Response:
    """Store DICOM instances. Each series is joined with its outlines after a quiet period."""
    return _store(services.backend, name, request, None)


@router.post("/studies/{study_uid}", **_DESCRIBED)
def store_study(
    services: Services,
    name: CollectionName,
    study_uid: Annotated[str, Path(description="Instances of other studies are refused.")],
    request: Request,
) -> Response:
    """Store the instances of one study."""
    return _store(services.backend, name, request, study_uid)


def status_of(error: CasekinError) -> int:
    """DICOM's number for a refusal."""
    return CANNOT_UNDERSTAND if error.fault is Fault.INVALID else OUT_OF_RESOURCES


def _store(backend: Backend, name: str, request: Request, study: str | None) -> Response:
    outcomes: dict[str, list[dict[str, Any]]] = {_STORED: [], _FAILED: [], _OTHER_FAILURES: []}
    headers: dict[str, str] = {}
    content_type = request.headers.get("Content-Type", "")
    with (
        receiving(backend, collection_id(backend, name)) as receiver,
        backend.scratch.folder() as folder,
    ):
        for path in multipart.parts(content_type, _body(request), folder):
            screened = receiver.screen(path)
            path.unlink()
            item = _reference(screened)
            if refusal := screened.refused or _of_other_study(screened, study):
                item[_REASON] = {"vr": "US", "Value": [status_of(refusal)]}
                outcomes[_FAILED if screened.summary else _OTHER_FAILURES].append(item)
                headers.setdefault("Warning", f"299 casekin {json.dumps(refusal.message)}")
            else:
                # What is ignored counts as stored, or its sender would try for ever.
                receiver.keep(screened)
                outcomes[_STORED].append(item)
    document = {tag: {"vr": "SQ", "Value": items} for tag, items in outcomes.items() if items}
    if not document:
        raise CasekinError("empty_request", "The body has no part. Send at least one instance.")
    status = 409 if _STORED not in document else 202 if len(document) > 1 else 200
    return Response(json.dumps(document), status, headers, JSON)


def _body(request: Request) -> Iterator[bytes]:
    chunks = request.stream()

    async def following() -> bytes | None:
        return await anext(chunks, None)

    return iter(lambda: from_thread.run(following), None)


def _reference(screened: Screened) -> dict[str, Any]:
    if (summary := screened.summary) is None:
        return {}
    uids = {_CLASS: summary.sop_class_uid, _INSTANCE: summary.instance_uid}
    return {tag: {"vr": "UI", "Value": [uid]} for tag, uid in uids.items()}


def _of_other_study(screened: Screened, study: str | None) -> CasekinError | None:
    if screened.summary is None or study in (None, screened.summary.study_uid):
        return None
    return CasekinError("other_study", "An instance is not of the study in the URL.")
