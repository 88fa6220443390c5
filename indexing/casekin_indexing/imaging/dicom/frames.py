"""Each frame's place and scaling, whether its file is classic or enhanced."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from casekin_indexing.arrays import Floats
from casekin_indexing.imaging.dicom.instance import Instance, items, number, numbers
from casekin_indexing.imaging.geometry import Spacing, is_spacing, unit

_CENTIMETRES = 3
_TISSUE_2D = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    instance: Instance
    index: int
    groups: tuple[Dataset, ...]
    """Its own functional groups, then the shared ones."""

    def holder(self, group: str, keyword: str) -> Dataset:
        """The nearest data set that has an attribute: a functional group's, or the header."""
        found = (item for groups in self.groups for item in items(groups, group))
        return next((item for item in found if keyword in item), self.instance.header)

    def number(self, group: str, keyword: str) -> float | None:
        return number(self.holder(group, keyword), keyword)

    def numbers(self, group: str, keyword: str, count: int) -> Floats | None:
        return numbers(self.holder(group, keyword), keyword, count)

    def position(self) -> Floats | None:
        holder = self.holder("PlanePositionSequence", "ImagePositionPatient")
        if holder is self.instance.header and self.instance.frames > 1:
            return None  # It can only be the first frame's.
        return numbers(holder, "ImagePositionPatient", 3)

    def directions(self) -> Floats | None:
        """Unit vectors along a row and down a column."""
        found = self.numbers("PlaneOrientationSequence", "ImageOrientationPatient", 6)
        if found is None or np.linalg.norm(np.cross(found[:3], found[3:])) < 0.5:
            return None
        return np.array([unit(found[:3]), unit(found[3:])])

    def spacing(self) -> Spacing | None:
        """Between rows, then between columns."""
        for keyword in ("PixelSpacing", "ImagerPixelSpacing"):
            found = self.numbers("PixelMeasuresSequence", keyword, 2)
            if found is not None and is_spacing(*found):
                return float(found[0]), float(found[1])
        return _ultrasound_spacing(self.instance.header)

    def length(self, keyword: str) -> float | None:
        """`SliceThickness` or `SpacingBetweenSlices`, which some scanners give a sign."""
        found = abs(self.number("PixelMeasuresSequence", keyword) or 0)
        return found if is_spacing(found) else None

    def phases(self) -> tuple[float, ...]:
        """The numbers that can tell frames at one position apart, the most telling first."""
        header = self.instance.header
        found = (
            self.number("FrameContentSequence", "TemporalPositionIndex"),
            number(header, "TemporalPositionIdentifier"),
            self.number("MREchoSequence", "EffectiveEchoTime"),
            number(header, "EchoNumbers"),
            self.number("MRDiffusionSequence", "DiffusionBValue"),
            number(header, "AcquisitionNumber"),
        )
        return tuple(value or 0 for value in found)

    def order(self) -> tuple[float, int, str]:
        return number(self.instance.header, "InstanceNumber") or 0, self.index, self.instance.uid


def frames_of(instance: Instance) -> list[Frame]:
    shared = items(instance.header, "SharedFunctionalGroupsSequence")[:1]
    own = items(instance.header, "PerFrameFunctionalGroupsSequence")
    return [
        Frame(instance=instance, index=index, groups=(*own[index : index + 1], *shared))
        for index in range(instance.frames)
    ]


def _ultrasound_spacing(header: Dataset) -> Spacing | None:
    """Only if every region of tissue has the same scale."""
    found = {
        (
            10 * abs(number(region, "PhysicalDeltaY") or 0),
            10 * abs(number(region, "PhysicalDeltaX") or 0),
        )
        for region in items(header, "SequenceOfUltrasoundRegions")
        if number(region, "RegionSpatialFormat") == _TISSUE_2D
        and number(region, "PhysicalUnitsXDirection") == _CENTIMETRES
        and number(region, "PhysicalUnitsYDirection") == _CENTIMETRES
    }
    return spacing if len(found) == 1 and is_spacing(*(spacing := found.pop())) else None
