"""An outlined region as it was read from its files: what a case stores and a query searches."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.errors import Notice


@dataclass(frozen=True)
class Section:
    """One slice that a region touches, as Casekin shows it: grey, upright, with square pixels.

    `pixels` is (row, column) at native depth, with NaN where the file holds padding.
    """

    number: int
    pixels: Array
    mask: Mask


@dataclass(frozen=True, kw_only=True)
class Lesion:
    """One region of an image or a volume."""

    name: str
    """The segment's name or the mask's value; `region` where the mask has only one."""
    sections: tuple[Section, ...]
    described: tuple[int, ...]
    """The numbers of the sections that stand for the region, the most representative first."""
    spacing_mm: float | None
    calibrated: bool
    """Whether values mean the same in every image, as Hounsfield units do."""
    whole_image: bool
    voxels: int
    """Counted on the file's own grid, as `mean_intensity` is."""
    mean_intensity: float
    volume_ml: float | None = None
    metadata: Mapping[str, str | float] = field(default_factory=dict)
    """Allow-listed facts from the file's header, such as `modality`."""
    patient: str | None = None
    """The header's patient id. It is never stored or shown: only its keyed hash is."""
    identifiers: Mapping[str, str] = field(default_factory=dict)
    """DICOM's `study_uid`, `series_uid`, `instance_uid` and `accession`, where there are any."""
    warnings: tuple[Notice, ...] = ()

    @property
    def described_sections(self) -> list[Section]:
        by_number = {section.number: section for section in self.sections}
        return [by_number[number] for number in self.described]
