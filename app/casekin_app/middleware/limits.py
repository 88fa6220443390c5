"""Refuse quickly a body that is too large, and a URL that no database could look up."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casekin_app.middleware.authentication import needs_key
from casekin_indexing.errors import CasekinError
from casekin_indexing.limits import GIB, MAX_FILE_BYTES, MIB, require_within
from casekin_indexing.services.uploads import MAX_PART_BYTES

_MAX_ARCHIVE_BYTES = 64 * GIB
_MAX_OTHER_BYTES = MIB


def limiting(app: ASGIApp) -> ASGIApp:
    async def limit(scope: Scope, receive: Receive, send: Send) -> None:
        if needs_key(scope):
            if b"%00" in scope["query_string"] or "\0" in scope["path"]:
                raise CasekinError("invalid_request", "The URL holds a null character.")
            receive = _limited(scope, receive)
        await app(scope, receive, send)

    return limit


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
