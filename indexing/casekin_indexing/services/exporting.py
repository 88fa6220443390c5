"""A collection's cases and descriptors, a page at a time, so a slow reader holds nothing open."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Descriptor
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import list_cases
from casekin_indexing.services.descriptions import read_descriptions
from casekin_indexing.services.recipes import load_recipe
from casekin_indexing.storage.collections import find_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import descriptions, models

_CASES_AT_ONCE = 500


@dataclass(frozen=True)
class Block:
    """One descriptor of the live model, as a run of columns."""

    name: str
    descriptor: Descriptor
    row_id: int
    width: int


def case_pages(
    backend: Backend, collection: str, wanted: Mapping[str, Any]
) -> Iterator[Sequence[Row]]:
    """A bad name or filter is refused by this call, and not only by the first page."""

    def page_after(last: int) -> Sequence[Row]:
        return list_cases(backend, collection, after=last, limit=_CASES_AT_ONCE, wanted=wanted)

    def pages(page: Sequence[Row]) -> Iterator[Sequence[Row]]:
        while page:
            yield page
            page = page_after(page[-1].id)

    return pages(page_after(0))


def live_blocks(backend: Backend, collection: str, only: str | None) -> list[Block]:
    """A descriptor that a recipe lists several times is numbered: `encoder`, `encoder-2`."""
    with backend.database.reading() as connection:
        model_id = find_collection(connection, collection).model_id
        model = connection.execute(sa.select(models).where(models.c.id == model_id)).first()
        if model is None:
            message = "The collection has no model yet, so no case is described."
            raise CasekinError("not_searchable_yet", message, Fault.CONFLICT)
        recipe = load_recipe(model.recipe)
        kinds = [part["name"] for part in recipe.document["descriptors"]]
        names = [
            f"{kind}-{turn}" if (turn := kinds[: place + 1].count(kind)) > 1 else kind
            for place, kind in enumerate(kinds)
        ]
        if only not in (None, *names):
            message = f"The model has no descriptor {only!r}. It has: {', '.join(names)}."
            raise CasekinError("unknown_descriptor", message, choices=tuple(names))
        return [
            Block(name, descriptor, row_id, _width(connection, descriptor, row_id))
            for name, descriptor, row_id in zip(
                names, recipe.descriptors, model.descriptor_ids, strict=True
            )
            if only in (None, name)
        ]


def described(
    backend: Backend, blocks: Sequence[Block], page: Sequence[Row]
) -> list[tuple[Row, list[Floats]]]:
    """Those of the cases that are described, each with its values for every block."""
    ids = [case.id for case in page]
    with backend.database.reading() as connection:
        values = [read_descriptions(connection, b.descriptor, b.row_id, ids) for b in blocks]
        live = sa.select(models.c.descriptor_ids).where(
            models.c.collection_id == page[0].collection_id, ~models.c.retired
        )
        kept = {each for ids_of_model in connection.scalars(live) for each in ids_of_model}
    if any(block.row_id not in kept for block in blocks):
        message = "The cases were described anew during the export. Export them again."
        raise CasekinError("model_replaced", message, Fault.CONFLICT)
    return [
        (case, [each[case.id] for each in values])
        for case in page
        if all(case.id in each for each in values)
    ]


def _width(connection: sa.Connection, descriptor: Descriptor, row_id: int) -> int:
    sizes = sa.select(sa.func.length(descriptions.c.data)).where(
        descriptions.c.descriptor_id == row_id
    )
    if descriptor.is_series:  # Their lengths may differ.
        sizes = sizes.order_by(sa.func.length(descriptions.c.data).desc())
    return (connection.scalar(sizes.limit(1)) or 0) // np.dtype(descriptor.precision).itemsize
