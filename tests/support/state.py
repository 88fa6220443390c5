"""Look behind a server's API, at what its database and its store hold."""

import os
from contextlib import closing, contextmanager
from unittest import mock

from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.database import Database, database_url
from casekin_indexing.storage.tables import schema
from tests.support.collections import lesion


@contextmanager
def settings_of(process):
    with mock.patch.dict(os.environ, process.environment, clear=True):
        yield Settings()


@contextmanager
def database_of(process):
    with settings_of(process) as settings, closing(Database(database_url(settings))) as database:
        yield database


def all_rows(process):
    """By table, in a fixed order."""
    with database_of(process) as database, database.reading() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in schema.sorted_tables
        }


def all_blobs(process):
    with settings_of(process) as settings:
        blobs = Blobs(settings)
        return {key: blobs.get(key) for key in blobs.sizes("collections")}


def answers(client, collection):
    """The whole replies to a few searches."""
    return [client.search(collection, k=50, **lesion(number)) for number in (500, 501, 502)]
