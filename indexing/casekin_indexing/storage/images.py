"""The slices that cases are drawn on. Cases may share one, and it goes with the last of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from casekin_indexing.arrays import Array
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.database import Database, Row, in_chunks, insert_new
from casekin_indexing.storage.pixels import decode_mask, decode_pixels, encode_pixels, pixels_key
from casekin_indexing.storage.tables import images, outlines

IS_USED = sa.exists().where(outlines.c.image_id == images.c.id)


def store_images(
    database: Database, blobs: Blobs, collection_id: int, pixels: Mapping[str, Array]
) -> dict[str, int]:
    """Store slices by digest and return their ids, which `images_exist` must then confirm."""
    while True:
        with database.writing() as connection:
            read_collection(connection, collection_id, lock=True)
            ids = _enrol(connection, collection_id, list(pixels))
        for digests in in_chunks(list(pixels), 64):
            blobs.put({pixels_key(collection_id, d): encode_pixels(pixels[d]) for d in digests})
        with database.reading() as connection:
            if images_exist(connection, list(ids.values())):  # Or a blob would have no row.
                return ids


def images_exist(connection: sa.Connection, ids: Sequence[int]) -> bool:
    """False if `drop_unused_images` took some before a case came to use them."""
    return all(
        connection.scalar(sa.select(sa.func.count()).where(images.c.id.in_(chunk))) == len(chunk)
        for chunk in in_chunks(ids)
    )


def drop_unused_images(
    database: Database, blobs: Blobs, collection_id: int, among: Sequence[int] | None = None
) -> None:
    """Call it once the deletion of their cases has committed, or a rollback would lose pixels."""
    unused = (images.c.collection_id == collection_id) & ~IS_USED
    if among is None:
        with database.reading() as connection:
            among = connection.scalars(sa.select(images.c.id).where(unused)).all()

    def strike(connection: sa.Connection, ids: Iterable[int]) -> Sequence[str]:
        read_collection(connection, collection_id, lock=True)
        query = sa.delete(images).where(unused, images.c.id.in_(list(ids)))
        return connection.scalars(query.returning(images.c.digest)).all()

    for chunk in in_chunks(among, 500):
        # New ids first: if the deletion breaks off, no ingest may go on trusting these blobs.
        with database.writing() as connection:
            doomed = _enrol(connection, collection_id, strike(connection, chunk))
        if doomed:
            with database.writing() as connection:
                digests = strike(connection, doomed.values())
                blobs.delete([pixels_key(collection_id, digest) for digest in digests])


def _enrol(connection: sa.Connection, collection_id: int, digests: Sequence[str]) -> dict[str, int]:
    insert_new(connection, images, [{"collection_id": collection_id, "digest": d} for d in digests])
    query = sa.select(images.c.digest, images.c.id).where(images.c.collection_id == collection_id)
    return {
        digest: image_id
        for chunk in in_chunks(digests)
        for digest, image_id in connection.execute(query.where(images.c.digest.in_(chunk)))
    }


OUTLINES = sa.select(outlines, images.c.digest, images.c.collection_id).join(images)


def described_outlines(connection: sa.Connection, case_ids: Sequence[int]) -> dict[int, list[Row]]:
    """For each case, the outlines that it is described from, the most representative first."""
    found = defaultdict(list)
    for chunk in in_chunks(case_ids):
        query = OUTLINES.where(outlines.c.case_id.in_(chunk), outlines.c.rank.is_not(None))
        for row in connection.execute(query.order_by(outlines.c.rank)):
            found[row.case_id].append(row)
    return found


def load_section(blobs: Blobs, outline: Row) -> Section:
    pixels = decode_pixels(blobs.get(pixels_key(outline.collection_id, outline.digest)))
    return Section(outline.slice, pixels, decode_mask(outline.mask))
