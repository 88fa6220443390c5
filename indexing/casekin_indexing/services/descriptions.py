"""Descriptors as a collection has fitted them, and their stored values."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.retrieval.metric import Features
from casekin_indexing.services.describing import Describer, as_rows
from casekin_indexing.services.recipes import Recipe
from casekin_indexing.storage import model_files
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.tables import descriptions, descriptors


def current_descriptors(
    connection: sa.Connection, collection_id: int, recipe: Recipe
) -> list[Row | None]:
    """The next model's row for each descriptor; None where one is yet to be fitted."""
    query = sa.select(descriptors).where(
        descriptors.c.collection_id == collection_id, ~descriptors.c.retired
    )
    by_key = {row.key: row for row in connection.execute(query)}
    return [by_key.get(key) for key in recipe.descriptor_keys]


def model_descriptors(connection: sa.Connection, model: Row) -> list[Row]:
    rows = connection.execute(
        sa.select(descriptors).where(descriptors.c.id.in_(model.descriptor_ids))
    )
    return sorted(rows, key=lambda row: model.descriptor_ids.index(row.id))


def load_describer(blobs: Blobs, descriptor: Descriptor, row: Row) -> Describer:
    descriptor.prepare()
    return Describer(descriptor, _vocabulary(blobs, row.vocabulary) if row.vocabulary else {})


def read_descriptions(
    connection: sa.Connection, descriptor: Descriptor, descriptor_id: int, case_ids: Sequence[int]
) -> dict[int, Floats]:
    """The stored values of those cases that have any."""
    query = sa.select(descriptions.c.case_id, descriptions.c.data).where(
        descriptions.c.descriptor_id == descriptor_id
    )
    return {
        case_id: np.frombuffer(data, descriptor.precision)
        for chunk in in_chunks(case_ids)
        for case_id, data in connection.execute(query.where(descriptions.c.case_id.in_(chunk)))
    }


def read_features(
    connection: sa.Connection,
    recipe: Recipe,
    descriptor_ids: Sequence[int],
    case_ids: Sequence[int],
) -> Features:
    """The features of one or more cases, all of which are described."""
    features = []
    for descriptor, descriptor_id in zip(recipe.descriptors, descriptor_ids, strict=True):
        values = read_descriptions(connection, descriptor, descriptor_id, case_ids)
        features.append(as_rows(descriptor, [values[case_id] for case_id in case_ids]))
    return features


@lru_cache(maxsize=8)
def _vocabulary(blobs: Blobs, key: str) -> Vocabulary:
    vocabulary: Vocabulary = model_files.load(blobs.get(key))
    return vocabulary
