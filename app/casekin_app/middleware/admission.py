"""Answer 429 at once when the process is full, and keep half of it for searching and reading."""

import re

from starlette.types import ASGIApp, Receive, Scope, Send

from casekin_app.middleware.authentication import needs_key
from casekin_indexing.errors import CasekinError, Fault

_BULK = re.compile(r"/v1/collections/[^/]+/(cases|batches|uploads/.*|dicomweb/.*)")


class Admission:
    def __init__(self, app: ASGIApp, max_requests: int) -> None:
        self._app = app
        self._places = max_requests
        self._bulk_places = max(1, max_requests // 2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not needs_key(scope):
            await self._app(scope, receive, send)
            return
        bulk = scope["method"] in ("POST", "PUT") and bool(_BULK.fullmatch(scope["path"]))
        if not self._places or (bulk and not self._bulk_places):
            message = "The server is busy. Try again shortly."
            raise CasekinError("overloaded", message, Fault.OVERLOADED)
        self._places -= 1
        self._bulk_places -= bulk
        try:
            await self._app(scope, receive, send)
        finally:
            self._places += 1
            self._bulk_places += bulk
