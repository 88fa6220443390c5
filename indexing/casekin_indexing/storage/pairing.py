"""A store belongs to one database. Keys are row ids, so two would delete each other's blobs."""

import secrets

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.storage import tables
from casekin_indexing.storage.blobs import MARK, Blobs, MissingBlob
from casekin_indexing.storage.database import Database, insert_new

_OURS = tables.secrets.c.name == "store"


def pair(database: Database, blobs: Blobs) -> None:
    """Mark a new store as this database's, and refuse any store but that one."""
    fresh = secrets.token_hex(16).encode()
    with database.writing() as connection:
        insert_new(connection, tables.secrets, [{"name": "store", "value": fresh}])
        ours = connection.scalars(sa.select(tables.secrets.c.value).where(_OURS)).one()
        may_move = ours == fresh or not connection.scalar(
            sa.select(sa.exists(tables.images.select()))
        )
    try:
        if blobs.get(MARK) == ours:
            return
        trouble = "The store belongs to another database."
    except MissingBlob:
        if may_move:
            blobs.put({MARK: ours})
            return
        trouble = "The store does not hold this database's images."
    advice = "Give every process the same CASEKIN_DATABASE_URL and CASEKIN_STORE_URL."
    raise CasekinError("wrong_store", f"{trouble} {advice}", Fault.CONFLICT)


def unpair(connection: sa.Connection) -> None:
    """For a copy of a database, which must not pass for the original."""
    connection.execute(sa.delete(tables.secrets).where(_OURS))
