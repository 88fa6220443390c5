"""The slices that cases are drawn on. Cases may share one, and it goes with the last of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from casekin_indexing.arrays import Array
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.database import Database, Row, in_chunks, insert_new
from casekin_indexing.storage.pixels import decode_mask, decode_pixels, encode_pixels, pixels_key
from casekin_indexing.storage.tables import images, outlines


def store_images(
    database: Database, blobs: Blobs, collection_id: int, pixels: Mapping[str, Array]
) -> dict[str, int]:
    """Store slices by digest and return their ids, which `images_exist` must then confirm."""
    with database.writing() as connection:
        read_collection(connection, collection_id, lock=True)
        insert_new(
            connection, images, [{"collection_id": collection_id, "digest": d} for d in pixels]
        )
        ids: dict[str, int] = {}
        for digests in in_chunks(list(pixels)):
            query = sa.select(images.c.digest, images.c.id).where(
                images.c.collection_id == collection_id, images.c.digest.in_(digests)
            )
            ids.update(connection.execute(query).tuples().all())
    for digests in in_chunks(list(pixels), 64):
        blobs.put({pixels_key(collection_id, d): encode_pixels(pixels[d]) for d in digests})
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
    unused = sa.delete(images).where(
        images.c.collection_id == collection_id,
        ~sa.exists().where(outlines.c.image_id == images.c.id),
    )
    queries = (
        [unused] if among is None else [unused.where(images.c.id.in_(c)) for c in in_chunks(among)]
    )
    for query in queries:
        with database.writing() as connection:
            read_collection(connection, collection_id, lock=True)
            digests = connection.scalars(query.returning(images.c.digest))
            blobs.delete([pixels_key(collection_id, digest) for digest in digests])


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
