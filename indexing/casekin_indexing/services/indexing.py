"""The task that describes cases and, given a model, projects them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa
import structlog

from casekin_indexing.arrays import Floats
from casekin_indexing.errors import CasekinError
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.describing import Describer, StoredRegions, as_rows
from casekin_indexing.services.descriptions import (
    current_descriptors,
    load_describer,
    model_descriptors,
    read_descriptions,
)
from casekin_indexing.services.model import load_model
from casekin_indexing.services.recipes import load_recipe
from casekin_indexing.services.tasks import finishing
from casekin_indexing.storage import tables
from casekin_indexing.storage.blobs import MissingBlob
from casekin_indexing.storage.collections import note_changes, read_collection
from casekin_indexing.storage.database import Row, insert_new
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import cases, descriptions, models, patients, vectors

log = structlog.get_logger()


def index_cases(backend: Backend, task: Task) -> None:
    """Without a model, it uses whichever of the recipe's descriptors are fitted by now."""
    with backend.database.reading() as connection:
        collection = read_collection(connection, task.collection_id)
        model = connection.execute(
            sa.select(models).where(models.c.id == task.arguments["model"])
        ).first()
        recipe = load_recipe((model or collection).recipe)
        rows = (
            model_descriptors(connection, model)
            if model
            else current_descriptors(connection, collection.id, recipe)
        )
        ready = [
            (descriptor, row)
            for descriptor, row in zip(recipe.descriptors, rows, strict=True)
            if row
        ]
        query = sa.select(cases).where(cases.c.id.in_(task.arguments["cases"]))
        subjects = connection.execute(query.order_by(cases.c.id)).all()
        ids = [case.id for case in subjects]
        values = {
            row.id: read_descriptions(connection, descriptor, row.id, ids)
            for descriptor, row in ready
        }
        regions = StoredRegions(connection, backend.blobs, subjects, (model or collection).grid_mm)

    describers = {
        row.id: load_describer(backend.blobs, descriptor, row) for descriptor, row in ready
    }
    new: dict[int, dict[int, Floats]] = {}
    problems: dict[int, str] = {}
    for position, case_id in enumerate(ids):
        if wanted := {key: d for key, d in describers.items() if case_id not in values[key]}:
            try:
                new[case_id] = _describe(regions, position, wanted)
            except _CannotDescribe as error:
                problems[case_id] = str(error)
            for descriptor_id, description in new.get(case_id, {}).items():
                values[descriptor_id][case_id] = description

    projected: dict[int, Floats] = {}
    if model and (good := [case_id for case_id in ids if case_id not in problems]):
        features = [as_rows(d, [values[row.id][case_id] for case_id in good]) for d, row in ready]
        space = load_model(backend.blobs, recipe, model.file).space
        projected = dict(zip(good, space.project(features), strict=True))

    with finishing(backend, task) as connection:
        # A case that was deleted or edited meanwhile is left for the next round.
        now = dict(
            connection.execute(query.with_only_columns(cases.c.id, cases.c.metadata)).tuples().all()
        )
        intact = {case.id: case for case in subjects if now.get(case.id) == case.metadata}
        described = [
            {"descriptor_id": descriptor_id, "case_id": case_id, "data": description.tobytes()}
            for case_id in intact
            for descriptor_id, description in new.get(case_id, {}).items()
        ]
        insert_new(connection, descriptions, described)
        if model:
            placed = [
                {
                    "model_id": model.id,
                    "case_id": case_id,
                    "data": np.asarray(vector, "<f4").tobytes(),
                }
                for case_id, vector in projected.items()
                if case_id in intact
            ]
            insert_new(connection, vectors, placed)
            if model.id == collection.model_id:
                note_changes(connection, collection.id, list(intact))
        set_aside(connection, collection.id, problems)
        if len(ready) == len(rows):
            _count_done(connection, [case for case in intact.values() if case.id in new])


def set_aside(connection: sa.Connection, collection_id: int, problems: Mapping[int, str]) -> None:
    """Keep cases out of every model, and tell the jobs that brought them."""
    for case_id, problem in problems.items():
        connection.execute(sa.update(cases).where(cases.c.id == case_id).values(problem=problem))
        connection.execute(sa.delete(vectors).where(vectors.c.case_id == case_id))
    query = (
        sa.select(cases, patients.c.pseudonym)
        .outerjoin(patients)
        .join(tables.jobs, tables.jobs.c.id == cases.c.job_id)
        .where(cases.c.id.in_(problems), jobs.IS_OPEN)
    )
    for case in connection.execute(query).all() if problems else ():
        remark = jobs.Remark("failed", case.name, "set_aside", case.problem, case.pseudonym)
        jobs.record(connection, case.job_id, [remark], done=1)
    note_changes(connection, collection_id, list(problems))


class _CannotDescribe(Exception):
    pass


def _describe(
    regions: StoredRegions, position: int, describers: Mapping[int, Describer]
) -> dict[int, Floats]:
    try:
        slices = regions.all_of(position)
        return {key: describer(slices) for key, describer in describers.items()}
    except Outage:
        raise
    except MissingBlob:
        raise _CannotDescribe("Its pixels are missing from the store. Send it again.") from None
    except CasekinError as error:
        raise _CannotDescribe(error.message) from None
    except Exception as error:
        log.exception("describing_failed")
        raise _CannotDescribe(f"Describing it failed with {type(error).__name__}.") from None


def _count_done(connection: sa.Connection, finished: Sequence[Row]) -> None:
    counts = Counter(case.job_id for case in finished)
    query = sa.select(tables.jobs.c.id).where(tables.jobs.c.id.in_(counts), jobs.IS_OPEN)
    for job_id in connection.scalars(query).all():
        jobs.record(connection, job_id, done=counts[job_id])
