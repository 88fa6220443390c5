"""Each process's copy of the live models, kept in step with the database."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import sqlalchemy as sa
import structlog

from casekin_indexing.arrays import Floats, Rows
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.retrieval.index import NOBODY, CaseIndex, Entries
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.describing import Subject
from casekin_indexing.services.descriptions import load_describer, model_descriptors
from casekin_indexing.services.model import load_model
from casekin_indexing.services.recipes import load_recipe
from casekin_indexing.storage.blobs import MissingBlob
from casekin_indexing.storage.collections import find_collection, read_collection
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.tables import cases, changes, collections, models, vectors

log = structlog.get_logger()

_LOADED_AT_ONCE = 20_000


class Live:
    """One model, with an index of the cases that it has projected."""

    def __init__(self, backend: Backend, connection: sa.Connection, collection: Row) -> None:
        self.row = connection.execute(
            sa.select(models).where(models.c.id == collection.model_id)
        ).one()
        self.recipe = load_recipe(self.row.recipe)
        rows = model_descriptors(connection, self.row)
        if [row.key for row in rows] != self.recipe.descriptor_keys:
            message = "The collection is being described again for this release. Try again soon."
            raise CasekinError("model_outdated", message, Fault.UNAVAILABLE)
        self.describers = [
            load_describer(backend.blobs, descriptor, row)
            for descriptor, row in zip(self.recipe.descriptors, rows, strict=True)
        ]
        self.model = load_model(backend.blobs, self.recipe, self.row.file)
        self.index = CaseIndex(self.model.space.scanner())
        self._query = (
            sa.select(
                cases.c.id, cases.c.name, cases.c.patient_id, cases.c.label_key, vectors.c.data
            )
            .join(vectors)
            .where(vectors.c.model_id == self.row.id)
        )
        in_order = self._query.order_by(vectors.c.case_id).limit(_LOADED_AT_ONCE)
        last = 0
        while page := connection.execute(in_order.where(vectors.c.case_id > last)).all():
            self.index.update((), self._entries(page))
            last = page[-1].id
        self.index.arrange()
        self.revision: int = collection.revision

    def catch_up(self, connection: sa.Connection, collection: Row) -> None:
        since = sa.select(changes.c.case_id).where(
            changes.c.collection_id == collection.id, changes.c.revision > self.revision
        )
        changed = connection.scalars(since.distinct()).all()
        rows = [
            row
            for chunk in in_chunks(changed)
            for row in connection.execute(self._query.where(cases.c.id.in_(chunk)))
        ]
        self.index.update(changed, self._entries(rows))
        self.revision = collection.revision

    def vectors_of(self, rows: Sequence[Row]) -> Rows:
        """The projected vectors in the rows' `data`."""
        if self.recipe.metric.takes_series or not rows:
            return [np.frombuffer(row.data, "<f4") for row in rows]
        matrix: Floats = np.frombuffer(b"".join(row.data for row in rows), "<f4")
        return matrix.reshape(len(rows), -1)

    def placed(self, rows: Sequence[Row]) -> Rows:
        codes = self.model.codes([row.label_key for row in rows])
        return self.model.space.place(self.vectors_of(rows), codes) if rows else []

    def warm_up(self) -> None:
        """Describe a made-up lesion, so that no search waits for loading or compiling."""
        y, x = np.ogrid[-32:32, -32:32]
        section = Section(0, np.hypot(x, 2 * y), np.hypot(x, y) < 12)
        regions = Subject([section], None, False, {}).regions(None)
        reading = self.model.space.read([describer(regions)[None] for describer in self.describers])
        self.model.plane.positions(self.model.space, [reading.vector])

    def _entries(self, rows: Sequence[Row]) -> Entries:
        return Entries(
            cases=[row.id for row in rows],
            names=[row.name for row in rows],
            patients=[row.patient_id or NOBODY for row in rows],
            labels=[row.label_key for row in rows],
            vectors=self.placed(rows),
        )


class LiveModels:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._loaded: dict[int, Live] = {}
        self._unloadable: set[int] = set()
        self._locks: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def current(self, name: str) -> tuple[Row, Live | None]:
        """The collection, and its model with every change that was committed before this call."""
        with self._backend.database.reading() as connection:
            collection = find_collection(connection, name)
        return collection, self._up_to_date(collection)

    def refresh(self) -> None:
        """Load new models before a search needs them, and let go of deleted cases and models."""
        with self._backend.database.reading() as connection:
            rows = connection.execute(sa.select(collections)).all()
        for collection_id in self._loaded.keys() - {row.id for row in rows}:
            self._loaded.pop(collection_id, None)
        for row in rows:
            if row.model_id in self._unloadable and row.id not in self._loaded:
                continue
            try:
                self._up_to_date(row)
            except Outage:
                raise
            except Exception:  # One collection must not stop the rest. Its searches will say why.
                log.exception("model_unloadable", collection=row.name)
                self._unloadable.add(row.model_id)

    def _up_to_date(self, collection: Row) -> Live | None:
        live = self._loaded.get(collection.id)
        if live and live.row.id == collection.model_id and live.revision >= collection.revision:
            return live
        if live is None and collection.model_id is None:
            return None
        with self._locks[collection.id]:
            for _ in range(3):
                with suppress(MissingBlob):  # The model was replaced and purged as it loaded.
                    return self._load(collection.id)
        message = "The collection's model is missing from the store. Restore it, or train again."
        raise CasekinError("missing_from_store", message, Fault.UNAVAILABLE)

    def _load(self, collection_id: int) -> Live | None:
        with self._backend.database.reading() as connection:
            collection = read_collection(connection, collection_id)
            live = self._loaded.get(collection_id)
            if live and live.row.id == collection.model_id:
                if live.revision < collection.revision:
                    live.catch_up(connection, collection)
                return live
            del live  # Two large indexes need not be in memory at once.
            self._loaded.pop(collection_id, None)
            if collection.model_id is None:
                return None
            fresh = Live(self._backend, connection, collection)
        fresh.warm_up()
        self._loaded[collection_id] = fresh
        return fresh
