import io
import os
import shutil
from contextlib import closing, suppress

import pytest

from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import MARK, Blobs, MissingBlob
from casekin_indexing.storage.database import Database, sqlite_url
from casekin_indexing.storage.migrating import migrate_tables
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.pairing import pair
from casekin_indexing.storage.tables import images
from tests.support.server import Process
from tests.support.state import settings_of


def local(folder):
    return Blobs(Settings(data_dir=folder, store_url=None))


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path):
    store = request.getfixturevalue("s3").new_store() if request.param == "s3" else {}
    with settings_of(Process(tmp_path, **store)) as settings:
        opened = Blobs(settings)
    opened.put({MARK: b"ours"})
    return opened


def test_a_large_blob_can_be_read_at_any_place_and_deleted(blobs):
    data = os.urandom(9 << 20)
    blobs.put({"a/1": io.BytesIO(data), "a/2": b"", "ab/1": b"other"})
    with blobs.open("a/1") as file:
        file.seek(-5, os.SEEK_END)
        assert file.read() == data[-5:]
        file.seek(8 << 20)
        assert file.read(300_000) == data[8 << 20 :][:300_000]
    assert blobs.sizes("a") == {"a/1": len(data), "a/2": 0}
    blobs.delete_under("a")
    with pytest.raises(MissingBlob):
        blobs.get("a/1")
    assert blobs.get("ab/1") == b"other"


def test_a_store_that_has_gone_is_an_outage_even_if_a_parser_hides_it(tmp_path):
    blobs = local(tmp_path)
    blobs.put({MARK: b"ours", "a": b"content"})
    with pytest.raises(Outage), blobs.open("a") as file, suppress(CasekinError):
        shutil.rmtree(tmp_path / "store")
        file.read()


def test_s3_without_credentials_is_refused_before_any_request(tmp_path):
    process = Process(tmp_path, store_url="s3://bucket")
    with settings_of(process) as settings, pytest.raises(CasekinError, match="AWS_ACCESS_KEY_ID"):
        Blobs(settings)


def test_a_store_serves_one_database_and_a_database_one_store(tmp_path):
    with (
        closing(Database(sqlite_url(tmp_path / "first.db"))) as first,
        closing(Database(sqlite_url(tmp_path / "second.db"))) as second,
    ):
        for database in (first, second):
            with database.migrating() as connection:
                migrate_tables(connection)
                connection.execute(images.insert().values(collection_id=1, digest="0"))
        pair(first, local(tmp_path))
        pair(first, local(tmp_path))
        with pytest.raises(CasekinError, match="another database"):
            pair(second, local(tmp_path))
        with pytest.raises(CasekinError, match="does not hold"):
            pair(first, local(tmp_path / "elsewhere"))
