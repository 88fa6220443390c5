"""The DICOMweb servers that an administrator has named. Callers never supply a URL."""

from base64 import b64encode
from collections.abc import Sequence

import httpx
import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import Backend
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.pacs_tables import sources

_PUBLIC = (sources.c.name, sources.c.url, sources.c.created_at)


def basic(username: str, password: str) -> str:
    return "Basic " + b64encode(f"{username}:{password}".encode()).decode()


def add_source(backend: Backend, name: str, url: str, credentials: str | None) -> Row:
    row = {"name": name, "url": _checked_url(url), "credentials": credentials}
    try:
        with backend.database.writing() as connection:
            return connection.execute(sa.insert(sources).values(row).returning(*_PUBLIC)).one()
    except sa.exc.IntegrityError:
        message = f"There is already a source called {name!r}. Remove it first."
        raise CasekinError("source_exists", message, Fault.CONFLICT) from None


def list_sources(backend: Backend) -> Sequence[Row]:
    """Without their credentials."""
    with backend.database.reading() as connection:
        return connection.execute(sa.select(*_PUBLIC).order_by(sources.c.name)).all()


def find_source(backend: Backend, name: str) -> Row:
    with backend.database.reading() as connection:
        row = connection.execute(sa.select(sources).filter_by(name=name)).first()
    if row is None:
        raise _no_source(backend, name)
    return row


def remove_source(backend: Backend, name: str) -> None:
    with backend.database.writing() as connection:
        removed = connection.execute(sa.delete(sources).filter_by(name=name)).rowcount
    if not removed:
        raise _no_source(backend, name)
    backend.database.forget_deleted()


def _checked_url(text: str) -> str:
    try:
        url = httpx.URL(text.strip())
        is_root = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        is_root = False
    if not is_root or url.userinfo or "?" in text or "#" in text:
        message = (
            "Expected the URL of a DICOMweb root, such as https://pacs.example/dicom-web, with no "
            "query. A user and a password have fields of their own."
        )
        raise CasekinError("invalid_url", message)
    return str(url).rstrip("/")


def _no_source(backend: Backend, name: str) -> CasekinError:
    message = f"There is no source called {name!r}. An administrator can add one."
    choices = tuple(source.name for source in list_sources(backend))
    return CasekinError("source_not_found", message, Fault.MISSING, choices)
