"""Look cases up, one at a time or by the page."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from casekin_indexing.batches.labels import label_key
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.services.backend import Backend
from casekin_indexing.storage.blobs import MissingBlob
from casekin_indexing.storage.collections import find_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import filter_condition
from casekin_indexing.storage.images import OUTLINES, load_section
from casekin_indexing.storage.tables import cases, outlines, patients

CASES = sa.select(cases, patients.c.pseudonym.label("patient")).outerjoin(patients)


def find_case(connection: sa.Connection, collection_id: int, name: str) -> Row:
    query = CASES.where(cases.c.collection_id == collection_id, cases.c.name == name)
    row = connection.execute(query).first()
    if row is None:
        raise _no_case(name)
    return row


def read_case(backend: Backend, collection: str, name: str) -> tuple[Row, Sequence[int]]:
    """A case, and the numbers of its stored slices."""
    with backend.database.reading() as connection:
        case = find_case(connection, find_collection(connection, collection).id, name)
        numbers = sa.select(outlines.c.slice).where(outlines.c.case_id == case.id)
        return case, connection.scalars(numbers.order_by(outlines.c.slice)).all()


def read_section(
    backend: Backend, collection: str, name: str, number: int | None
) -> tuple[Row, Section]:
    """One slice of a case; by default its most representative."""
    with backend.database.reading() as connection:
        case = find_case(connection, find_collection(connection, collection).id, name)
        wanted = case.region["slice"] if number is None else number
        query = OUTLINES.where(outlines.c.case_id == case.id, outlines.c.slice == wanted)
        outline = connection.execute(query).first()
    if outline is None:
        message = f"Case {name!r} has no slice {number}. Only slices with its region are kept."
        raise CasekinError("slice_not_found", message, Fault.MISSING)
    try:
        return case, load_section(backend.blobs, outline)
    except MissingBlob:
        raise _no_case(name) from None


def list_cases(
    backend: Backend,
    collection: str,
    *,
    after: int,
    limit: int,
    wanted: Mapping[str, Any] | None = None,
    patient: str | None = None,
) -> Sequence[Row]:
    """In order of arrival. `after` is the last row id seen, so every page costs the same."""
    with backend.database.reading() as connection:
        owner = find_collection(connection, collection).id
        query = CASES.where(cases.c.collection_id == owner, cases.c.id > after)
        if wanted:
            query = query.where(filter_condition(connection, owner, wanted, label_key))
        if patient is not None:
            query = query.where(
                patients.c.collection_id == owner,
                patients.c.pseudonym == backend.pseudonyms.of(patient),
            )
        return connection.execute(query.order_by(cases.c.id).limit(limit)).all()


def find_patient(
    connection: sa.Connection, collection_id: int, pseudonym: str | None
) -> int | None:
    if pseudonym is None:
        return None
    query = sa.select(patients.c.id).where(
        patients.c.collection_id == collection_id, patients.c.pseudonym == pseudonym
    )
    patient_id: int | None = connection.scalar(query)
    return patient_id


def _no_case(name: str) -> CasekinError:
    return CasekinError("case_not_found", f"The collection has no case {name!r}.", Fault.MISSING)
