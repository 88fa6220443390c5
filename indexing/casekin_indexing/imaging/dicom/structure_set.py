"""DICOM RTSTRUCT: closed contours filled at pixel centres, with holes by the even-odd rule."""

from collections import defaultdict

import numpy as np
from pydicom import Dataset

from casekin_indexing import limits
from casekin_indexing.arrays import Floats
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.alignment import INCOMPLETE, outside
from casekin_indexing.imaging.dicom.facts import Identity
from casekin_indexing.imaging.dicom.instance import Instance, items, number, text
from casekin_indexing.imaging.dicom.stacks import SAME_LEVEL_MM
from casekin_indexing.imaging.drawing import Drawing, Layer, Patch, Segment
from casekin_indexing.imaging.geometry import Grid, extent
from casekin_indexing.imaging.mask_values import require_few_regions
from casekin_indexing.imaging.polygons import fill
from casekin_indexing.imaging.volume import Scan


def read_structure_set(instance: Instance, scan: Scan) -> Drawing:
    header, grid = instance.header, scan.grid
    if not grid.placed:
        message = (
            "A structure set needs an image with a position in the patient, and this has none."
        )
        raise CasekinError("mask_outside_image", f"{message} Send the series it was drawn on.")
    identity = Identity.of(header)
    names = {
        number(item, "ROINumber"): identity.safe_text(item, "ROIName")
        for item in items(header, "StructureSetROISequence")
    }
    structures = items(header, "ROIContourSequence")
    require_few_regions(len(structures))
    written = [
        [_data(c) for c in items(each, "ContourSequence") if _closed(c)] for each in structures
    ]
    points = sum(data.count(b"\\") + 1 for contours in written for data in contours) // 3
    limits.require_within(
        points, limits.MAX_CONTOUR_POINTS, "contour points", "Keep fewer regions."
    )
    layers, everything, complete, held = [], [], True, 0
    for structure, contours in zip(structures, written, strict=True):
        rings = [ring for data in contours if len(ring := _points(data)) >= 3]
        by_slice = _on_slices(rings, grid)
        complete &= sum(map(len, by_slice.values())) == len(rings)
        patches = {n: patch for n, found in by_slice.items() if (patch := _filled(found, grid, n))}
        held += sum(patch.values.size for patch in patches.values())
        limits.require_within(held, limits.MAX_VOXELS, "voxels", "Keep fewer regions.")
        roi = number(structure, "ReferencedROINumber")
        layers.append(Layer(patches, {1: Segment(f"{roi or 0:.0f}", names.get(roi, ""))}))
        everything += rings
    if everything and not any(layer.patches for layer in layers):
        cloud = np.vstack(everything)
        if not grid.locate(cloud.dot)[3].any():
            raise outside(extent(np.array([cloud.min(axis=0), cloud.max(axis=0)])), grid)
    return Drawing(grid=grid, layers=layers, warnings=() if complete else (INCOMPLETE,))


def _closed(contour: Dataset) -> bool:
    return "ContourData" in contour and text(contour, "ContourGeometricType").startswith("CLOSED")


def _data(contour: Dataset) -> bytes:
    """Unparsed, as pydicom would make an object of each of a million numbers."""
    return bytes(contour.get_item("ContourData").value or b"").strip(b" \0")


def _points(data: bytes) -> Floats:
    points = np.array(data.split(b"\\") if data else [], float).reshape(-1, 3)
    if not np.isfinite(points).all():
        raise ValueError("a point that is nowhere")
    return points


def _on_slices(rings: list[Floats], grid: Grid) -> dict[int, list[Floats]]:
    """A slice takes only its nearest plane of contours, since two planes would cancel out."""
    if not rings:
        return {}
    heights = [ring @ grid.normal for ring in rings]
    if max(np.ptp(ring) for ring in heights) > grid.thickness.max():
        message = "The contours cut across the image's slices. Send the series they were drawn on."
        raise CasekinError("outline_of_other_images", message)
    levels = np.array([ring.mean() for ring in heights])
    numbers, inside = grid.slice_at(levels)
    offsets = levels - grid.origins[numbers] @ grid.normal
    nearest: dict[int, float] = {}
    by_slice = defaultdict(list)
    for index in np.abs(offsets).argsort(kind="stable"):
        slice_number = int(numbers[index])
        best = nearest.setdefault(slice_number, offsets[index])
        reach = max(SAME_LEVEL_MM, 0.1 * grid.thickness[slice_number])
        if inside[index] and abs(offsets[index] - best) < reach:
            by_slice[slice_number].append(rings[index])
    return by_slice


def _filled(rings: list[Floats], grid: Grid, slice_number: int) -> Patch | None:
    if not (box := grid.box_about(slice_number, np.vstack(rings))):
        return None
    first, last = box
    cells = [(ring - grid.origins[slice_number]) @ grid.duals.T for ring in rings]
    # Rounded, so that a contour along pixel centres does not fall either side by chance.
    mask = fill([(ring - first)[:, ::-1].round(4) for ring in cells], tuple(last - first))
    return Patch.around(mask, int(first[0]), int(first[1]))
