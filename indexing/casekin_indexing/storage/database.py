"""Connections and transactions, on SQLite or PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from casekin_indexing.storage.outage import Outage

Row: TypeAlias = sa.Row[*tuple[Any, ...]]
T = TypeVar("T")

_MIGRATION_LOCK = 0xCA5E
_SQLITE_PRAGMAS = (
    "busy_timeout=60000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
)
# A server that has vanished is noticed in half a minute, where the system would take hours.
_POSTGRES_PATIENCE = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path.resolve()))


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sqlite_url(settings.data_dir / "casekin.db")
    text = settings.database_url.get_secret_value()
    with suppress(ValueError, sa.exc.ArgumentError):  # Their text could quote the password.
        url = sa.make_url(text)
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return url.set(drivername="postgresql+psycopg")
    message = "CASEKIN_DATABASE_URL must be postgresql://USER@HOST:PORT/NAME or sqlite:///FILE."
    raise CasekinError("invalid_setting", message)


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url,
            hide_parameters=True,  # Or an error would put patients' data in the log.
            pool_size=8,
            max_overflow=24,
            pool_pre_ping=not self.is_sqlite,
            connect_args={} if self.is_sqlite else _POSTGRES_PATIENCE,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection on which every statement sees the same moment."""
        with self.glancing() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that commits when the block ends. Keep slow work out of it."""
        with self.glancing() as connection:
            if self.is_sqlite:
                # A deferred transaction fails at once when it meets a writer; this one waits.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # Or a machine that froze while it held a collection's lock would stop the others.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            yield connection
            connection.commit()

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A transaction that may change tables, and that no other of its kind overlaps."""
        with self.glancing() as connection:
            if self.is_sqlite:
                # SQLite alters a table by dropping it, which would cascade to the rows of others.
                connection.detach()
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield connection
            connection.commit()

    def forget_deleted(self) -> bool:
        """Empty SQLite's log, which holds earlier copies of the pages that a delete has zeroed.

        False if a long reader, such as a fit or a backup, still needs them. Waiting for it here
        would hold up every writer.
        """
        if not self.is_sqlite:
            return True
        with self.glancing() as connection:
            connection.detach()
            connection.exec_driver_sql("PRAGMA busy_timeout=250")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    @contextmanager
    def glancing(self) -> Iterator[sa.Connection]:
        """The cheapest connection, for a single query."""
        with reaching_database(), self.engine.connect() as connection:
            yield connection


@contextmanager
def reaching_database() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DataError, UnicodeEncodeError) as error:
        message = "A value holds characters or a number that the database cannot take."
        raise CasekinError("invalid_value", message) from error
    except (
        sa.exc.OperationalError,
        sa.exc.InterfaceError,
        sa.exc.InternalError,  # PostgreSQL has ended an idle session, or has become read-only.
        sa.exc.TimeoutError,
    ) as error:
        raise Outage.of("database", error) from error


def _configure_sqlite(connection: Any, record: Any) -> None:
    connection.isolation_level = None  # `reading` and `writing` say how a transaction begins.
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def insert_new(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert the rows that are not there yet."""
    if rows:
        insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
        connection.execute(insert(table).on_conflict_do_nothing(), rows)


def in_chunks(values: Sequence[T], size: int = 2000) -> Iterator[Sequence[T]]:
    """By default, as many values as one `IN` can safely take."""
    return (values[start : start + size] for start in range(0, len(values), size))
