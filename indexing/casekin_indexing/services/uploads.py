"""Archives in the store, between their upload and the end of the job that reads them."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import Backend
from casekin_indexing.storage.blobs import MissingBlob, collection_prefix
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.database import insert_new
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.tables import now, uploads

MAX_PARTS = 10_000
MAX_PART_BYTES = 64 << 20


def archive_key(collection_id: int, upload_id: str) -> str:
    return f"{_prefix(collection_id, upload_id)}/archive"


def stage(backend: Backend, collection_id: int, content: BinaryIO | Iterable[bytes]) -> str:
    """Store a whole archive durably, and return the id of its upload."""
    upload_id = uuid.uuid4().hex
    _register(backend, collection_id, upload_id)
    try:
        backend.blobs.put({archive_key(collection_id, upload_id): content})
    except BaseException:
        with suppress(Outage):  # Housekeeping will find it.
            discard(backend, collection_id, [upload_id])
        raise
    return upload_id


def put_part(backend: Backend, collection_id: int, name: str, number: int, data: bytes) -> None:
    """`name` is the sender's choice. Sending a part again replaces it."""
    upload_id = _named(collection_id, name)
    _register(backend, collection_id, upload_id)
    backend.blobs.put({f"{_prefix(collection_id, upload_id)}/{number}": data})


def part_sizes(backend: Backend, collection_id: int, name: str) -> dict[int, int]:
    sizes = backend.blobs.sizes(_prefix(collection_id, _named(collection_id, name)))
    return dict(sorted((int(key.rpartition("/")[2]), size) for key, size in sizes.items()))


def join_parts(backend: Backend, collection_id: int, name: str) -> str:
    """Stage the parts as one archive, and return the id of its upload."""
    parts_id = _named(collection_id, name)
    numbers = list(part_sizes(backend, collection_id, name))
    gap = next((n for n, number in enumerate(numbers, 1) if n != number), None if numbers else 1)
    if gap is not None:
        message = f"Part {gap} of upload {name!r} has not arrived. Send it, then try again."
        raise CasekinError("upload_incomplete", message, Fault.CONFLICT)
    prefix = _prefix(collection_id, parts_id)
    with backend.scratch.folder() as folder, (folder / "archive").open("w+b") as whole:
        try:
            whole.writelines(backend.blobs.get(f"{prefix}/{number}") for number in numbers)
        except MissingBlob:
            message = f"Upload {name!r} was used or discarded meanwhile. Send it again."
            raise CasekinError("upload_incomplete", message, Fault.CONFLICT) from None
        whole.seek(0)
        upload_id = stage(backend, collection_id, whole)
    discard(backend, collection_id, [parts_id])
    return upload_id


def discard(backend: Backend, collection_id: int, upload_ids: Sequence[str]) -> None:
    for upload_id in upload_ids:
        backend.blobs.delete_under(_prefix(collection_id, upload_id))
        with backend.database.writing() as connection:
            connection.execute(sa.delete(uploads).where(uploads.c.id == upload_id))


def _register(backend: Backend, collection_id: int, upload_id: str) -> None:
    """Before any bytes, so that an upload that is abandoned can be found and removed."""
    with backend.database.writing() as connection:
        read_collection(connection, collection_id, lock=True)
        insert_new(connection, uploads, [{"id": upload_id, "collection_id": collection_id}])
        connection.execute(
            sa.update(uploads).where(uploads.c.id == upload_id).values(touched_at=now())
        )


def _named(collection_id: int, name: str) -> str:
    return f"parts-{collection_id}-{name}"


def _prefix(collection_id: int, upload_id: str) -> str:
    return f"{collection_prefix(collection_id)}/uploads/{upload_id}"
