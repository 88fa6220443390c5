"""The tasks that make a model: learning vocabularies, fitting, and purging its predecessor."""

import sqlalchemy as sa

from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.describing import StoredRegions
from casekin_indexing.services.descriptions import current_descriptors, read_features
from casekin_indexing.services.model import fit_model
from casekin_indexing.services.recipes import Document, choose_recipe, load_recipe
from casekin_indexing.services.settling import settle, usable
from casekin_indexing.services.tasks import finishing
from casekin_indexing.storage import model_files
from casekin_indexing.storage.collections import lock_collection, read_collection, update_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import (
    cases,
    collections,
    descriptions,
    descriptors,
    models,
    patients,
    vectors,
)

# Cases are read in the order of their content's hash. The first few are then a fair sample, and
# the same cases give the same model, whichever order they came in.
FAIR_ORDER = (cases.c.fingerprint, cases.c.name)
_PURGED_AT_ONCE = 20_000


def request_fit(backend: Backend, name: str, recipe: str | Document | None) -> str:
    """Start a job that ends with a new live model. A given recipe becomes the collection's."""
    chosen = None if recipe is None else choose_recipe(recipe)
    if chosen:
        chosen.prepare()
    with backend.database.writing() as connection:
        owner = lock_collection(connection, name).id
        job_id = jobs.create_job(
            connection, owner, "train", {"recipe": chosen and chosen.document}, total=1
        )
        start_fit(backend, connection, jobs.find_job(connection, job_id))
    return job_id


def start_fit(backend: Backend, connection: sa.Connection, job: Row) -> None:
    if job.request["recipe"]:
        update_collection(connection, job.collection_id, recipe=job.request["recipe"])
    jobs.await_model(connection, job.id, demand_fit(connection, job.collection_id))
    settle(backend, connection, job.collection_id)


def demand_fit(connection: sa.Connection, collection_id: int) -> Row:
    """Outdate the live model, and any that is being fitted."""
    return update_collection(connection, collection_id, demands=collections.c.demands + 1)


def abandon_recipe(connection: sa.Connection, collection_id: int) -> None:
    """Go back to the live model's recipe, after a fit with another has failed or been cancelled."""
    collection = read_collection(connection, collection_id)
    live = connection.scalar(sa.select(models.c.recipe).where(models.c.id == collection.model_id))
    if live not in (None, collection.recipe):
        update_collection(connection, collection_id, recipe=live)
        demand_fit(connection, collection_id)


def learn_vocabulary(backend: Backend, task: Task) -> None:
    recipe, position = load_recipe(task.arguments["recipe"]), task.arguments["position"]
    descriptor = recipe.descriptors[position]
    with backend.database.reading() as connection:
        grid_mm = read_collection(connection, task.collection_id).grid_mm
        query = sa.select(cases).where(usable(task.collection_id)).order_by(*FAIR_ORDER)
        sample = connection.execute(query.limit(descriptor.sample_size)).all()
        regions = StoredRegions(connection, backend.blobs, sample, grid_mm)
    key = None
    if sample:
        descriptor.prepare()
        key = model_files.save(backend.blobs, task.collection_id, descriptor.fit(regions))
    fitted_on = sorted({case.patient_id for case in sample} - {None})
    with finishing(backend, task) as connection:
        remaining = connection.scalar(
            sa.select(sa.func.count()).where(patients.c.id.in_(fitted_on))
        )
        row = {
            "collection_id": task.collection_id,
            "key": recipe.descriptor_keys[position],
            "grid_mm": grid_mm,
            "vocabulary": key,
            "fitted_on": fitted_on,
            "retired": not sample or remaining != len(fitted_on),
        }
        connection.execute(sa.insert(descriptors), row)


def fit(backend: Backend, task: Task) -> None:
    with backend.database.reading() as connection:
        row = _fit_and_save(backend, connection, task.collection_id)
    with finishing(backend, task) as connection:
        if row is not None:
            versions = sa.select(sa.func.max(models.c.version))
            last = connection.scalar(versions.where(models.c.collection_id == task.collection_id))
            connection.execute(sa.insert(models), {**row, "version": (last or 0) + 1})


def _fit_and_save(
    backend: Backend, connection: sa.Connection, collection_id: int
) -> Document | None:
    """The new model's row; None if changes have left nothing to fit on."""
    collection = read_collection(connection, collection_id)
    recipe = load_recipe(collection.recipe)
    ids = [row.id for row in current_descriptors(connection, collection_id, recipe) if row]
    if len(ids) < len(recipe.descriptors):
        return None
    described = [
        sa.exists().where(
            descriptions.c.descriptor_id == each, descriptions.c.case_id == cases.c.id
        )
        for each in ids
    ]
    columns = (
        cases.c.id,
        cases.c.label_key,
        cases.c.label,
        cases.c.patient_id,
        cases.c.whole_image,
    )
    query = sa.select(*columns).where(usable(collection_id), *described).order_by(*FAIR_ORDER)
    rows = connection.execute(query).all()
    if not rows:
        return None
    model = fit_model(
        recipe,
        lambda positions: read_features(connection, recipe, ids, [rows[p].id for p in positions]),
        case_ids=[row.id for row in rows],
        labels=[row.label_key for row in rows],
        groups=[row.patient_id or -row.id for row in rows],
    )
    labelled = [row for row in rows if row.label_key is not None]
    return {
        "collection_id": collection_id,
        "recipe": recipe.document,
        "descriptor_ids": ids,
        "grid_mm": collection.grid_mm,
        "file": model_files.save(backend.blobs, collection_id, model),
        "cases": len(rows),
        "labels": dict(sorted({row.label_key: row.label for row in labelled}.items())),
        "summary": {
            "labelled": len(labelled),
            "labelled_without_patient": sum(row.patient_id is None for row in labelled),
            "whole_images": sum(row.whole_image for row in rows),
            "metric": model.space.summary(),
        },
        "revision": collection.revision,
        "edits": collection.edits,
        "demands": collection.demands,
    }


def purge(backend: Backend, task: Task) -> None:
    """Remove the vectors, descriptions and files that only retired models used."""
    ours = descriptors.c.collection_id == task.collection_id
    with backend.database.reading() as connection:
        all_models = connection.execute(
            sa.select(models).where(
                models.c.collection_id == task.collection_id, models.c.file.is_not(None)
            )
        ).all()
        all_descriptors = connection.execute(sa.select(descriptors).where(ours)).all()
    kept = [model for model in all_models if not model.retired]
    in_use = {each for model in kept for each in model.descriptor_ids}
    old_models = [model.id for model in all_models if model.retired]
    old_descriptors = [row.id for row in all_descriptors if row.retired and row.id not in in_use]
    files = [model.file for model in kept]
    files += [
        row.vocabulary
        for row in all_descriptors
        if row.vocabulary and row.id not in old_descriptors
    ]
    for model_id in old_models:
        _delete_gradually(backend, vectors.c.model_id, model_id)
    for descriptor_id in old_descriptors:
        _delete_gradually(backend, descriptions.c.descriptor_id, descriptor_id)
    with finishing(backend, task) as connection:
        # Only here is it sure that no other worker has taken over, and saved a newer file since.
        backend.blobs.delete_under(model_files.fitted_prefix(task.collection_id), keep=files)
        connection.execute(sa.delete(descriptors).where(descriptors.c.id.in_(old_descriptors)))
        former = sa.update(models).where(models.c.id.in_(old_models))
        connection.execute(former.values(file=None, labels={}))  # A label may be one patient's.
    backend.database.forget_deleted()


def _delete_gradually(backend: Backend, owner: sa.Column[int], owner_id: int) -> None:
    """In short transactions, so that other writers get their turn."""
    case_id = owner.table.c.case_id
    some = sa.select(case_id).where(owner == owner_id).limit(_PURGED_AT_ONCE).correlate(None)
    query = sa.delete(owner.table).where(owner == owner_id, case_id.in_(some))
    while True:
        with backend.database.writing() as connection:
            if connection.execute(query).rowcount < _PURGED_AT_ONCE:
                return
