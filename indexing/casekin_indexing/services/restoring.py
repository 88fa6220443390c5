"""Restore a backup into an empty database and store, of any kind."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import open_database
from casekin_indexing.services.backup import (
    CHECKSUMS,
    DATABASE,
    STORE,
    TRANSFERS_AT_ONCE,
    Contents,
    Progress,
    count_cases,
    file_digest,
)
from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.copying import copy_tables
from casekin_indexing.storage.database import Database, database_url, in_chunks, sqlite_url
from casekin_indexing.storage.migrating import migrate_tables, standing
from casekin_indexing.storage.pairing import pair
from casekin_indexing.storage.scratch import Scratch
from casekin_indexing.storage.tables import secrets

_LINE = re.compile(rf"([0-9a-f]{{64}})  ({re.escape(DATABASE)}|{STORE}(?:/\w[\w.-]*)+)\n", re.ASCII)


def restore(settings: Settings, folder: Path, progress: Progress) -> Contents:
    """The rows come last and all at once, so a restore that breaks off can be run again."""
    files = _listed_files(folder)
    keys = [name.removeprefix(f"{STORE}/") for name in files if name != DATABASE]
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    blobs = Blobs(settings)
    _require_empty(settings, blobs, set(keys))
    for done, (name, digest) in enumerate(files.items()):
        progress("checking", done, len(files))
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            raise _damaged(f"{name} is missing or has changed")

    with Scratch(settings.data_dir, "tool").folder() as scratch:
        # A copy is migrated, so that the backup stays as it is and may be read-only.
        shutil.copyfile(folder / DATABASE, scratch / DATABASE)
        with closing(Database(sqlite_url(scratch / DATABASE))) as backup:
            with backup.migrating() as connection:
                migrate_tables(connection)
            _put_blobs(blobs, folder / STORE, keys, progress)
            progress("copying the database", 0, 0)
            with open_database(settings) as database:
                with backup.reading() as source, database.migrating() as target:
                    copy_tables(source, target)
                    count = count_cases(target)
                pair(database, blobs)
    return Contents(count, len(keys))


def _listed_files(folder: Path) -> dict[str, str]:
    if not (folder / CHECKSUMS).is_file():
        raise _damaged(f"{folder} has no {CHECKSUMS}, so it is no backup or was never finished")
    files = {}
    with (folder / CHECKSUMS).open(errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not (found := _LINE.fullmatch(line)):
                raise _damaged(f"line {number} of {CHECKSUMS} is not one that Casekin wrote")
            files[found[2]] = found[1]
    if DATABASE not in files:
        raise _damaged(f"{CHECKSUMS} does not list {DATABASE}")
    return files


def _require_empty(settings: Settings, blobs: Blobs, keys: set[str]) -> None:
    with closing(Database(database_url(settings))) as database, database.reading() as connection:
        # Every server and worker leaves a secret there when it starts.
        if standing(connection) != "empty" and connection.scalar(
            sa.exists(secrets.select()).select()
        ):
            message = "Casekin has already run on this database. Restore into a new one."
            raise CasekinError("not_empty", message, Fault.CONFLICT)
    if not blobs.holds_only(keys):
        message = "The store is not empty. Restore into a new folder, bucket or prefix."
        raise CasekinError("not_empty", message, Fault.CONFLICT)


def _put_blobs(blobs: Blobs, folder: Path, keys: list[str], progress: Progress) -> None:
    def put(key: str) -> None:
        with (folder / key).open("rb") as file:
            blobs.put({key: file})

    done = 0
    with ThreadPoolExecutor(TRANSFERS_AT_ONCE) as pool:
        for chunk in in_chunks(keys, 256):
            progress("copying files", done, len(keys))
            done += len(list(pool.map(put, chunk)))


def _damaged(reason: str) -> CasekinError:
    return CasekinError("damaged_backup", f"The backup cannot be used: {reason}.")
