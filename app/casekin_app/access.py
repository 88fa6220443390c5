"""What each route asks of the caller's key."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer

from casekin_indexing.services.audit import Entry
from casekin_indexing.services.keys import Caller, Scope

BEARER = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")
"""Declares the scheme in the OpenAPI description. The key itself is checked by the middleware."""


@dataclass(frozen=True)
class Visit:
    """Who is calling, and the audit entry that their call will leave."""

    caller: Caller
    entry: Entry

    def saw(self, *case_ids: int) -> None:
        self.entry.case_ids.extend(case_ids)

    def enter(self, collection: str, *scopes: Scope) -> None:
        """For a route that does not have its collection in its path."""
        self.entry.collection = collection
        self.caller.require(scopes, collection)


def _needing(*scopes: Scope) -> Any:
    async def check(request: Request) -> Visit:
        visit = Visit(request.state.caller, request.state.entry)
        visit.caller.require(scopes, request.path_params.get("name"))
        return visit

    return Depends(check)


SEARCH = _needing("search")
WRITE = _needing("write")
ADMIN = _needing("admin")
SEARCH_OR_WRITE = _needing("search", "write")

Reader = Annotated[Visit, SEARCH]
Writer = Annotated[Visit, WRITE]
Administrator = Annotated[Visit, ADMIN]
Member = Annotated[Visit, SEARCH_OR_WRITE]

CollectionName = Annotated[str, Path(description="The collection's name.")]
CaseId = Annotated[str, Path(description="The case's id.")]
