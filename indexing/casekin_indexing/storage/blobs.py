"""Files by key, in a local folder or an S3 bucket."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from casekin_indexing.storage.outage import Outage

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_PIECE = 8 << 20


class MissingBlob(Exception):
    """Its owner was deleted since the key was read."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def collection_prefix(collection_id: int) -> str:
    return f"collections/{collection_id}"


class Blobs:
    """A write that has returned survives a power cut."""

    def __init__(self, settings: Settings) -> None:
        url = settings.store_url or (settings.data_dir.resolve() / "store").as_uri()
        self._store: LocalStore | S3Store
        self._folder: Path | None = None
        if url.startswith("file://"):
            self._store = LocalStore.from_url(url, mkdir=True)
            self._folder = self._store.prefix
        elif url.startswith("s3://"):
            patience = timedelta(seconds=10)
            self._store = S3Store.from_url(
                url, retry_config={"max_retries": 2, "retry_timeout": patience}
            )
        else:
            message = "CASEKIN_STORE_URL must begin with s3:// or file://."
            raise CasekinError("invalid_setting", message)

    def put(self, blobs: Mapping[str, bytes | BinaryIO | Iterable[bytes]]) -> None:
        with _reaching_store():
            for key, content in blobs.items():
                source = _pieces(content) if hasattr(content, "read") else content
                self._store.put(key, source, max_concurrency=2)
            if self._folder is not None:
                _flush(self._folder, blobs)

    def get(self, key: str) -> bytes:
        with _reaching_store():
            return bytes(self._store.get(key).bytes())

    def open(self, key: str) -> BinaryIO:
        """A seekable file that fetches only what is read."""
        with _reaching_store():
            reader = _Reader(obstore.open_reader(self._store, key, buffer_size=1 << 18))
        return cast(BinaryIO, io.BufferedReader(reader))

    def sizes(self, prefix: str) -> dict[str, int]:
        """The blobs under a prefix."""
        with _reaching_store():
            return {
                blob["path"]: blob["size"] for page in self._store.list(prefix) for blob in page
            }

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


class _Reader(io.RawIOBase):
    def __init__(self, file: "obstore.ReadableFile") -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        with _reaching_store():
            data = self._file.read(len(view))
        view[: len(data)] = data
        return len(data)


@contextmanager
def _reaching_store() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingBlob from error
    except (BaseError, OSError) as error:
        raise Outage.of("store", error) from error


def _pieces(file: object) -> Iterator[bytes]:
    return iter(lambda: cast(BinaryIO, file).read(_PIECE), b"")


def _flush(root: Path, keys: Iterable[str]) -> None:
    """obstore renames a file into place, but leaves it and its folders in the page cache."""
    files = [Path(key) for key in keys]
    for path in (*files, *{folder for file in files for folder in file.parents}):
        descriptor = os.open(root / path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
