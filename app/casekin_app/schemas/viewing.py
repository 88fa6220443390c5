"""What a viewer needs to show an image and its regions."""

from casekin_app.schemas.cases import Region
from casekin_app.schemas.common import Metadata, Notice, Reply


class SliceOutline(Reply):
    slice: int
    outline: list[list[tuple[float, float]]]
    """Polygons of x and y, filled even-odd. Pixel centres have whole coordinates."""
    mask_png: str
    """In Base64. It can go to a search as `mask`, with that slice as `image`."""


class TracedRegion(Region):
    outlines: list[SliceOutline]


class Tracing(Reply):
    regions: list[TracedRegion]
    warnings: list[Notice]


class ImageNotes(Reply):
    slices: list[int]
    """The number of each slice in the file."""
    slice: int
    """The one to show first."""
    window: tuple[float, float]
    """The values to show as black and white."""
    patient: str | None
    metadata: Metadata
    region: TracedRegion | None = None
    warnings: tuple[Notice, ...] = ()


class Sample(Reply):
    label: str
    spacing_mm: float
    image_png: str
    """In Base64, as the mask is."""
    mask_png: str
