"""The outermost layer: safe headers on every reply, and its log line, metrics and audit entry."""

import re
import time

import structlog
from prometheus_client import CollectorRegistry, Histogram
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casekin_app.middleware.authentication import needs_key
from casekin_app.problems import as_problem
from casekin_indexing.errors import CasekinError
from casekin_indexing.services.audit import Entry

log = structlog.get_logger()

_SAFE_HEADERS = {
    b"cache-control": b"no-store",
    b"content-security-policy": (
        b"default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
        b"form-action 'self'; frame-ancestors 'none'"
    ),
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
}
_COLLECTION = re.compile(r"/v1/collections/([\w.-]{1,64})(/|\Z)", re.ASCII)


class Recording:
    """Paths can hold a patient's id, so only route templates are ever written down."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "casekin_request_seconds",
            "Time to answer.",
            ("method", "route", "status"),
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = time.perf_counter()
        named = _COLLECTION.match(scope["path"])
        entry = scope["state"]["entry"] = Entry(
            address=(scope.get("client") or [None])[0], collection=named and named[1]
        )

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                entry.status = message["status"]
                present = {name for name, _ in message["headers"]}
                safe = [header for header in _SAFE_HEADERS.items() if header[0] not in present]
                if scope["scheme"] == "https":
                    safe.append((b"strict-transport-security", b"max-age=31536000"))
                message["headers"] = [*message["headers"], *safe]
            await send(message)

        try:
            await self._app(scope, receive, send_safely)
        except ClientDisconnect:
            entry.status = 499
        except Exception as error:
            if not isinstance(error, CasekinError):
                log.exception("request_failed")
            if not entry.status:
                await as_problem(error)(scope, receive, send_safely)
        finally:
            self._record(scope, entry, time.perf_counter() - began)

    def _record(self, scope: Scope, entry: Entry, seconds: float) -> None:
        route = scope.get("route")
        template, method = getattr(route, "path_format", "other"), scope["method"]
        if route and needs_key(scope):  # A route does not know the prefix that it is mounted under.
            template = "/v1" + template.removeprefix("/v1")
        self._seconds.labels(method, template, entry.status).observe(seconds)
        if not needs_key(scope):
            return
        # Following a job shows no case, and a progress bar does it several times a second.
        entry.action = route.name if route else method
        if entry.action == "read_job" and entry.status == 200:
            return
        log.info(
            "request",
            method=method,
            route=template,
            status=entry.status,
            ms=round(1000 * seconds, 1),
            key=entry.key_id,
        )
        if entry.status != 429:
            scope["state"]["resources"].audit.add(entry)
