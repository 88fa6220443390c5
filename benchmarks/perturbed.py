"""Synthetic cases by the million, made by perturbing the descriptors of a real collection."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Array, Floats, Integers
from casekin_indexing.retrieval.metric import Features
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.descriptions import read_features
from casekin_indexing.services.live import Live
from casekin_indexing.storage import tables
from casekin_indexing.storage.database import Row, insert_new
from casekin_indexing.storage.filters import fact_rows

MOST = 1_000_000
SLICES_PER_PATIENT = 4
SHARDS = 1000
"""Each synthetic case has a field `shard`, so that a filter can admit one case in a thousand."""


@dataclass(frozen=True)
class Perturbed:
    """Case n is a real case, moved up to half way to another of its label, and then by up to
    0.3 of the difference between two more.
    """

    real: list[Row]
    features: list[Floats]
    parents: Integers
    shares: Floats

    @classmethod
    def of(cls, backend: Backend, live: Live) -> "Perturbed":
        cases = tables.cases
        with backend.database.reading() as connection:
            query = sa.select(cases).where(cases.c.collection_id == live.row.collection_id)
            real = connection.execute(query.order_by(cases.c.label_key, cases.c.name)).all()
            features = read_features(
                connection, live.recipe, live.row.descriptor_ids, [c.id for c in real]
            )
        random = np.random.default_rng(0)
        parents = random.integers(len(real), size=(MOST, 4), dtype=np.int32)
        keys = np.array([case.label_key for case in real])
        first, end = (
            np.searchsorted(keys, keys, side)[parents[:, 0]] for side in ("left", "right")
        )
        parents[:, 1] = random.integers(first, end)
        shares = random.random((MOST, 2), np.float32) * np.float32([0.5, 0.3])
        return cls(list(real), [np.asarray(rows, np.float32) for rows in features], parents, shares)

    def read(self, numbers: Integers) -> Features:
        (a, b, c, d), (towards, aside) = self.parents[numbers].T, self.shares[numbers].T[..., None]
        return [
            (1 - towards) * x[a] + towards * x[b] + aside * (x[c] - x[d]) for x in self.features
        ]

    @staticmethod
    def row_id(number: int) -> int:
        """Above those of the real cases and patients."""
        return MOST + number

    def parent(self, number: int) -> Row:
        return self.real[self.parents[number, 0]]

    def projected(self, live: Live, numbers: range) -> Iterator[tuple[range, Array]]:
        for start in range(0, len(numbers), 20_000):
            share = numbers[start : start + 20_000]
            blocks = np.array_split(np.array(share), -(-len(share) // 256))
            yield (
                share,
                np.concatenate([live.model.space.project(self.read(block)) for block in blocks]),
            )

    def store(self, backend: Backend, live: Live, numbers: range, vectors: Array) -> None:
        """Write cases and their vectors as a worker would, but without pixels or descriptions."""
        owner = live.row.collection_id
        patients, cases, facts, placed = {}, [], [], []
        for number, vector in zip(numbers, vectors, strict=True):
            case_id, patient_id = self.row_id(number), self.row_id(number // SLICES_PER_PATIENT)
            metadata = {"shard": number % SHARDS}
            patients[patient_id] = {
                "id": patient_id,
                "collection_id": owner,
                "pseudonym": f"p_{patient_id:020x}",
            }
            own = {
                "id": case_id,
                "name": f"synthetic-{number}",
                "patient_id": patient_id,
                "metadata": metadata,
            }
            cases.append({**self.parent(number)._mapping, **own})
            facts += fact_rows(owner, case_id, metadata)
            placed.append({"model_id": live.row.id, "case_id": case_id, "data": vector.tobytes()})
        with backend.database.writing() as connection:
            insert_new(connection, tables.patients, list(patients.values()))
            for table, rows in (
                (tables.cases, cases),
                (tables.facts, facts),
                (tables.vectors, placed),
            ):
                connection.execute(sa.insert(table), rows)
            for table in (tables.models, tables.descriptors):
                connection.execute(sa.update(table).values(covered=self.row_id(numbers[-1])))
