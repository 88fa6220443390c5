"""API keys. Only their hashes are stored, and each is limited to some scopes and collections."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import sqlalchemy as sa
from filelock import FileLock

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.settings import Settings
from casekin_indexing.storage.database import Database, Row
from casekin_indexing.storage.tables import keys, now

Scope: TypeAlias = Literal["search", "write", "admin", "identifiers"]


@dataclass(frozen=True)
class Caller:
    key_id: str
    scopes: Collection[Scope]
    collections: Collection[str] | None
    """None means all."""

    def reaches(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections

    def require(self, scopes: Collection[Scope], collection: str | None = None) -> None:
        """Any one of `scopes` will do, and `admin` does for `search` and `write`."""
        if collection is not None and not self.reaches(collection):
            raise CasekinError("forbidden", "This key is not for that collection.", Fault.FORBIDDEN)
        allowed = {*self.scopes, *(("search", "write") if "admin" in self.scopes else ())}
        if allowed.isdisjoint(scopes):
            message = f"This call needs a key with the scope {' or '.join(scopes)}."
            raise CasekinError("forbidden", message, Fault.FORBIDDEN)


ADMINISTRATOR = Caller("admin", get_args(Scope), None)


def admin_key(settings: Settings) -> str:
    """The one in the settings, or else one that is made once and kept for the folder's owner."""
    if settings.admin_key is not None:
        return settings.admin_key.get_secret_value()
    path = settings.admin_key_file
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.read_text().strip():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                file.write(_new_secret() + "\n")
        return path.read_text().strip()


class Keys:
    def __init__(self, database: Database, administrator: str) -> None:
        self._database = database
        self._administrator = _digest(administrator)

    def is_administrator(self, secret: str) -> bool:
        return hmac.compare_digest(_digest(secret), self._administrator)

    def find(self, secret: str) -> Row | None:
        """The key's row, even if it is revoked."""
        with self._database.reading() as connection:
            return connection.execute(
                sa.select(keys).where(keys.c.digest == _digest(secret))
            ).first()

    def create(
        self, name: str, scopes: Sequence[Scope], collections: Sequence[str] | None
    ) -> tuple[Row, str]:
        """The key's row and its secret, which cannot be had again."""
        secret = _new_secret()
        row = {
            "id": secrets.token_hex(6),
            "name": name,
            "scopes": scopes,
            "collections": collections,
        }
        with self._database.writing() as connection:
            insert = sa.insert(keys).values(digest=_digest(secret), **row)
            return connection.execute(insert.returning(keys)).one(), secret

    def all(self) -> Sequence[Row]:
        with self._database.reading() as connection:
            return connection.execute(sa.select(keys).order_by(keys.c.created_at)).all()

    def revoke(self, key_id: str) -> None:
        revoked_at = sa.func.coalesce(keys.c.revoked_at, sa.literal(now(), keys.c.revoked_at.type))
        with self._database.writing() as connection:
            query = sa.update(keys).where(keys.c.id == key_id).values(revoked_at=revoked_at)
            if not connection.execute(query).rowcount:
                raise CasekinError("key_not_found", f"There is no key {key_id!r}.", Fault.MISSING)


def _new_secret() -> str:
    return "ck_" + secrets.token_urlsafe(32)


def _digest(secret: str) -> str:
    """A secret of 256 random bits needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
