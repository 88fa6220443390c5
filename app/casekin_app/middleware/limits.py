"""Refuse quickly what is too much: requests at once, and bytes in a body."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casekin_app.middleware.authentication import needs_key
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.limits import GIB, MAX_FILE_BYTES, MIB, require_within
from casekin_indexing.services.uploads import MAX_PART_BYTES

_MAX_ARCHIVE_BYTES = 64 * GIB
_MAX_OTHER_BYTES = MIB


class Limits:
    def __init__(self, app: ASGIApp, max_requests: int) -> None:
        self._app = app
        self._places = max_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not needs_key(scope):
            await self._app(scope, receive, send)
            return
        if b"%00" in scope["query_string"] or "\0" in scope["path"]:
            raise CasekinError("invalid_request", "The URL holds a null character.")
        if not self._places:
            raise CasekinError(
                "overloaded", "The server is busy. Try again shortly.", Fault.OVERLOADED
            )
        self._places -= 1
        try:
            await self._app(scope, _limited(scope, receive), send)
        finally:
            self._places += 1


def _limited(scope: Scope, receive: Receive) -> Receive:
    headers = Headers(scope=scope)
    if scope["method"] == "PUT":
        limit = MAX_PART_BYTES
    elif not headers.get("content-type", "").lower().startswith("multipart/"):
        limit = _MAX_OTHER_BYTES  # These are read into memory, and files are not.
    else:
        is_bulk = "/dicomweb/" in scope["path"] or scope["path"].endswith("/batches")
        limit = _MAX_ARCHIVE_BYTES if is_bulk else 2 * MAX_FILE_BYTES

    def check(size: int) -> None:
        require_within(
            size, limit, "bytes in this request", "Send files as a form, and archives in parts."
        )

    check(int(headers.get("content-length", 0)))
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return counting
