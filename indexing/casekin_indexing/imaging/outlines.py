"""The regions of an aligned mask: their names, and those that the caller asked for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from casekin_indexing.arrays import Mask
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.drawing import Layer, Patch, Segment, marked_where
from casekin_indexing.imaging.mask_values import require_few_regions
from casekin_indexing.imaging.selection import Selection

ONLY_REGION = "region"


@dataclass(frozen=True)
class Outline:
    """One region on its image's own grid."""

    name: str
    patches: Mapping[int, Patch]
    drawn: Mask | None = None
    """Its mask on every slice, if that was given on the picture that Casekin shows."""


def outlines_of(layers: list[Layer], selection: Selection) -> list[Outline]:
    found = [(layer, *entry) for layer in layers for entry in layer.segments.items()]
    require_few_regions(len(found))
    segments = [segment for _, _, segment in found]
    names = _names(segments)
    wanted = dict.fromkeys(_find(asked, names, segments) for asked in selection.regions)
    outlines = []
    for index in wanted or range(len(found)):
        layer, value, _ = found[index]
        if patches := marked_where(layer.patches, partial(np.equal, value)):
            outlines.append(Outline(names[index], patches))
        elif wanted:
            message = f"The region {names[index]!r} marks no pixel of the image. Choose another."
            raise CasekinError("empty_mask", message, choices=tuple(names))
    if not outlines:
        message = "The mask marks no pixel. Outline a region, or send no mask for the whole image."
        raise CasekinError("empty_mask", message)
    return outlines if selection.slice is None else _touching(outlines, selection.slice)


def _names(segments: list[Segment]) -> list[str]:
    if len(segments) == 1:
        return [segments[0].name or ONLY_REGION]
    names = [segment.name or segment.number for segment in segments]
    uses = Counter(name.casefold() for name in names)
    return [
        name if uses[name.casefold()] == 1 else f"{name} ({segment.number})"
        for name, segment in zip(names, segments, strict=True)
    ]


def _find(asked: str, names: list[str], segments: list[Segment]) -> int:
    for known in (names, [segment.number for segment in segments]):
        folded = [name.casefold() for name in known]
        if (key := asked.strip().casefold()) in folded:
            return folded.index(key)
    message = f"The mask has no region {asked!r}. It has: {', '.join(names) or 'none'}."
    raise CasekinError("unknown_region", message, choices=tuple(names))


def _touching(outlines: list[Outline], number: int) -> list[Outline]:
    if touching := [outline for outline in outlines if number in outline.patches]:
        return touching
    numbers = [number for outline in outlines for number in outline.patches]
    message = (
        f"The mask marks nothing on slice {number}. It spans {min(numbers)} to {max(numbers)}."
    )
    raise CasekinError("empty_slice", message)
