"""Neighbours in the index, joined with what the database knows of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from casekin_indexing.arrays import Floats
from casekin_indexing.retrieval.index import Neighbour
from casekin_indexing.services.catalogue import CASES
from casekin_indexing.services.live import Live
from casekin_indexing.services.tasks import Overtaken
from casekin_indexing.storage.database import Database, Row, in_chunks
from casekin_indexing.storage.tables import cases, vectors

PROJECTED_CASES = (
    CASES.add_columns(vectors.c.data)
    .join(vectors, vectors.c.case_id == cases.c.id)
    .where(vectors.c.model_id == sa.bindparam("model"))
)
_BY_ID = PROJECTED_CASES.where(cases.c.id.in_(sa.bindparam("ids", expanding=True)))


@dataclass(frozen=True)
class Hit:
    case: Row
    distance: float
    closeness: dict[str, float]
    """For each aspect, the percentage of the collection that is farther from the query."""


def look_up(
    database: Database, live: Live, query: Floats, neighbours: Sequence[Neighbour]
) -> list[Hit]:
    if not neighbours:
        return []
    with database.reading() as connection:
        by_id = {
            row.id: row
            for ids in in_chunks([neighbour.case for neighbour in neighbours])
            for row in connection.execute(_BY_ID, {"model": live.row.id, "ids": ids})
        }
    if any(neighbour.case not in by_id for neighbour in neighbours):
        raise Overtaken
    rows = [by_id[neighbour.case] for neighbour in neighbours]
    closeness = live.model.space.closeness(query, live.vectors_of(rows))
    return [
        Hit(
            row,
            neighbour.distance,
            {aspect: float(values[place]) for aspect, values in closeness.items()},
        )
        for place, (row, neighbour) in enumerate(zip(rows, neighbours, strict=True))
    ]
