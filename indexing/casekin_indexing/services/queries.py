"""Read a query with a live model, leaving out whatever would let it see its own answer."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Floats
from casekin_indexing.batches.labels import label_key
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.lesion import Lesion, Section
from casekin_indexing.retrieval.index import Admission
from casekin_indexing.retrieval.metric import Features, Forgotten, Reading
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import find_case, find_patient
from casekin_indexing.services.describing import StoredRegions, Subject, as_rows
from casekin_indexing.services.descriptions import read_features
from casekin_indexing.services.live import Live
from casekin_indexing.services.measuring import measure
from casekin_indexing.services.tasks import Overtaken
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import filter_condition
from casekin_indexing.storage.pixels import pixels_digest
from casekin_indexing.storage.tables import cases, images, outlines

_NAMED_TWINS = 5


@dataclass(frozen=True, kw_only=True)
class Query:
    """Either `lesions`, which are slices or views of one lesion, or the id of a stored `case`."""

    lesions: Sequence[Lesion] = ()
    case: str | None = None
    has_region: bool = True
    patient: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    include_same_patient: bool = False
    filter: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Searched:
    """One image of a query, as the reply shows it."""

    region: Mapping[str, Any]
    section: Section


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    searched: Sequence[Searched]
    reading: Reading
    """Made without the query's patient."""
    vector: Floats
    """What to search with: the reading's, unless that patient's cases are among the candidates."""
    admission: Admission
    warnings: list[Notice]


def interpret(backend: Backend, pool: Executor, live: Live, query: Query) -> Interpretation:
    owner = live.row.collection_id
    stored = None
    if query.case is None:
        subjects, warnings = _uploaded(live, query)
        measures = [measure(lesion) for lesion in query.lesions]
    else:
        with backend.database.reading() as connection:
            stored = find_case(connection, owner, query.case)
            regions = StoredRegions(connection, backend.blobs, [stored], live.row.grid_mm)
        subjects, measures, warnings = [regions.subject(0)], [stored.region], []
    features = _describe(pool, live, subjects)
    digests = [
        pixels_digest(section.pixels) for subject in subjects for section in subject.sections
    ]
    named = [query.patient, *(lesion.patient for lesion in query.lesions)]

    with backend.database.reading() as connection:
        twins = connection.execute(_TWINS, {"owner": owner, "digests": digests}).all()
        found = (find_patient(connection, owner, backend.pseudonyms.of(name)) for name in named)
        patient_ids = {each for each in (*found, *(twin.patient_id for twin in twins)) if each}
        forget = _forgotten(connection, live, patient_ids, [twin.id for twin in twins])
        only = None
        if query.filter:
            wanted = filter_condition(connection, owner, query.filter, label_key)
            matching = connection.scalars(
                sa.select(cases.c.id).where(cases.c.collection_id == owner, wanted)
            )
            only = np.fromiter(matching, np.int64)

    space = live.model.space
    reading = space.read(features, forget)
    if query.include_same_patient:
        vector = space.read(features).vector if forget else reading.vector
        admission = Admission(only=only, without_cases=[stored.id] if stored else [])
    else:
        vector = reading.vector
        admission = Admission(
            only=only, without_cases=[twin.id for twin in twins], without_patients=patient_ids
        )
    if twins and stored is None:
        warnings.append(_already_indexed(twins, left_out=not query.include_same_patient))
    if reading.unfamiliar:
        message = "This query is unlike anything in the collection, so its hits may mean little."
        warnings.append(Notice("out_of_distribution", message))
    searched = [
        Searched(region=m, section=s.sections[0]) for m, s in zip(measures, subjects, strict=True)
    ]
    return Interpretation(
        searched=searched, reading=reading, vector=vector, admission=admission, warnings=warnings
    )


_TWINS = (
    sa.select(cases.c.id, cases.c.name, cases.c.patient_id)
    .select_from(images.join(outlines).join(cases))
    .where(
        images.c.collection_id == sa.bindparam("owner"),
        images.c.digest.in_(sa.bindparam("digests", expanding=True)),
    )
    .distinct()
)


def _uploaded(live: Live, query: Query) -> tuple[list[Subject], list[Notice]]:
    if not query.has_region and 2 * live.row.summary["whole_images"] < live.row.cases:
        message = (
            "This collection holds outlined lesions, so send a mask, box, point or polygon too."
        )
        raise CasekinError("region_required", message)
    warnings = list(dict.fromkeys(notice for lesion in query.lesions for notice in lesion.warnings))
    if (grid := live.row.grid_mm) and any(lesion.spacing_mm is None for lesion in query.lesions):
        message = f"The query has no spacing, so it is taken to be the collection's {grid:.3g} mm."
        warnings.append(Notice("spacing_assumed", message))
    subjects = [
        Subject(
            each.described_sections,
            each.spacing_mm,
            each.calibrated,
            {**each.metadata, **query.metadata},
        )
        for each in query.lesions
    ]
    return subjects, warnings


def _describe(pool: Executor, live: Live, subjects: Sequence[Subject]) -> Features:
    """Descriptors run side by side, so that an idle server answers in the time of the slowest."""
    regions = [subject.regions(live.row.grid_mm) for subject in subjects]
    futures = [[pool.submit(describer, each) for each in regions] for describer in live.describers]
    return [
        as_rows(describer.descriptor, [future.result() for future in row])
        for describer, row in zip(live.describers, futures, strict=True)
    ]


def _forgotten(
    connection: sa.Connection, live: Live, patient_ids: set[int], twin_ids: list[int]
) -> Forgotten | None:
    if not patient_ids and not twin_ids:
        return None
    theirs = sa.select(cases.c.id).where(cases.c.patient_id.in_(patient_ids))
    case_ids, labels = live.model.fitted_on(sorted({*connection.scalars(theirs), *twin_ids}))
    if not case_ids:
        return None
    try:
        return Forgotten(
            read_features(connection, live.recipe, live.row.descriptor_ids, case_ids), labels
        )
    except KeyError:  # The model has just been replaced, or a case is being described again.
        raise Overtaken from None


def _already_indexed(twins: Sequence[Row], *, left_out: bool) -> Notice:
    names = sorted(twin.name for twin in twins)
    listed = ", ".join(map(repr, names[:_NAMED_TWINS])) + (
        " and others" if names[_NAMED_TWINS:] else ""
    )
    message = f"This image is already in the collection, as case {listed}."
    if left_out:
        message += " It and its patient are left out; include_same_patient brings them back."
    return Notice("already_indexed", message)
