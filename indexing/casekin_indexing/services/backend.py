"""The resources that one process's services share."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Literal

from filelock import FileLock

from casekin_indexing.services.pseudonyms import Pseudonyms
from casekin_indexing.services.sandbox import Sandbox
from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.database import Database, database_url
from casekin_indexing.storage.migrating import migrate
from casekin_indexing.storage.pairing import pair
from casekin_indexing.storage.queue import Queue
from casekin_indexing.storage.scratch import Scratch


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    blobs: Blobs
    queue: Queue
    pseudonyms: Pseudonyms
    scratch: Scratch
    sandbox: Sandbox


@contextmanager
def open_backend(settings: Settings, role: Literal["api", "worker", "tool"]) -> Iterator[Backend]:
    """Migrate the database and connect to everything."""
    with ExitStack() as resources:
        database = resources.enter_context(open_database(settings))
        blobs = Blobs(settings)
        pair(database, blobs)
        scratch = Scratch(settings.data_dir, role)
        resources.callback(scratch.release)
        # Uploads take at most `threads` decoders, so a search always finds one.
        sandbox = Sandbox(settings.threads + 1, settings.decode_seconds)
        resources.callback(sandbox.close)
        queue, pseudonyms = Queue(database), Pseudonyms(database)
        yield Backend(settings, database, blobs, queue, pseudonyms, scratch, sandbox)


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """The database alone, migrated."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(Database(database_url(settings))) as database:
        # SQLite does not wait its turn when two processes switch a new file to its log.
        with FileLock(settings.data_dir / "migrate.lock"):
            migrate(database)
        yield database
