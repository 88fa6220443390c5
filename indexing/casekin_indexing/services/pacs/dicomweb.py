"""A DICOMweb client that streams, keeps to limits of time and size, and follows no redirect."""

import json
import re
import ssl
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import httpx
from pydicom.tag import Tag

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.pacs import multipart
from casekin_indexing.services.pacs.sources import find_source
from casekin_indexing.storage.database import Row

Match: TypeAlias = Mapping[str, Any]
"""One result of a query, in DICOM JSON."""

JSON = "application/dicom+json"
MAX_MATCHES = 200_000

_UID = re.compile(r"[0-9]+(\.[0-9]+)*")
_PAGE = 500
_MAX_JSON_BYTES = 64 * limits.MIB
_CONNECT_SECONDS, _SILENT_SECONDS = 5, 60


def is_uid(text: str) -> bool:
    return len(text) <= 64 and bool(_UID.fullmatch(text))


def checked_uid(uid: str) -> str:
    """Only digits and dots go into a URL."""
    if not is_uid(uid):
        raise CasekinError("invalid_uid", "Expected a DICOM UID: up to 64 digits and single dots.")
    return uid


def value_of(match: Match, keyword: str) -> str:
    """The first value of an attribute, or an empty string."""
    tag = f"{Tag(keyword):08X}"
    try:
        value = match[tag]["Value"][0]
    except (LookupError, TypeError):
        return ""
    if isinstance(value, dict) and match[tag].get("vr") == "PN":
        return "=".join(map(str, value.values()))
    return "" if value is None else str(value)


def path_of(study: str, series: str | None = None, instance: str | None = None) -> str:
    levels = zip(("studies", "series", "instances"), (study, series, instance), strict=True)
    return "/".join(f"{level}/{checked_uid(uid)}" for level, uid in levels if uid is not None)


class DicomWeb:
    """Its errors name the source, and never its URL, its credentials or what it answered."""

    def __init__(self, source: Row, http: httpx.Client, seconds: float) -> None:
        self._source, self._http, self._seconds = source, http, seconds

    def check(self) -> None:
        self._page("studies", {"limit": "1"})

    def search(self, path: str, **filters: str) -> list[Match]:
        """QIDO-RS, through all pages. A server may give fewer than were asked for, or all."""
        found: list[Match] = []
        previous: list[Match] = []
        while True:
            page = self._page(path, {**filters, "limit": str(_PAGE), "offset": str(len(found))})
            if page in ([], previous):
                return found
            found += (previous := page)
            limits.require_within(len(found), MAX_MATCHES, "matches of a query", "Narrow it.")

    def retrieve(self, path: str, folder: Path) -> Iterator[Path]:
        """WADO-RS. Asking for any transfer syntax spares the server a conversion that may fail."""
        accept = {"Accept": f"{multipart.OF_DICOM}; transfer-syntax=*"}
        with self._call("GET", path, limits.MAX_FILE_BYTES, headers=accept) as (reply, chunks):
            try:
                yield from multipart.parts(reply.headers.get("Content-Type", ""), chunks, folder)
            except CasekinError as error:
                if error.fault is Fault.INVALID:
                    raise self._failure("source_unreadable", "sent no whole DICOM files") from None
                raise

    def store(self, instance: bytes) -> None:
        """STOW-RS."""
        boundary = uuid.uuid4().hex
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n"
        body = head.encode() + instance + f"\r\n--{boundary}--\r\n".encode()
        headers = {"Accept": JSON, "Content-Type": f"{multipart.OF_DICOM}; boundary={boundary}"}
        call = self._call("POST", "studies", limits.MIB, headers=headers, content=body)
        with call as (reply, chunks):
            # 202 stands for a failure or for a mere warning.
            answer = self._json(b"".join(chunks), dict) if reply.status_code == 202 else {}
        if value_of(answer, "FailedSOPSequence") or value_of(answer, "OtherFailuresSequence"):
            raise self._failure("source_refused", "did not store the report")

    def _page(self, path: str, query: Mapping[str, str]) -> list[Match]:
        headers = {"Accept": JSON}
        with self._call("GET", path, _MAX_JSON_BYTES, headers=headers, params=query) as (_, chunks):
            body = b"".join(chunks)
        page: list[Match] = self._json(body or b"[]", list)
        return page

    def _json(self, body: bytes, kind: type) -> Any:
        try:
            if isinstance(document := json.loads(body), kind):
                return document
        except (ValueError, RecursionError):
            pass
        raise self._failure("source_unreadable", "did not answer in DICOM JSON. Check its URL")

    @contextmanager
    def _call(
        self, method: str, path: str, most_bytes: int, **options: Any
    ) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
        try:
            with self._http.stream(method, f"{self._source.url}/{path}", **options) as reply:
                self._require_success(reply)
                yield reply, self._limited(reply, most_bytes)
        except httpx.TimeoutException:
            raise self._timed_out() from None
        except httpx.HTTPError as error:
            what = f"cannot be reached ({type(error).__name__}). Check it and its URL"
            raise self._failure("source_unreachable", what) from None

    def _limited(self, reply: httpx.Response, most_bytes: int) -> Iterator[bytes]:
        """Only the time spent waiting for the server counts."""
        what, advice = "bytes in a source's answer", "Ask for less."
        limits.require_within(int(reply.headers.get("Content-Length", 0)), most_bytes, what, advice)
        size, waited, since = 0, 0.0, time.monotonic()
        for chunk in reply.iter_raw():
            size, waited = size + len(chunk), waited + time.monotonic() - since
            limits.require_within(size, most_bytes, what, advice)
            if waited > self._seconds:
                raise self._timed_out()
            yield chunk
            since = time.monotonic()

    def _require_success(self, reply: httpx.Response) -> None:
        status = reply.status_code
        if status == 404:
            message = (
                f"The source {self._source.name!r} has nothing there. Check the UIDs and its URL."
            )
            raise CasekinError("not_in_source", message, Fault.MISSING)
        if 300 <= status < 400:
            raise self._failure("source_redirects", "redirects. Add it again with its final URL")
        if status in (401, 403):
            raise self._failure(
                "source_refused", "refuses its credentials. Add it again with others"
            )
        if not reply.is_success:
            raise self._failure("source_refused", f"answered {status}. Its own log may say why")

    def _timed_out(self) -> CasekinError:
        return self._failure("source_timed_out", "took too long (CASEKIN_SOURCE_SECONDS)")

    def _failure(self, code: str, what: str) -> CasekinError:
        return CasekinError(code, f"The source {self._source.name!r} {what}.", Fault.UNAVAILABLE)


@contextmanager
def calling(backend: Backend, name: str) -> Iterator[DicomWeb]:
    source, seconds = find_source(backend, name), backend.settings.source_seconds
    credentials = {"Authorization": source.credentials} if source.credentials else {}
    with httpx.Client(
        headers={"Accept-Encoding": "identity", **credentials},
        timeout=httpx.Timeout(min(seconds, _SILENT_SECONDS), connect=_CONNECT_SECONDS),
        verify=_trusted(),
        trust_env=False,  # Patients' images go through no proxy that was meant for downloads.
    ) as http:
        yield DicomWeb(source, http, seconds)


@cache
def _trusted() -> ssl.SSLContext:
    """The system's authorities, where a hospital installs its own."""
    return ssl.create_default_context()
