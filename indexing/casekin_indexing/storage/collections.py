"""Finding and locking collections, and noting what has changed in them."""

from collections.abc import Collection

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import changes, collections

_BY_NAME = sa.select(collections).where(collections.c.name == sa.bindparam("name"))


def find_collection(connection: sa.Connection, name: str) -> Row:
    row = connection.execute(_BY_NAME, {"name": name}).first()
    if row is None:
        message = f"There is no collection called {name!r}. Create it, or check the spelling."
        raise CasekinError("collection_not_found", message, Fault.MISSING)
    return row


def read_collection(connection: sa.Connection, collection_id: int, *, lock: bool = False) -> Row:
    """Every writer to a collection locks it first, so its cases' ids rise in commit order."""
    query = sa.select(collections).where(collections.c.id == collection_id)
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise CasekinError("collection_not_found", "The collection was deleted.", Fault.MISSING)
    return row


def lock_collection(connection: sa.Connection, name: str) -> Row:
    return read_collection(connection, find_collection(connection, name).id, lock=True)


def update_collection(connection: sa.Connection, collection_id: int, **values: object) -> Row:
    query = sa.update(collections).where(collections.c.id == collection_id).values(values)
    return connection.execute(query.returning(collections)).one()


def note_changes(
    connection: sa.Connection, collection_id: int, case_ids: Collection[int], *, edits: int = 0
) -> None:
    """Have every index read these cases again. `edits` counts towards the next fit."""
    if not case_ids:
        return
    counters = {"revision": collections.c.revision + 1, "edits": collections.c.edits + edits}
    revision = update_collection(connection, collection_id, **counters).revision
    entry = {"collection_id": collection_id, "revision": revision}
    connection.execute(sa.insert(changes), [{**entry, "case_id": case} for case in set(case_ids)])
