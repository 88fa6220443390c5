"""When a collection has changed enough to be fitted again."""

import sqlalchemy as sa

from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import cases, changes

# New vocabularies mean describing every case again, so they are learned each time the collection
# has tripled, until it is large enough for their samples.
_BASIS_GROWTH = 3
_AMPLE_CASES = 2000
_EDITS_PER_FIT = 0.1


def basis_is_outgrown(connection: sa.Connection, collection: Row) -> bool:
    if collection.basis_cases >= _AMPLE_CASES:
        return False
    count = sa.select(sa.func.count()).where(cases.c.collection_id == collection.id)
    return bool(connection.scalars(count).one() >= _BASIS_GROWTH * collection.basis_cases)


def fit_is_due(connection: sa.Connection, collection: Row, model: Row) -> bool:
    """After a demand, edits to a tenth of the cases, or a few cases of a new label."""
    edits = collection.edits - model.edits
    if model.demands < collection.demands or edits > _EDITS_PER_FIT * model.cases:
        return True
    enough = min(10, 1 + model.cases // 200)
    if edits < enough:
        return False
    changed = sa.select(changes.c.case_id).where(changes.c.collection_id == collection.id)
    newcomers = sa.select(cases.c.id).where(
        cases.c.id.in_(changed),
        cases.c.problem.is_(None),
        cases.c.label_key.is_not(None),
        cases.c.label_key.not_in(list(model.labels)),
    )
    return len(connection.execute(newcomers.limit(enough)).all()) == enough
