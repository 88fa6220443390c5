"""Files by key, in a local folder or an S3 bucket."""

import hashlib
import io
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from casekin_indexing.storage.outage import Outage

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_PIECE = 8 << 20
_READ_AHEAD = 1 << 18
# Given none of these, the S3 client would ask a link-local address for credentials.
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)

MARK = "casekin-store"
"""The blob that says which database a store belongs to."""


class MissingBlob(Exception):
    """Its owner was deleted since the key was read."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def collection_prefix(collection_id: int) -> str:
    """A new kind of blob under it must be added to `services.backup.named_blobs`."""
    return f"collections/{collection_id}"


class Blobs:
    """A write that has returned survives a power cut."""

    def __init__(self, settings: Settings) -> None:
        url = settings.store_url or (settings.data_dir.resolve() / "store").as_uri()
        self._store: LocalStore | S3Store
        self._folder: Path | None = None
        if url.startswith("file:///"):
            with _reaching_store():
                self._store = LocalStore.from_url(url, mkdir=True)
            self._folder = self._store.prefix
        elif re.fullmatch(r"s3://[\w.-]+(/[\w.-]+)*/?", url):
            self._store = _bucket(url)
        else:
            message = "CASEKIN_STORE_URL must be s3://BUCKET/PREFIX or file:///FOLDER."
            raise CasekinError("invalid_setting", message)

    def put(self, blobs: Mapping[str, bytes | BinaryIO | Iterable[bytes]]) -> None:
        with _reaching_store():
            for key, content in blobs.items():
                self._store.put(key, _source(content), max_concurrency=2)
            if self._folder is not None:
                _flush(self._folder, blobs)

    def get(self, key: str) -> bytes:
        with self._reading(key):
            return bytes(self._store.get(key).bytes())

    @contextmanager
    def open(self, key: str) -> Iterator[BinaryIO]:
        """A seekable file that fetches only what is read."""
        failures: list[Exception] = []

        def fetch(start: int, length: int) -> bytes:
            try:
                with self._reading(key):
                    return bytes(self._store.get_range(key, start=start, length=length))
            except (Outage, MissingBlob) as error:
                failures.append(error)
                raise

        with self._reading(key):
            size = self._store.head(key)["size"]
        try:
            with io.BufferedReader(_Reader(fetch, size), _READ_AHEAD) as file:
                yield cast(BinaryIO, file)
        finally:
            if failures:  # A parser may have caught it, and blamed the file.
                raise failures[0]

    def sizes(self, prefix: str) -> dict[str, int]:
        """The blobs under a prefix."""
        with _reaching_store():
            return {
                blob["path"]: blob["size"] for page in self._store.list(prefix) for blob in page
            }

    def holds_only(self, keys: Container[str]) -> bool:
        with _reaching_store():
            try:
                return all(blob["path"] in keys for page in self._store.list() for blob in page)
            except BaseError as error:
                if "NoSuchBucket" in str(error):  # Some servers make it on the first write.
                    return True
                raise

    def delete(self, keys: Sequence[str]) -> None:
        with _reaching_store():
            if self._folder is None:
                self._store.delete(list(keys))
                return
            for key in keys:
                (self._folder / key).unlink(missing_ok=True)
                # A write that was killed leaves `key#1`, `key#2`…, which listings hide.
                for attempt in count(1):
                    if not (partial := self._folder / f"{key}#{attempt}").exists():
                        break
                    partial.unlink(missing_ok=True)

    def delete_under(self, prefix: str, keep: Iterable[str] = ()) -> None:
        keys = set(self.sizes(prefix))
        if self._folder is not None:
            partials = (self._folder / prefix).rglob("*#*")
            keys |= {path.relative_to(self._folder).as_posix() for path in partials}
        self.delete(sorted(keys - set(keep)))
        if self._folder is not None and not keep:
            for folder, _, _ in os.walk(self._folder / prefix, topdown=False):
                with suppress(OSError):  # Something new has been written there.
                    Path(folder).rmdir()

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        with _reaching_store():
            try:
                yield
            except FileNotFoundError as error:
                if key != MARK:
                    self._store.head(MARK)  # On a disk that is not mounted, nothing is lost.
                raise MissingBlob from error


def _bucket(url: str) -> S3Store:
    if not any(all(map(os.environ.get, names)) for names in _CREDENTIALS):
        message = (
            "An s3:// store needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_METADATA_ENDPOINT to use this machine's role."
        )
        raise CasekinError("invalid_setting", message)
    patience = timedelta(seconds=10)
    return S3Store.from_url(url, retry_config={"max_retries": 2, "retry_timeout": patience})


class _Reader(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch, self._size, self._position = fetch, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("Seeking before the start.")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        length = min(len(view), self._size - self._position)
        if length <= 0:
            return 0
        view[:length] = self._fetch(self._position, length)
        self._position += length
        return length


@contextmanager
def _reaching_store() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise Outage.of("store", error) from error


def _source(content: bytes | BinaryIO | Iterable[bytes]) -> bytes | Iterable[bytes]:
    """A small file goes whole, since pieces cost S3 three requests."""
    if not hasattr(content, "read"):
        return content
    first = content.read(_PIECE)
    rest = iter(lambda: content.read(_PIECE), b"")
    second = next(rest, None)
    return first if second is None else chain([first, second], rest)


def _flush(root: Path, keys: Iterable[str]) -> None:
    """obstore renames a file into place, but leaves it and its folders in the page cache."""
    files = [Path(key) for key in keys]
    for path in (*files, *{folder for file in files for folder in file.parents}):
        descriptor = os.open(root / path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
