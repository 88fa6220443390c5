"""An image without a region: opened but not yet decoded, and as Casekin shows it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from casekin_indexing.arrays import Array
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.geometry import PLANES, Grid


@dataclass(frozen=True, kw_only=True)
class Volume:
    """The fields that it shares with a `Lesion` mean the same."""

    pixels: Array
    """(slice, row, column): every slice, or only the one that was named."""
    slices: int
    """How many the image has."""
    spacing_mm: float | None
    calibrated: bool
    metadata: Mapping[str, str | float]
    patient: str | None
    identifiers: Mapping[str, str]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True, kw_only=True)
class Scan:
    """What every image reader gives. Slices with positions are numbered along the patient axis."""

    grid: Grid
    read: Callable[[Sequence[int]], Iterator[Array]]
    """Decodes the slices with these ascending numbers: grey, rescaled, not yet turned."""
    stored_grid: Grid | None = None
    """The voxels in the file's own order, where that is not `grid`'s."""
    hounsfield: bool | None = None
    """None where the format has no way to say."""
    tags: Mapping[str, str | float] = field(default_factory=dict)
    patient: str | None = None
    uids: Mapping[str, str] = field(default_factory=dict)
    frame_of_reference: str | None = None
    instances: tuple[tuple[str, int], ...] = ()
    """For each slice, its DICOM instance and its frame in that, from 0."""
    warnings: tuple[Notice, ...] = ()

    @property
    def metadata(self) -> dict[str, str | float]:
        plane = {"plane": PLANES[self.grid.normal_axis]} if self.grid.placed else {}
        return {**self.tags, **plane}

    def identifiers(self, number: int) -> dict[str, str]:
        uid = self.instances[number][0] if self.instances else ""
        return {**self.uids, "instance_uid": uid} if uid else dict(self.uids)

    def one_slice(self, number: int | None) -> int:
        """The slice that the caller named, who need not name the only one."""
        count = self.grid.shape[0]
        if number is None and count == 1:
            return 0
        if number is None:
            message = f"The image has {count} slices. Set `slice` to one from 0 to {count - 1}."
            raise CasekinError("slice_required", message)
        if not 0 <= number < count:
            message = f"Expected `slice` from 0 to {count - 1}, not {number}."
            raise CasekinError("slice_out_of_range", message)
        return number


def choose_frame(count: int, frame: int | None, describe: Callable[[int], str] = str) -> int:
    """The volume that the caller named among `count`, who need not name the only one."""
    if frame is None and count == 1:
        return 0
    if frame is not None and 0 <= frame < count:
        return frame
    choices = tuple(map(describe, range(min(count, 100))))
    if frame is None:
        message = f"The image holds {count} volumes. Set `frame` to one from 0 to {count - 1}."
        raise CasekinError("frame_required", message, choices=choices)
    message = f"Expected `frame` from 0 to {count - 1}, not {frame}. `slice` picks within a volume."
    raise CasekinError("frame_out_of_range", message, choices=choices)
