"""The one path from pixels to features, which ingest, search and evaluation share."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Floats, Rows
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.region import Region, on_grid
from casekin_indexing.storage.blobs import Blobs
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.images import described_outlines, load_section


@dataclass(frozen=True)
class Subject:
    """What is described of a case or a query."""

    sections: Sequence[Section]
    spacing_mm: float | None
    calibrated: bool
    metadata: Mapping[str, object]

    def regions(self, grid_mm: float | None) -> list[Region]:
        """Without a spacing or a grid, the file's pixels are taken to be the grid's."""
        zoom = self.spacing_mm / grid_mm if self.spacing_mm and grid_mm else 1.0
        values = numeric(self.metadata)
        return [
            on_grid(section, zoom=zoom, calibrated=self.calibrated, values=values)
            for section in self.sections
        ]


@dataclass(frozen=True)
class Describer:
    """A descriptor with what it has learned."""

    descriptor: Descriptor
    vocabulary: Vocabulary

    def __call__(self, regions: Sequence[Region]) -> Floats:
        """The mean over a lesion's slices, rounded as it is stored."""
        descriptor = self.descriptor
        chosen = regions[:1] if descriptor.is_series else regions
        mean = np.mean([descriptor.describe(region, self.vocabulary) for region in chosen], axis=0)
        with np.errstate(over="ignore"):
            values: Floats = mean.astype(descriptor.precision)
        if not np.isfinite(values).all():
            message = f"{type(descriptor).__name__} overflows on this image's values."
            raise CasekinError("cannot_describe", message)
        return values


class StoredRegions(Sequence[Region]):
    """Stored cases as regions, read from the store only when they are asked for."""

    def __init__(
        self, connection: sa.Connection, blobs: Blobs, cases: Sequence[Row], grid_mm: float | None
    ) -> None:
        self._blobs, self._cases, self._grid_mm = blobs, cases, grid_mm
        self._outlines = described_outlines(connection, [case.id for case in cases])

    def subject(self, position: int, slices: int | None = None) -> Subject:
        case = self._cases[position]
        sections = [load_section(self._blobs, row) for row in self._outlines[case.id][:slices]]
        return Subject(sections, case.spacing_mm, case.calibrated, case.metadata)

    def all_of(self, position: int) -> list[Region]:
        """Every slice that a case is described from; indexing gives the first."""
        return self.subject(position).regions(self._grid_mm)

    def __len__(self) -> int:
        return len(self._cases)

    @overload
    def __getitem__(self, position: int) -> Region: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Region]: ...
    def __getitem__(self, position: int | slice) -> Region | Sequence[Region]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        return self.subject(position, 1).regions(self._grid_mm)[0]


def working_grid(spacings: Sequence[float | None]) -> float | None:
    """The median spacing if most cases have one. Otherwise the files' own pixels are the grid."""
    known = [spacing for spacing in spacings if spacing]
    return statistics.median(known) if 2 * len(known) > len(spacings) else None


def as_rows(descriptor: Descriptor, values: Sequence[Floats]) -> Rows:
    return list(values) if descriptor.is_series else np.stack(values)


def numeric(metadata: Mapping[str, object]) -> dict[str, float]:
    return {
        name: float(value) for name, value in metadata.items() if isinstance(value, float | int)
    }
