"""Create collections and say what is in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.recipes import Document, choose_recipe
from casekin_indexing.storage.collections import find_collection, update_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import metadata_fields
from casekin_indexing.storage.tables import cases, collections, models, patients, vectors


@dataclass(frozen=True, kw_only=True)
class Overview:
    row: Row
    cases: int
    searchable: int
    patients: int
    labels: dict[str, int]
    fields: list[str]
    model: Row | None


def create_collection(
    backend: Backend, name: str, recipe: str | Document, *, independent_cases: bool = False
) -> None:
    chosen = choose_recipe(recipe)
    chosen.prepare()
    row = {"name": name, "recipe": chosen.document, "independent_cases": independent_cases}
    try:
        with backend.database.writing() as connection:
            connection.execute(sa.insert(collections), row)
    except sa.exc.IntegrityError:
        message = f"There is already a collection called {name!r}."
        raise CasekinError("collection_exists", message, Fault.CONFLICT) from None


def set_independent_cases(backend: Backend, name: str, independent: bool) -> None:
    with backend.database.writing() as connection:
        update_collection(
            connection, find_collection(connection, name).id, independent_cases=independent
        )


def collection_id(backend: Backend, name: str) -> int:
    with backend.database.reading() as connection:
        return int(find_collection(connection, name).id)


def collection_names(backend: Backend) -> Sequence[str]:
    with backend.database.reading() as connection:
        return connection.scalars(sa.select(collections.c.name).order_by(collections.c.name)).all()


def overview(backend: Backend, name: str) -> Overview:
    with backend.database.reading() as connection:
        row = find_collection(connection, name)
        ours = cases.c.collection_id == row.id
        # Counting by key stays within an index; one case of each then gives the spelling.
        keys = sa.select(sa.func.min(cases.c.id).label("example"), sa.func.count().label("size"))
        counted = keys.where(ours).group_by(cases.c.label_key).subquery()
        spelled = sa.select(cases.c.label, counted.c.size).join(
            counted, cases.c.id == counted.c.example
        )
        counts = dict(connection.execute(spelled).tuples().all())
        has_cases = sa.exists().where(cases.c.patient_id == patients.c.id)

        def count(*conditions: sa.ColumnElement[bool]) -> int:
            return connection.scalars(sa.select(sa.func.count()).where(*conditions)).one()

        return Overview(
            row=row,
            cases=sum(counts.values()),
            searchable=count(vectors.c.model_id == row.model_id),
            patients=count(patients.c.collection_id == row.id, has_cases),
            labels={label: counts[label] for label in sorted(counts.keys() - {None})},
            fields=metadata_fields(connection, row.id),
            model=connection.execute(sa.select(models).where(models.c.id == row.model_id)).first(),
        )


def list_models(backend: Backend, name: str, limit: int) -> tuple[Sequence[Row], int | None]:
    """The newest models, and the id of the live one."""
    with backend.database.reading() as connection:
        row = find_collection(connection, name)
        query = sa.select(models).where(models.c.collection_id == row.id)
        return connection.execute(
            query.order_by(models.c.version.desc()).limit(limit)
        ).all(), row.model_id
