"""What a segmentation or a structure set says that it was drawn on."""

from dataclasses import dataclass
from typing import Self

from pydicom import Dataset

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.instance import items, text
from casekin_indexing.imaging.volume import Scan

_RT_FRAMES = "ReferencedFrameOfReferenceSequence"
_RT_SERIES = (_RT_FRAMES, "RTReferencedStudySequence", "RTReferencedSeriesSequence")
_SOURCES = ("DerivationImageSequence", "SourceImageSequence")
_PER_FRAME = ("PerFrameFunctionalGroupsSequence", *_SOURCES)
_PER_CONTOUR = ("ROIContourSequence", "ContourSequence", "ContourImageSequence")


@dataclass(frozen=True)
class References:
    frames_of_reference: tuple[str, ...]
    series: tuple[str, ...]
    instances: tuple[str, ...]
    """Those that it marks, or failing that, all that it lists."""

    @classmethod
    def of(cls, header: Dataset) -> Self:
        def uids(keyword: str, *paths: tuple[str, ...]) -> tuple[str, ...]:
            found = (text(item, keyword) for path in paths for item in items(header, *path))
            return tuple(dict.fromkeys(filter(None, found)))

        listed = (
            ("ReferencedSeriesSequence", "ReferencedInstanceSequence"),
            ("SharedFunctionalGroupsSequence", *_SOURCES),
            ("SourceImageSequence",),
            (*_RT_SERIES, "ContourImageSequence"),
        )
        return cls(
            uids("FrameOfReferenceUID", (), (_RT_FRAMES,)),
            uids("SeriesInstanceUID", ("ReferencedSeriesSequence",), _RT_SERIES),
            uids("ReferencedSOPInstanceUID", _PER_FRAME, _PER_CONTOUR)
            or uids("ReferencedSOPInstanceUID", *listed),
        )

    def require_match(self, scan: Scan) -> None:
        """Coordinates from another frame of reference may land in the image, but mean nothing."""
        if (
            not scan.frame_of_reference
            or not self.frames_of_reference
            or scan.frame_of_reference in self.frames_of_reference
            or scan.uids.get("series_uid") in self.series
            or {uid for uid, _ in scan.instances}.intersection(self.instances)
        ):
            return
        raise of_other_images()


def of_other_images() -> CasekinError:
    message = "The outline was drawn on other images: it refers to none of these. Send its own."
    return CasekinError("outline_of_other_images", message)
