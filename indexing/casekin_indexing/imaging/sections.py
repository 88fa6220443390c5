"""Decoding and measuring the slices that regions touch, and choosing those that stand for each."""

import numpy as np

from casekin_indexing import limits
from casekin_indexing.errors import Notice
from casekin_indexing.imaging.display import Display
from casekin_indexing.imaging.intensity import is_hounsfield
from casekin_indexing.imaging.lesion import Lesion, Section
from casekin_indexing.imaging.outlines import Outline
from casekin_indexing.imaging.volume import Scan


class _Gathering:
    """What is known of one region so far."""

    def __init__(self, outline: Outline, named: int | None, room: int) -> None:
        self.outline = outline
        self.areas = {n: int(np.count_nonzero(p.values)) for n, p in outline.patches.items()}
        self.described = representative(self.areas) if named is None else (named,)
        stride = -(-len(self.areas) // max(1, room))
        self.kept = {*self.described, *(list(self.areas)[::stride] if room else ())}
        self.sections: list[Section] = []
        self.total, self.counted = 0.0, 0


def representative(areas: dict[int, int]) -> tuple[int, ...]:
    """The largest section, then those at the quartiles of the volume if they are half its size.

    Among sections of one size, as in a whole image, the most central comes first.
    """
    numbers, sizes = np.array(list(areas.items())).T
    below = (sizes.cumsum() - sizes / 2) / sizes.sum()
    largest = np.lexsort((np.abs(below - 0.5).round(9), -sizes))[0]
    quartiles = (np.abs(below - share).argmin() for share in (0.25, 0.75))
    chosen = [largest, *(index for index in quartiles if 2 * sizes[index] >= sizes[largest])]
    return tuple(dict.fromkeys(int(numbers[index]) for index in chosen))


def lesions_of(
    scan: Scan, display: Display, outlines: list[Outline], named: int | None, *, whole: bool = False
) -> list[Lesion]:
    """One pass over the slices, which holds only those that are kept."""
    size = display.shape[0] * display.shape[1]
    room = _room(outlines, limits.KEPT_PIXELS // size)
    regions = [_Gathering(outline, named, room) for outline in outlines]
    described = size * sum(len(region.described) for region in regions)
    what = "pixels in the described slices of a mask's regions"
    limits.require_within(described, limits.MAX_DESCRIBED_PIXELS, what, "Name fewer regions.")
    numbers = sorted({number for outline in outlines for number in outline.patches})
    for number, plane in zip(numbers, scan.read(numbers), strict=True):
        shown = None
        for region in regions:
            if not (patch := region.outline.patches.get(number)):
                continue
            values = plane if whole else plane[patch.box][patch.values]
            if values.dtype.kind == "f":
                values = values[~np.isnan(values)]
            region.total += float(values.sum(dtype=float))
            region.counted += values.size
            if number in region.kept:
                shown = display.pixels(plane) if shown is None else shown
                if (mask := region.outline.drawn) is None:
                    mask = display.mask(patch.spread(plane.shape))
                region.sections.append(Section(number, shown, mask))
    return [_lesion(scan, display, region, whole) for region in regions]


def _room(outlines: list[Outline], sections: int) -> int:
    """The most sections that each region may keep, when small regions leave theirs to large."""
    counts = sorted(len(outline.patches) for outline in outlines)
    for done, count in enumerate(counts):
        if count > (share := sections // (len(counts) - done)):
            return share
        sections -= count
    return counts[-1]


def _lesion(scan: Scan, display: Display, region: _Gathering, whole: bool) -> Lesion:
    first = next(section for section in region.sections if section.number == region.described[0])
    warnings = scan.warnings
    if len(region.kept) < len(region.areas):
        message = f"{len(region.kept)} of the region's {len(region.areas)} slices are kept to view."
        warnings += (Notice("slices_thinned", message),)
    volume_ml = None
    if display.pixel_area_mm2 and scan.grid.shape[0] > 1 and region.outline.drawn is None:
        depth = scan.grid.thickness[list(region.areas)] @ list(region.areas.values())
        volume_ml = None if np.isnan(depth) else float(depth) * display.pixel_area_mm2 / 1000
    return Lesion(
        name=region.outline.name,
        sections=tuple(region.sections),
        described=region.described,
        spacing_mm=display.spacing_mm,
        calibrated=is_hounsfield(first.pixels, scan.hounsfield),
        whole_image=whole,
        voxels=sum(region.areas.values()),
        mean_intensity=region.total / max(1, region.counted),
        volume_ml=volume_ml,
        metadata=scan.metadata,
        patient=scan.patient,
        identifiers=scan.identifiers(first.number),
        warnings=warnings,
    )
