"""The resources that one process's services share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal

from casekin_indexing.services.pseudonyms import Pseudonyms
from casekin_indexing.services.sandbox import Sandbox
from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.database import Database, database_url
from casekin_indexing.storage.migrating import migrate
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
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as resources:
        database = Database(database_url(settings))
        resources.callback(database.engine.dispose)
        migrate(database)
        scratch = Scratch(settings.data_dir, role)
        resources.callback(scratch.release)
        sandbox = Sandbox(settings.threads, settings.decode_seconds)
        resources.callback(sandbox.close)
        blobs, queue, pseudonyms = Blobs(settings), Queue(database), Pseudonyms(database)
        yield Backend(settings, database, blobs, queue, pseudonyms, scratch, sandbox)
