"""Check the key before any of the body is read, so that a stranger cannot make us store one."""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.keys import ADMINISTRATOR, Caller


def needs_key(scope: Scope) -> bool:
    return bool(scope["type"] == "http" and scope["path"].startswith("/v1/"))


def authenticating(app: ASGIApp) -> ASGIApp:
    async def authenticate(scope: Scope, receive: Receive, send: Send) -> None:
        if needs_key(scope):
            scope["state"]["caller"] = await _caller(scope)
        await app(scope, receive, send)

    return authenticate


async def _caller(scope: Scope) -> Caller:
    keys, entry = scope["state"]["resources"].keys, scope["state"]["entry"]
    scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise _refusal("missing_key", "Send an API key, as the header `Authorization: Bearer KEY`.")
    if keys.is_administrator(secret):
        entry.key_id = ADMINISTRATOR.key_id
        return ADMINISTRATOR
    key = await run_in_threadpool(keys.find, secret)
    if key is None:
        raise _refusal("unknown_key", "That is not a key of this server.")
    entry.key_id = key.id
    if key.revoked_at is not None:
        raise _refusal("revoked_key", "That key has been revoked. Ask for a new one.")
    return Caller(key.id, key.scopes, key.collections)


def _refusal(code: str, message: str) -> CasekinError:
    return CasekinError(code, message, Fault.UNAUTHENTICATED)
