"""How a region fills concentric circles about its centre of mass, with optional measurements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le, MaxLen

from casekin_indexing.arrays import Array, Floats, Integers
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.region import Region

_SAMPLE_FOR_MEDIANS = 1000
# In a smaller collection, a measurement may simply not have come yet.
_ENOUGH_TO_EXPECT_A_VALUE = 50
# Beyond this a number is no measurement, and its square would overflow float32.
_LARGEST_VALUE = 1e15


@dataclass(frozen=True, kw_only=True)
class ConcentricCircles(Descriptor):
    """The share of the region in each circle, the share of each circle in it, then `values`.

    The radii rise in equal steps to the region's farthest pixel, so the shares do not depend on
    its position, size or rotation.
    """

    aspect: ClassVar[Aspect] = "shape"

    circles: Annotated[int, Ge(1), Le(128)] = 16
    density: bool = False
    """Weigh each pixel by its brightness, from 0 at the image's lowest to 1 at the region's top."""
    values: Annotated[tuple[str, ...], MaxLen(64)] = ()
    """Numeric metadata to add, such as spectroscopy ratios. The median stands for a missing one."""

    @property
    def sample_size(self) -> int:  # type: ignore[override]
        return _SAMPLE_FOR_MEDIANS if self.values else 0

    @property
    def reads_values(self) -> bool:
        return bool(self.values)

    def fit(self, sample: Sequence[Region]) -> Vocabulary:
        table = np.array([self._measurements(region) for region in sample])
        known = [column[~np.isnan(column)] for column in table.T]
        for name, column in zip(self.values, known, strict=True):
            if not len(column) and len(sample) >= _ENOUGH_TO_EXPECT_A_VALUE:
                raise CasekinError(
                    "unknown_value",
                    f"The recipe expects a number named {name!r} in the cases' metadata, but none "
                    f"of {len(sample)} cases has one. Add it to the cases, or correct `values`.",
                    choices=tuple(sorted(sample[0].values)),
                )
        return {"medians": np.array([np.median(each) if len(each) else np.nan for each in known])}

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        if not self.values:
            return self._shares(region)
        given, medians = self._measurements(region), vocabulary["medians"]
        # What no training case had says nothing about any of them.
        filled = np.where(np.isnan(medians), 0, np.where(np.isnan(given), medians, given))
        return np.concatenate([self._shares(region), filled], dtype=np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        circles = [f"circle {k + 1} of {self.circles}" for k in range(self.circles)]
        return [
            *(f"the share of the region inside {circle}" for circle in circles),
            *(f"the share of {circle} inside the region" for circle in circles),
            *self.values,
        ]

    def _measurements(self, region: Region) -> Floats:
        given = np.array([region.values.get(name, np.nan) for name in self.values], np.float64)
        return np.where(np.abs(given) <= _LARGEST_VALUE, given, np.nan)

    def _shares(self, region: Region) -> Floats:
        rows, columns = np.nonzero(region.mask[region.bounds])
        masses = np.ones(len(rows))
        if self.density:
            heights = region.pixels[region.bounds][rows, columns] - float(region.pixels.min())
            masses = heights / heights.max() if heights.any() else masses
        y, x = np.average(rows, weights=masses), np.average(columns, weights=masses)
        reach = math.sqrt(np.max((rows - y) ** 2 + (columns - x) ** 2)) + 0.5

        def in_each_circle(rows: Integers, columns: Integers, masses: Floats | None) -> Array:
            rings = np.sqrt((rows - y) ** 2 + (columns - x) ** 2) * (self.circles / reach)
            totals = np.bincount(rings.astype(np.intp).ravel(), masses, self.circles)
            return totals[: self.circles].cumsum()

        filled = in_each_circle(rows, columns, masses)
        # A circle's area is counted in pixels as well, so one inside the region is exactly full.
        around = np.arange(-math.ceil(reach), math.ceil(reach) + 2)
        room = in_each_circle(int(y) + around[:, None], int(x) + around, None)
        return np.concatenate([filled / filled[-1], filled / np.maximum(room, 1)], dtype=np.float32)
