"""Change a case's label or metadata."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from casekin_indexing.batches.labels import label_key
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import find_case
from casekin_indexing.services.describing import numeric
from casekin_indexing.services.fields import checked_label, checked_metadata
from casekin_indexing.services.recipes import load_recipe
from casekin_indexing.services.settling import settle
from casekin_indexing.storage.collections import lock_collection, note_changes, read_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import Value, fact_rows
from casekin_indexing.storage.tables import cases, descriptions, descriptors, facts, models, vectors


def edit_case(backend: Backend, collection: str, name: str, edits: Mapping[str, Any]) -> Row:
    """`edits` may hold `label` and `metadata`. Fields are merged, and null removes one."""
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        case = find_case(connection, owner, name)
        label = canonical_label(connection, owner, checked_label(edits.get("label", case.label)))
        metadata = checked_metadata(case.metadata | (edits.get("metadata") or {}))
        rewrite_case(connection, case, label, metadata)
        settle(backend, connection, owner)
        return find_case(connection, owner, name)


def canonical_label(connection: sa.Connection, collection_id: int, label: str | None) -> str | None:
    """The spelling that the collection already has for a label."""
    if label is None:
        return None
    query = sa.select(cases.c.label).where(
        cases.c.collection_id == collection_id, cases.c.label_key == label_key(label)
    )
    return connection.scalar(query.limit(1)) or label


def rewrite_case(
    connection: sa.Connection, case: Row, label: str | None, metadata: Mapping[str, Value]
) -> None:
    """The caller holds the collection's lock, and settles it afterwards."""
    if (label, metadata) == (case.label, case.metadata):
        return
    values = {"label": label, "label_key": label and label_key(label), "metadata": metadata}
    connection.execute(sa.update(cases).where(cases.c.id == case.id).values(values))
    if metadata != case.metadata:
        connection.execute(sa.delete(facts).where(facts.c.case_id == case.id))
        if metadata:
            connection.execute(sa.insert(facts), fact_rows(case.collection_id, case.id, metadata))
    if numeric(metadata) != numeric(case.metadata):
        _outdate_descriptions(connection, case)
    note_changes(connection, case.collection_id, [case.id], edits=int(label != case.label))


def _outdate_descriptions(connection: sa.Connection, case: Row) -> None:
    """Have the case described again, if a recipe in use takes features from its metadata."""
    in_use = sa.select(models.c.recipe).where(
        models.c.collection_id == case.collection_id, ~models.c.retired
    )
    documents = [
        read_collection(connection, case.collection_id).recipe,
        *connection.scalars(in_use),
    ]
    if not any(d.reads_values for document in documents for d in load_recipe(document).descriptors):
        return
    for values, owners in ((descriptions, descriptors), (vectors, models)):
        connection.execute(sa.delete(values).where(values.c.case_id == case.id))
        passed = (owners.c.collection_id == case.collection_id) & (owners.c.covered >= case.id)
        connection.execute(sa.update(owners).where(passed).values(covered=case.id - 1))
