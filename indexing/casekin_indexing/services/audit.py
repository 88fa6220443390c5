"""Who searched, saw, changed or deleted what, and who was refused."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime

import sqlalchemy as sa

from casekin_indexing.storage.database import Database, Row, in_chunks
from casekin_indexing.storage.tables import audit, cases, now

_MAX_UNWRITTEN = 100_000


@dataclass(kw_only=True)
class Entry:
    at: datetime = field(default_factory=now)
    key_id: str | None = None
    address: str | None = None
    action: str = ""
    collection: str | None = None
    status: int = 0
    case_ids: list[int] = field(default_factory=list)


class AuditLog:
    """Entries are written in groups by `flush`, so that no search waits for the disk."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unwritten: deque[Entry] = deque(maxlen=_MAX_UNWRITTEN)
        self._flushing = threading.Lock()

    def add(self, entry: Entry) -> None:
        self._unwritten.append(entry)

    def flush(self) -> None:
        with self._flushing:
            entries = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            if not entries:
                return
            try:
                with self._database.writing() as connection:
                    connection.execute(sa.insert(audit), [asdict(entry) for entry in entries])
            except BaseException:
                self._unwritten.extendleft(reversed(entries))
                raise

    def read(
        self, *, before: int | None, limit: int, collection: str | None, key_id: str | None
    ) -> Sequence[tuple[Row, list[str | None]]]:
        """The newest first, each with its cases' ids. A case that has been deleted is None."""
        self.flush()
        query = sa.select(audit).order_by(audit.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(audit.c.id < before)
        for column, value in ((audit.c.collection, collection), (audit.c.key_id, key_id)):
            if value is not None:
                query = query.where(column == value)
        names: dict[int, str] = {}
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
            for ids in in_chunks(list({each for row in rows for each in row.case_ids})):
                named = sa.select(cases.c.id, cases.c.name).where(cases.c.id.in_(ids))
                names.update(connection.execute(named).tuples().all())
        return [(row, [names.get(each) for each in row.case_ids]) for row in rows]
