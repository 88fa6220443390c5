"""Cases and regions."""

from datetime import datetime

from pydantic import Field

from casekin_app.schemas.common import Metadata, Notice, Reply, Request


class Region(Reply):
    name: str
    voxels: int
    mean_intensity: float
    volume_ml: float | None
    slice: int
    """The most representative one, which `width`, `height`, `box` and the areas are about."""
    slices: list[int]
    """Those that the region is described from."""
    width: int
    height: int
    box: tuple[int, int, int, int]
    """x0, y0, x1, y1. It includes x0 and y0 and excludes x1 and y1."""
    spacing_mm: float | None
    """Null if it is unknown, and sizes are then in pixels alone."""
    area_px: int
    area_mm2: float | None


class OutlinedRegion(Region):
    outline: list[list[tuple[float, float]]]
    """Polygons of x and y, filled even-odd. Pixel centres have whole coordinates."""


class Links(Reply):
    case: str
    picture: str
    thumbnail: str
    mask: str
    viewer: str | None = None
    """The case in the PACS viewer, for a key with the scope `identifiers`."""


class Case(Reply):
    id: str
    label: str | None
    patient: str | None
    """A pseudonym."""
    metadata: Metadata
    region: Region
    links: Links


class CaseRecord(Case):
    problem: str | None
    """Why the case is set aside and cannot be found by a search."""
    created_at: datetime


class CaseDetail(CaseRecord):
    stored_slices: list[int]


class CaseEdit(Request):
    label: str | None = None
    """Null removes the label; leaving it out keeps it."""
    metadata: dict[str, str | bool | int | float | None] = Field(default_factory=dict)
    """Merged into the case's. Null removes a field."""


class Inspection(Reply):
    regions: list[OutlinedRegion]
    metadata: Metadata
    warnings: list[Notice]


class Segmentation(Reply):
    region: OutlinedRegion
    mask_png: str
    """The mask of that slice, in Base64. Correct it, and send it to a search as `mask`."""
    warnings: list[Notice]
