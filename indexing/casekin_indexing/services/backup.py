"""Back up a running service into a folder: an SQLite file, the blobs, and their checksums.

Nothing is locked. The rows are of one moment, and the blobs are exactly those that they name. If a
deletion or a new model takes one away before it is copied, a later moment is taken instead.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.limits import MIB
from casekin_indexing.services.inbox.entries import IS_KEPT, blob_prefix
from casekin_indexing.services.uploads import archive_key
from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import Blobs, MissingBlob
from casekin_indexing.storage.copying import copy_tables
from casekin_indexing.storage.database import Database, database_url, in_chunks, sqlite_url
from casekin_indexing.storage.images import IS_USED
from casekin_indexing.storage.migrating import migrate_tables, standing
from casekin_indexing.storage.pacs_tables import arrivals, instances
from casekin_indexing.storage.pairing import pair, unpair
from casekin_indexing.storage.pixels import pixels_key
from casekin_indexing.storage.tables import cases, descriptors, images, models, uploads, workers

DATABASE, STORE, CHECKSUMS = "casekin.db", "store", "SHA256SUMS"
TRANSFERS_AT_ONCE = 8
_MOMENTS_TRIED = 20

Progress: TypeAlias = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Contents:
    cases: int
    blobs: int
    lost: Collection[str] = ()
    """Keys that the database names and the store does not have."""


def back_up(settings: Settings, folder: Path, progress: Progress) -> Contents:
    if folder.exists() and any(folder.iterdir()):
        message = f"{folder} is not empty. Give each backup a new folder."
        raise CasekinError("not_empty", message, Fault.CONFLICT)
    with closing(_live_database(settings)) as database:
        blobs = Blobs(settings)
        pair(database, blobs)
        folder.mkdir(parents=True, exist_ok=True)
        copies = _Copies(blobs, folder / STORE, progress)
        # Most of the copying comes first, so that the moment is held open only briefly.
        with database.reading() as connection:
            keys = set(named_blobs(connection))
        missing = copies.fetch(keys)
        for _ in range(_MOMENTS_TRIED):
            with database.reading() as connection:
                keys = set(named_blobs(connection))
                missing, missing_before = copies.fetch(keys), missing
                if missing <= missing_before:  # Still named, so they were lost and not deleted.
                    progress("copying the database", 0, 0)
                    count = _write_rows(connection, folder / DATABASE)
                    break
        else:
            message = "Cases were deleted faster than they could be copied. Try again later."
            raise CasekinError("collection_busy", message, Fault.UNAVAILABLE)
    copies.keep_only(keys)
    _seal(folder, copies.digests)
    return Contents(count, len(copies.digests), sorted(missing))


def named_blobs(connection: sa.Connection) -> Iterator[str]:
    used = sa.select(images.c.collection_id, images.c.digest).where(IS_USED)
    for row in connection.execute(used.execution_options(yield_per=10_000)):
        yield pixels_key(*row)
    for column in (models.c.file, descriptors.c.vocabulary):
        yield from connection.scalars(sa.select(column).where(column.is_not(None)))
    for row in connection.execute(uploads.select().where(uploads.c.job_id.is_not(None))):
        yield archive_key(row.collection_id, row.id)
    waiting = sa.select(arrivals.c.collection_id, arrivals.c.id, instances.c.digest).join(instances)
    for owner, arrival, digest in connection.execute(waiting.where(IS_KEPT)):
        yield f"{blob_prefix(owner, arrival)}/{digest}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _live_database(settings: Settings) -> Database:
    """Never migrated here, since a backup is what one wants before an upgrade."""
    database = Database(database_url(settings))
    found = "empty"
    if not database.is_sqlite or Path(str(database.url.database)).exists():
        with database.reading() as connection:
            found = standing(connection)
    if found == "empty":
        message = "There is no database here. Check CASEKIN_DATA_DIR and CASEKIN_DATABASE_URL."
        raise CasekinError("no_database", message, Fault.MISSING)
    if found == "older":
        message = "The database is an earlier release's. Back it up with that release."
        raise CasekinError("older_database", message, Fault.CONFLICT)
    return database


class _Copies:
    def __init__(self, blobs: Blobs, folder: Path, progress: Progress) -> None:
        self._blobs, self._folder, self._progress = blobs, folder, progress
        self.digests: dict[str, str] = {}

    def fetch(self, keys: set[str]) -> set[str]:
        """Copy those that are not here yet, and return those that the store does not have."""
        wanted, done = sorted(keys - self.digests.keys()), 0
        with ThreadPoolExecutor(TRANSFERS_AT_ONCE) as pool:
            for chunk in in_chunks(wanted, 256):
                self._progress("copying files", done, len(wanted))
                done += len(list(pool.map(self._copy, chunk)))
        return keys - self.digests.keys()

    def keep_only(self, keys: set[str]) -> None:
        for key in self.digests.keys() - keys:
            (self._folder / key).unlink()
            del self.digests[key]

    def _copy(self, key: str) -> None:
        path, digest = self._folder / key, hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._blobs.open(key) as blob, path.open("wb") as copy:
                while piece := blob.read(8 * MIB):
                    digest.update(piece)
                    copy.write(piece)
        except MissingBlob:
            path.unlink(missing_ok=True)
        else:
            self.digests[key] = digest.hexdigest()


def _write_rows(source: sa.Connection, path: Path) -> int:
    """Returns the number of cases."""
    with closing(Database(sqlite_url(path))) as copy, copy.migrating() as target:
        migrate_tables(target)
        copy_tables(source, target)
        target.execute(workers.delete())
        unpair(target)
        return count_cases(target)


def count_cases(connection: sa.Connection) -> int:
    return connection.scalars(sa.select(sa.func.count()).select_from(cases)).one()


def _seal(folder: Path, digests: dict[str, str]) -> None:
    """The checksums come last, so a backup that has them is whole."""
    unfinished = folder / f"{CHECKSUMS}.part"
    with unfinished.open("w") as file:
        file.write(f"{file_digest(folder / DATABASE)}  {DATABASE}\n")
        file.writelines(f"{digest}  {STORE}/{key}\n" for key, digest in sorted(digests.items()))
    os.sync()
    unfinished.rename(folder / CHECKSUMS)
    os.sync()
