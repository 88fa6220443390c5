"""Keys and the audit log."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from casekin_app.schemas.common import COLLECTION_NAME, Reply, Request

Scope: TypeAlias = Literal["search", "write", "admin", "identifiers"]


class NewKey(Request):
    name: str = Field(pattern=r"^[^\x00-\x1f]{1,100}$")
    """Whose it is."""
    scopes: list[Scope] = Field(min_length=1, max_length=4)
    collections: list[Annotated[str, Field(pattern=COLLECTION_NAME)]] | None = Field(
        None, max_length=1000
    )
    """Null means all."""


class Access(Reply):
    id: str
    scopes: list[Scope]
    collections: list[str] | None


class Key(Access):
    name: str
    created_at: datetime
    revoked_at: datetime | None


class IssuedKey(Key):
    key: str
    """Shown this once."""


class AuditEntry(Reply):
    at: datetime
    key_id: str | None
    address: str | None
    action: str
    collection: str | None
    status: int
    cases: list[str | None]
    """Those that were shown or changed. Null stands for one that has been deleted."""
