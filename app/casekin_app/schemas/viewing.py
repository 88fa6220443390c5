"""What a viewer needs to show an image and its regions."""

from typing import Annotated

from pydantic import Field

from casekin_app.schemas.cases import Region
from casekin_app.schemas.common import Metadata, Notice, Reply, Request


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


class ThumbnailChoice(Request):
    ids: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = Field(max_length=32)


class Thumbnail(Reply):
    id: str
    jpeg: str
    """In Base64. It is the picture that the case's link `thumbnail` gives."""


class Sample(Reply):
    label: str
    spacing_mm: float
    image_png: str
    """In Base64, as the mask is."""
    mask_png: str
