"""Every error as an RFC 9457 problem document."""

from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from casekin_app.schemas.common import Problem
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.storage.outage import Outage

log = structlog.get_logger()

MEDIA_TYPE = "application/problem+json"

_STATUS = {
    Fault.INVALID: 422,
    Fault.TOO_LARGE: 413,
    Fault.MISSING: 404,
    Fault.CONFLICT: 409,
    Fault.UNAUTHENTICATED: 401,
    Fault.FORBIDDEN: 403,
    Fault.OVERLOADED: 429,
    Fault.UNAVAILABLE: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}

_DOCUMENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused.", "content": _DOCUMENT},
    "5XX": {"description": "The service could not answer.", "content": _DOCUMENT},
}


def problem(status: int, code: str, detail: str, choices: tuple[str, ...] = ()) -> Response:
    text = detail.encode(errors="replace").decode()  # It may quote half of a surrogate pair.
    title = HTTPStatus(status).phrase
    body = Problem(title=title, status=status, code=code, detail=text, choices=list(choices))
    return Response(body.model_dump_json(), status, _HEADERS.get(status), MEDIA_TYPE)


def as_problem(error: Exception) -> Response:
    # FastAPI wraps whatever is raised while it reads a body.
    if isinstance(error, HTTPException) and isinstance(error.__cause__, CasekinError | OSError):
        error = error.__cause__
    if isinstance(error, OSError):
        error = Outage.of("data folder", error)
    if isinstance(error, Outage):
        log.warning("outage", code=error.code, cause=error.cause)
    if isinstance(error, CasekinError):
        return problem(_STATUS[error.fault], error.code, error.message, error.choices)
    if isinstance(error, RequestValidationError):
        faults = (f"{_place(fault['loc'])}: {fault['msg']}" for fault in error.errors()[:5])
        return problem(422, "invalid_request", "; ".join(faults) + ".")
    if isinstance(error, HTTPException):
        response = problem(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail
        )
        response.headers.update(error.headers or {})
        return response
    return problem(500, "internal_error", "Casekin failed on this request. Its log has the cause.")


def handle_problems(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return as_problem(error)

    for kind in (CasekinError, RequestValidationError, HTTPException, OSError):
        app.add_exception_handler(kind, handle)


def _place(location: tuple[Any, ...]) -> str:
    return ".".join(map(str, location[1:] or location))
