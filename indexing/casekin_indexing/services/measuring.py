"""The size and place of a region, as replies show them."""

from typing import Any

import numpy as np

from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.region import bounding_box


def measure(lesion: Lesion) -> dict[str, Any]:
    """Where a region is and how large, on its most representative slice."""
    section = lesion.described_sections[0]
    rows, columns = bounding_box(section.mask)
    area = int(np.count_nonzero(section.mask))
    return {
        "name": lesion.name,
        "voxels": lesion.voxels,
        "mean_intensity": lesion.mean_intensity,
        "volume_ml": lesion.volume_ml,
        "slice": section.number,
        "slices": list(lesion.described),
        "width": section.mask.shape[1],
        "height": section.mask.shape[0],
        "box": [columns.start, rows.start, columns.stop, rows.stop],
        "spacing_mm": lesion.spacing_mm,
        "area_px": area,
        "area_mm2": lesion.spacing_mm and area * lesion.spacing_mm**2,
    }
