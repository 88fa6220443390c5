import pytest
from pydantic import ValidationError

from casekin_app.serving import _check_certificate
from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.database import database_url


@pytest.mark.parametrize(
    "url", ["mysql://u:secret@host/db", "postgresql://u:secret@host:port/db", "secret", "sqlite://"]
)
def test_a_bad_database_url_is_refused_without_quoting_it(url):
    with pytest.raises(CasekinError, match="CASEKIN_DATABASE_URL") as refusal:
        database_url(Settings(database_url=url))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("url", ["s3://", "s3://bucket//prefix", "file://relative", "/a/folder"])
def test_a_bad_store_url_is_refused(url):
    with pytest.raises(CasekinError, match="CASEKIN_STORE_URL"):
        Blobs(Settings(store_url=url))


def test_an_origin_that_no_browser_would_send_is_refused(monkeypatch):
    monkeypatch.setenv("CASEKIN_CORS_ORIGINS", "https://viewer.example/")
    with pytest.raises(ValidationError, match="not an origin"):
        Settings()


def test_a_file_that_is_no_certificate_is_refused_by_name(tmp_path):
    (path := tmp_path / "notes.txt").write_text("Not PEM.")
    with pytest.raises(CasekinError, match=r"notes\.txt"):
        _check_certificate(path, path)
