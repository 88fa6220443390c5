"""Keys and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query

from casekin_app.access import Administrator, Member
from casekin_app.replies import page
from casekin_app.resources import Services
from casekin_app.routes.paging import Cursor, Limit
from casekin_app.schemas.common import Page
from casekin_app.schemas.keys import Access, AuditEntry, IssuedKey, Key, NewKey
from casekin_indexing.errors import CasekinError, Fault

router = APIRouter(tags=["keys"])


async def _over_all_collections(visit: Administrator) -> None:
    if visit.caller.collections is not None:
        raise CasekinError(
            "forbidden", "This call needs an admin key for all collections.", Fault.FORBIDDEN
        )


SERVER_ADMIN = Depends(_over_all_collections)


@router.get("/me")
def read_access(visit: Member) -> Access:
    """What the calling key may do."""
    caller = visit.caller
    reach = None if caller.collections is None else list(caller.collections)
    return Access(id=caller.key_id, scopes=list(caller.scopes), collections=reach)


@router.post("/keys", status_code=201, dependencies=[SERVER_ADMIN])
def create_key(services: Services, body: NewKey) -> IssuedKey:
    """Make a key. Only its hash is stored, so keep the reply."""
    row, secret = services.keys.create(body.name, body.scopes, body.collections)
    return IssuedKey(**row._mapping, key=secret)


@router.get("/keys", dependencies=[SERVER_ADMIN])
def list_keys(services: Services) -> Page[Key]:
    """Every key that was made, without its secret."""
    return Page(items=[Key.model_validate(row) for row in services.keys.all()])


@router.delete("/keys/{id}", status_code=204, dependencies=[SERVER_ADMIN])
def revoke_key(services: Services, id: Annotated[str, Path(description="The key's id.")]) -> None:
    """Revoke a key. Its next call is refused, on every API process."""
    services.keys.revoke(id)


@router.get("/audit", dependencies=[SERVER_ADMIN])
def read_audit(
    services: Services,
    collection: str | None = None,
    key: Annotated[str | None, Query(description="A key's id.")] = None,
    limit: Limit = 100,
    cursor: Cursor = 0,
) -> Page[AuditEntry]:
    """Who searched, saw, changed or deleted what, and who was refused; the newest first."""
    found = services.audit.read(
        before=cursor or None, limit=limit + 1, collection=collection, key_id=key
    )
    cases = {row.id: names for row, names in found}
    return page(
        [row for row, _ in found],
        limit,
        lambda row: AuditEntry(**row._mapping, cases=cases[row.id]),
    )
