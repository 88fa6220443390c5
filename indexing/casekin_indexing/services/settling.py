"""Work out, from the stored state alone, what a collection needs next to be up to date.

`settle` runs in the transaction of whatever changed the collection, and again when the last of the
tasks that it queued has finished. One round of tasks is out at a time, so none repeats another.
"""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError
from casekin_indexing.services import jobs as job_book
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.describing import working_grid
from casekin_indexing.services.descriptions import current_descriptors, model_descriptors
from casekin_indexing.services.recipes import Document, Recipe, load_recipe
from casekin_indexing.services.refitting import basis_is_outgrown, fit_is_due
from casekin_indexing.storage.collections import read_collection, update_collection
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.tables import (
    cases,
    changes,
    descriptions,
    descriptors,
    jobs,
    models,
    tasks,
    vectors,
)

DESCRIBED_PER_TASK = 48
_PROJECTED_PER_TASK = 1024
_CASES_PER_ROUND = 24_000  # Bounds how long planning holds the lock.
_FEW = 256


def settle(backend: Backend, connection: sa.Connection, collection_id: int) -> None:
    collection = read_collection(connection, collection_id, lock=True)
    upkeep = (tasks.c.collection_id == collection_id) & tasks.c.job_id.is_(None)
    if not connection.scalar(sa.select(sa.exists().where(upkeep))):
        _Round(backend, connection, collection).plan()


def usable(collection_id: int) -> sa.ColumnElement[bool]:
    """The cases that have not been set aside."""
    return (cases.c.collection_id == collection_id) & cases.c.problem.is_(None)


def _describes_as(document: Document, keys: list[str]) -> bool:
    """False if this release describes differently from the one that fitted a model."""
    try:
        return load_recipe(document).descriptor_keys == keys
    except CasekinError:
        return False


class _Round:
    def __init__(self, backend: Backend, connection: sa.Connection, collection: Row) -> None:
        self._backend, self._connection, self._collection = backend, connection, collection
        self._id: int = collection.id
        self._recipe = load_recipe(collection.recipe)
        self._last_case = job_book.last_case_id(connection, collection.id)
        kept = sa.select(models).where(models.c.collection_id == self._id, ~models.c.retired)
        by_id = {model.id: model for model in connection.execute(kept)}
        self._live = by_id.pop(collection.model_id, None)
        self._next = next(iter(by_id.values()), None)

    def plan(self) -> None:
        if not self._connection.scalar(sa.select(sa.exists().where(usable(self._id)))):
            self._start_afresh()
        elif self._next is not None and self._promote(self._next):
            return
        if self._has_leftovers():
            self._queue("purge", [{}], "removing the former model")
        elif self._live is not None:
            self._keep_up(self._live)
        elif self._connection.scalar(sa.select(sa.exists().where(usable(self._id)))):
            self._build()
        else:
            self._finish(self._waiting_jobs())

    def _keep_up(self, live: Row) -> None:
        """Project new cases with the live model, and build its successor when that is due."""
        keys = [row.key for row in model_descriptors(self._connection, live)]
        if not _describes_as(live.recipe, keys):
            self._build()
            return
        due = fit_is_due(self._connection, self._collection, live)
        missing = self._missing(models, live)
        self._finish(
            job
            for job in self._waiting_jobs()
            if live.demands >= job.awaits["demands"]
            and (not due or live.edits >= job.awaits["edits"])
            and (not missing or missing[0] > job.awaits["case"])
        )
        if missing and (not due or (len(missing) <= _FEW and missing[0] <= self._awaited_case())):
            self._index(missing, DESCRIBED_PER_TASK, live, "describing")
        elif due:
            self._build()

    def _build(self) -> None:
        """Take the next step towards a new model: vocabularies, then descriptions, then the fit."""
        self._choose_basis()
        rows = current_descriptors(self._connection, self._id, self._recipe)
        to_fit, missing = [], set[int]()
        for position, row in enumerate(rows):
            if row is None and self._recipe.descriptors[position].sample_size:
                to_fit.append({"recipe": self._recipe.document, "position": position})
            else:
                missing.update(
                    self._missing(descriptors, row or self._enrol(self._recipe, position))
                )
        self._queue("vocabulary", to_fit, "learning vocabularies")
        if to_fit or (missing and min(missing) <= self._awaited_case()):
            self._index(sorted(missing), DESCRIBED_PER_TASK, None, "describing")
        else:
            self._queue("fit", [{}], "fitting the metric")

    def _awaited_case(self) -> int:
        """How far the oldest waiting job needs cases described. Later ones do not delay its fit."""
        return min((job.awaits["case"] for job in self._waiting_jobs()), default=self._last_case)

    def _promote(self, model: Row) -> bool:
        """Make a newly fitted model live, or return True having queued what it still lacks."""
        collection = self._collection
        if model.demands < collection.demands:  # A patient was deleted, or the recipe changed.
            self._retire(models.c.id == model.id)
            return False
        missing = self._missing(models, model)
        if missing and missing[0] <= max(
            self._awaited_case(), self._live.covered if self._live else 0
        ):
            self._index(missing, _PROJECTED_PER_TASK, model, "indexing")
            return True
        self._retire(models.c.id != model.id)
        self._collection = update_collection(self._connection, self._id, model_id=model.id)
        self._live = model
        seen = (changes.c.collection_id == self._id) & (changes.c.revision <= model.revision)
        self._connection.execute(sa.delete(changes).where(seen))
        self._retire_descriptors(descriptors.c.id.not_in(model.descriptor_ids))
        return False

    def _start_afresh(self) -> None:
        self._retire(sa.true())
        self._retire_descriptors(sa.true())
        self._collection = update_collection(
            self._connection, self._id, model_id=None, basis_cases=0
        )
        self._live = None

    def _choose_basis(self) -> None:
        """Choose the grid anew and retire the vocabularies, if the collection has outgrown them."""
        if not basis_is_outgrown(self._connection, self._collection):
            return
        spacings = self._connection.scalars(
            sa.select(cases.c.spacing_mm).where(usable(self._id))
        ).all()
        grid = working_grid(spacings)
        self._retire_descriptors(
            descriptors.c.vocabulary.is_not(None) | descriptors.c.grid_mm.is_distinct_from(grid)
        )
        self._collection = update_collection(
            self._connection, self._id, grid_mm=grid, basis_cases=len(spacings)
        )

    def _enrol(self, recipe: Recipe, position: int) -> Row:
        row = {"key": recipe.descriptor_keys[position], "grid_mm": self._collection.grid_mm}
        insert = sa.insert(descriptors).values(collection_id=self._id, fitted_on=[], **row)
        return self._connection.execute(insert.returning(descriptors)).one()

    def _missing(self, table: sa.Table, owner: Row) -> list[int]:
        """The cases that a model has not projected, or that a descriptor has not described."""
        column = vectors.c.model_id if table is models else descriptions.c.descriptor_id
        done = sa.exists().where(column == owner.id, column.table.c.case_id == cases.c.id)
        query = sa.select(cases.c.id).where(usable(self._id), cases.c.id > owner.covered, ~done)
        missing = list(self._connection.scalars(query.order_by(cases.c.id).limit(_CASES_PER_ROUND)))
        covered = missing[0] - 1 if missing else self._last_case
        if covered > owner.covered:
            self._connection.execute(
                sa.update(table).where(table.c.id == owner.id).values(covered=covered)
            )
        return missing

    def _has_leftovers(self) -> bool:
        in_use = self._live.descriptor_ids if self._live else []
        old_model = sa.exists().where(
            models.c.collection_id == self._id, models.c.retired, models.c.file.is_not(None)
        )
        old_descriptor = sa.exists().where(
            descriptors.c.collection_id == self._id,
            descriptors.c.retired,
            descriptors.c.id.not_in(in_use),
        )
        return bool(self._connection.scalar(sa.select(old_model | old_descriptor)))

    def _retire(self, which: sa.ColumnElement[bool]) -> None:
        query = sa.update(models).where(models.c.collection_id == self._id, which)
        self._connection.execute(query.values(retired=True))

    def _retire_descriptors(self, which: sa.ColumnElement[bool]) -> None:
        query = sa.update(descriptors).where(descriptors.c.collection_id == self._id, which)
        self._connection.execute(query.values(retired=True))

    def _index(self, case_ids: Sequence[int], size: int, model: Row | None, stage: str) -> None:
        # Smaller shares keep every thread busy on a small batch.
        size = max(4, min(size, -(-len(case_ids) // self._backend.settings.threads)))
        shares = [
            {"cases": list(c), "model": model and model.id} for c in in_chunks(case_ids, size)
        ]
        self._queue("index", shares, stage)

    def _queue(self, kind: str, arguments: Sequence[dict[str, object]], stage: str) -> None:
        if arguments:
            self._backend.queue.add(self._connection, kind, arguments, collection_id=self._id)
            self._connection.execute(sa.update(jobs).where(awaiting(self._id)).values(stage=stage))

    def _waiting_jobs(self) -> Sequence[Row]:
        return self._connection.execute(sa.select(jobs).where(awaiting(self._id))).all()

    def _finish(self, finished: Iterable[Row]) -> None:
        for job in finished:
            result = {
                **(job.result or {}),
                **job.counts,
                "model": self._live and self._live.version,
            }
            job_book.succeed(self._connection, job.id, result)


def awaiting(collection_id: int) -> sa.ColumnElement[bool]:
    """The jobs that have nothing left to do but wait for the live model."""
    return (jobs.c.collection_id == collection_id) & job_book.IS_OPEN & jobs.c.awaits.is_not(None)
