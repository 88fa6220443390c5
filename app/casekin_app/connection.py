"""How the client reaches a server: its address and key, forms, pages and errors."""

import io
import json
import tempfile
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from casekin_app.options import File
from casekin_app.schemas.common import Page, Problem
from casekin_indexing.settings import Settings

Document = TypeVar("Document", bound=BaseModel)
Item = TypeVar("Item")

_DEFAULT_URL = "http://127.0.0.1:8000"
_FILES = ("image", "mask", "archive")
_REPEATED = ("like", "unlike")
_TRIES_WHEN_BUSY = 5


class ApiError(Exception):
    """The server's problem document. `status` is 0 if the server could not be reached."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self.status, self.code, self.choices = problem.status, problem.code, problem.choices

    @property
    def may_pass(self) -> bool:
        return self.status in (0, 429, 502, 503, 504)


class Connection:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 600
    ) -> None:
        """By default: `CASEKIN_URL` and `CASEKIN_KEY`, or else the local data folder's server."""
        settings = Settings()
        self.url = (url or settings.url or _read(settings.address_file) or _DEFAULT_URL).rstrip("/")
        is_local = httpx.URL(self.url).host in ("127.0.0.1", "localhost", "::1")
        secret = settings.key or (settings.admin_key if is_local else None)
        key = key or (secret.get_secret_value() if secret else None)
        if key is None and (is_local or self.url == _read(settings.address_file)):
            key = _read(settings.admin_key_file)  # It is never sent to another server.
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=10),
            trust_env=not is_local,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(
        self, method: str, path: str, *, out: IO[bytes] | None = None, **options: Any
    ) -> httpx.Response:
        """Any call, with httpx's options. An overloaded server is asked again, as it advises.

        Given `out`, a successful reply's body is written there as it arrives, and not kept.
        """
        for tries_left in reversed(range(_TRIES_WHEN_BUSY)):
            try:
                with self._http.stream(method, path, **options) as reply:
                    if out is not None and reply.is_success:
                        out.writelines(reply.iter_bytes())
                    else:
                        reply.read()
            except httpx.TransportError as error:
                detail = (
                    f"Cannot reach Casekin at {self.url} ({error}). Is `casekin serve` running?"
                )
                raise ApiError(
                    Problem(title="", status=0, code="unreachable", detail=detail)
                ) from error
            if reply.status_code != 429 or not tries_left:
                break
            time.sleep(float(reply.headers.get("Retry-After", 1)))
        if reply.is_success:
            return reply
        if reply.headers.get("Content-Type") == "application/problem+json":
            raise ApiError(Problem.model_validate_json(reply.content))
        detail = f"{self.url} answered {reply.status_code} {reply.reason_phrase}. Is it Casekin?"
        raise ApiError(
            Problem(title="", status=reply.status_code, code="unexpected_reply", detail=detail)
        )

    def call(self, document: type[Document], method: str, path: str, **options: Any) -> Document:
        return document.model_validate_json(self.request(method, path, **options).content)

    def pages(self, document: type[Page[Item]], path: str, **parameters: Any) -> Iterator[Item]:
        query = _query(parameters)
        cursor: str | None = "0"
        while cursor is not None:
            page = self.call(
                document, "GET", path, params={**query, "limit": 500, "cursor": cursor}
            )
            yield from page.items
            cursor = page.next

    def save(self, path: str, out: IO[bytes], **parameters: Any) -> None:
        self.request("GET", path, out=out, params=_query(parameters))

    def post_form(self, document: type[Document], path: str, /, **fields: Any) -> Document:
        return document.model_validate_json(self.send_form(path, fields).content)

    def send_form(self, path: str, fields: Mapping[str, Any]) -> httpx.Response:
        with ExitStack() as opened:
            parts: list[tuple[str, Any]] = []
            for name, given in fields.items():
                several = name in _FILES + _REPEATED and isinstance(given, list | tuple)
                for value in given if several else [] if given is None else [given]:
                    # A file goes under its field's name, since its own may be the patient's.
                    part = (name, _open(value, opened)) if name in _FILES else (None, _text(value))
                    parts.append((name, part))
            return self.request("POST", path, files=parts)


def within(collection: str, *parts: str) -> str:
    return "/v1/collections/" + "/".join(path_part(part) for part in (collection, *parts))


def path_part(text: str) -> str:
    """Dots are escaped too, or deleting the case `..` would be sent as deleting its collection."""
    if not text:
        raise ValueError("A name or an id cannot be empty.")
    return quote(text, safe="").replace(".", "%2E")


def _query(parameters: Mapping[str, Any]) -> dict[str, str]:
    return {name: _text(value) for name, value in parameters.items() if value is not None}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, and mappings that are not dicts."""
    return value.tolist() if hasattr(value, "tolist") else dict(value)


def _open(file: File, opened: ExitStack) -> IO[bytes]:
    if isinstance(file, bytes):
        return io.BytesIO(file)  # Sent whole, what remains of it is copied after every write.
    if not Path(file).is_dir():
        return opened.enter_context(Path(file).open("rb"))
    packed = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for path in sorted(Path(file).rglob("*")):
            archive.write(path, path.relative_to(file))
    return packed


def _read(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except OSError:
        return None
