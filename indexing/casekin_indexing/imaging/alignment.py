"""Bringing a mask onto its image's grid."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from casekin_indexing.arrays import Array, Floats
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.drawing import Drawing, Layer, Patch
from casekin_indexing.imaging.geometry import Grid
from casekin_indexing.imaging.volume import Scan

INCOMPLETE = Notice(
    "outline_incomplete", "Part of the outline lies outside the image's slices, and is left out."
)


def outside(mask: object, image: Grid) -> CasekinError:
    message = f"The mask ({mask}) lies outside the image ({image}). Check that they are a pair."
    return CasekinError("mask_outside_image", message)


def aligned(drawing: Drawing, scan: Scan) -> Drawing:
    """In patient space where both files have geometry, and otherwise voxel for voxel."""
    source, target = drawing.grid, scan.grid
    stored = scan.stored_grid or target
    if not (source.placed and target.placed):
        if source.shape != stored.shape:
            raise size_mismatch(source, stored)
        source = stored
    elif _lost_its_geometry(source, stored):
        message = f"The mask ({source}) has the image's size ({stored}) but an identity affine."
        raise CasekinError("mask_outside_image", f"{message} Save it with the image's geometry.")
    if source is target:
        return drawing
    marked = [layer for layer in drawing.layers if layer.patches]
    layers = [
        replace(layer, patches=_resampled(layer.patches, source, target))
        if layer.patches
        else layer
        for layer in drawing.layers
    ]
    if marked and not any(layer.patches for layer in layers):
        raise outside(source, target)
    clipped = any(_is_clipped(layer, source, target) for layer in marked)
    return Drawing(grid=target, layers=layers, warnings=(INCOMPLETE,) if clipped else ())


def size_mismatch(mask: Grid, image: Grid) -> CasekinError:
    message = f"The mask is {mask} and the image {image}, and there is no geometry to align them."
    return CasekinError("mask_size_mismatch", f"{message} Save the mask at the image's size.")


def _lost_its_geometry(mask: Grid, image: Grid) -> bool:
    """Scripts often save a mask with `eye(4)`, which may still overlap the image by chance."""
    steps = np.abs([mask.across, mask.down, mask.normal * mask.thickness[0]])
    identity = not mask.origins[0].any() and np.array_equal(steps, np.eye(3))
    return identity and mask.shape == image.shape and not np.allclose(mask.bounds(), image.bounds())


def _resampled(patches: Mapping[int, Patch], source: Grid, target: Grid) -> dict[int, Patch]:
    """Each of the target's voxels takes the value of the source's voxel that holds its centre."""
    block, top, left = _block(patches)
    depth_of = np.zeros(source.shape[0], int)
    depth_of[list(patches)] = np.arange(1, len(patches) + 1)
    corners = _corners(source, list(patches), top, left, block.shape[1:])
    levels, reach = target.origins @ target.normal, corners @ target.normal
    result = {}
    for number in np.flatnonzero((levels >= reach.min()) & (levels <= reach.max())).tolist():
        if not (box := target.box_about(number, corners)):
            continue
        first, last = box
        rows, columns = np.ogrid[first[0] : last[0], first[1] : last[1]]
        numbers, y, x, inside = source.locate(partial(_lattice, target, number, rows, columns))
        y, x = (y - top).clip(0, block.shape[1] - 1), (x - left).clip(0, block.shape[2] - 1)
        values = block[depth_of[numbers], y, x] * inside
        values = np.broadcast_to(values, (rows.size, columns.size))
        if patch := Patch.around(values, int(first[0]), int(first[1])):
            result[number] = patch
    return result


def _block(patches: Mapping[int, Patch]) -> tuple[Array, int, int]:
    """The patches stacked behind an empty plane and inside an empty border, where misses land."""
    top = min(patch.top for patch in patches.values()) - 1
    left = min(patch.left for patch in patches.values()) - 1
    height = max(patch.box[0].stop for patch in patches.values()) + 1 - top
    width = max(patch.box[1].stop for patch in patches.values()) + 1 - left
    dtype = np.result_type(*{patch.values.dtype for patch in patches.values()})
    block = np.zeros((len(patches) + 1, height, width), dtype)
    for plane, patch in zip(block[1:], patches.values(), strict=True):
        plane[Patch(patch.top - top, patch.left - left, patch.values).box] = patch.values
    return block, top, left


def _corners(grid: Grid, numbers: list[int], top: int, left: int, size: tuple[int, ...]) -> Floats:
    ends = np.array([min(numbers), max(numbers)])
    rows, columns = np.array([top, top + size[0]], float), np.array([left, left + size[1]], float)
    corners = grid.points(ends[:, None, None], rows[:, None], columns[None, :]).reshape(-1, 3)
    depth = grid.normal * grid.thickness.max()
    return np.vstack([corners - depth, corners + depth])


def _lattice(grid: Grid, number: int, rows: Array, columns: Array, vector: Floats) -> Floats:
    """The products of a slice's points with a vector, spread only along axes that change them."""
    total = np.full((1, 1), grid.origins[number] @ vector)
    for indices, step in ((rows, grid.down @ vector), (columns, grid.across @ vector)):
        total = total + step * (indices if abs(step) * indices.size > 1e-3 else indices.mean())
    return total


def _is_clipped(layer: Layer, source: Grid, target: Grid) -> bool:
    """Judged from each patch's outermost marked pixels."""
    ends = []
    for number, patch in layer.patches.items():
        marked = patch.values != 0
        height, width = marked.shape
        rows = patch.top + np.array([0, height - 1, marked[:, 0].argmax(), marked[:, -1].argmax()])
        columns = patch.left + np.array([marked[0].argmax(), marked[-1].argmax(), 0, width - 1])
        ends.append(source.points(np.array(number), rows, columns))
    return not target.locate(np.vstack(ends).dot)[3].all()
