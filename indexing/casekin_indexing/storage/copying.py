"""Copy every row of one database to another, of either kind."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import REGCLASS

from casekin_indexing.storage import pacs_tables  # noqa: F401 (It adds its tables to `schema`.)
from casekin_indexing.storage.tables import schema

_ROWS_AT_ONCE = 500
_SQLITE_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def copy_tables(source: sa.Connection, target: sa.Connection) -> None:
    """Both are at this release's version, and the target has no rows."""
    for table in schema.sorted_tables:
        query = table.select().execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
        # Not the highest id: a new case must not get a deleted one's, which counts as described.
        if table.dialect_options["sqlite"]["autoincrement"] and (last := _counter(source, table)):
            _set_counter(target, table, last)


def _counter(connection: sa.Connection, table: sa.Table) -> int | None:
    if connection.dialect.name == "sqlite":
        query = sa.select(_SQLITE_COUNTERS.c.seq).where(_SQLITE_COUNTERS.c.name == table.name)
    else:
        query = sa.select(sa.func.pg_sequence_last_value(_sequence(table)))
    last: int | None = connection.scalar(query)
    return last


def _set_counter(connection: sa.Connection, table: sa.Table, last: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(_SQLITE_COUNTERS.delete().where(_SQLITE_COUNTERS.c.name == table.name))
        connection.execute(_SQLITE_COUNTERS.insert().values(name=table.name, seq=last))
    else:
        connection.execute(sa.select(sa.func.setval(_sequence(table), last)))


def _sequence(table: sa.Table) -> sa.ColumnElement[str]:
    return sa.cast(sa.func.pg_get_serial_sequence(table.name, "id"), REGCLASS)
