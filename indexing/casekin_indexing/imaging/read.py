"""From an image's and a mask's files to lesions: the one way in for ingest, search and inspect."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from casekin_indexing.arrays import Mask
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.alignment import aligned
from casekin_indexing.imaging.display import Display
from casekin_indexing.imaging.drawing import Drawing, Patch
from casekin_indexing.imaging.files import Input
from casekin_indexing.imaging.intensity import is_hounsfield
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.mask_values import not_a_mask
from casekin_indexing.imaging.outlines import ONLY_REGION, Outline, outlines_of
from casekin_indexing.imaging.sections import lesions_of
from casekin_indexing.imaging.segmentation.prompted import outline
from casekin_indexing.imaging.selection import Prompt, Selection
from casekin_indexing.imaging.source import Source, quieten
from casekin_indexing.imaging.volume import Scan, Volume

__all__ = ["Source", "read_lesions", "read_volume"]


def read_lesions(image: Source, mask: Source | None, selection: Selection) -> list[Lesion]:
    """One lesion for each region of the mask, or for the prompt, or for the whole image."""
    if mask is not None and selection.prompt:
        message = "Both a mask and a box, polygon or point were given. Send only one of them."
        raise CasekinError("ambiguous_region", message)
    if mask is None and set(selection.regions) - {ONLY_REGION}:
        raise CasekinError("unknown_region", "A region was named, but no mask came. Send the mask.")
    quieten()
    with ExitStack() as files:
        outlines = None if mask is None else Input(files, mask, "mask")
        scan = Input(files, image, "image").scan(selection.frame, outlines)
        display = Display.of(scan.grid, selection.spacing_mm)
        if selection.slice is not None:
            scan.one_slice(selection.slice)
        if selection.prompt:
            return _prompted(scan, display, selection.prompt, scan.one_slice(selection.slice))
        if outlines is None:
            return _whole(scan, display, selection.slice)
        drawing = outlines.drawing(selection.frame, scan)
        return _masked(scan, display, drawing, selection)


def read_volume(image: Source, selection: Selection) -> Volume:
    """The image as Casekin shows it: all of it, or `selection.slice` alone."""
    quieten()
    with ExitStack() as files:
        scan = Input(files, image, "image").scan(selection.frame)
        display = Display.of(scan.grid, selection.spacing_mm)
        count = scan.grid.shape[0]
        numbers = range(count) if selection.slice is None else [scan.one_slice(selection.slice)]
        pixels = np.empty((len(numbers), *display.shape), np.uint8)
        for index, plane in enumerate(scan.read(numbers)):
            shown = display.pixels(plane)
            pixels = pixels.astype(np.promote_types(pixels.dtype, shown.dtype), copy=False)
            pixels[index] = shown
    middle = len(numbers) // 2
    return Volume(
        pixels=pixels,
        slices=count,
        spacing_mm=display.spacing_mm,
        calibrated=is_hounsfield(pixels[middle], scan.hounsfield),
        metadata=scan.metadata,
        patient=scan.patient,
        identifiers=scan.identifiers(numbers[middle]),
        warnings=scan.warnings,
    )


def _whole(scan: Scan, display: Display, named: int | None) -> list[Lesion]:
    everything = Patch(0, 0, np.ones(scan.grid.shape[1:], bool))
    numbers = range(scan.grid.shape[0]) if named is None else [named]
    region = Outline(ONLY_REGION, dict.fromkeys(numbers, everything), np.ones(display.shape, bool))
    return lesions_of(scan, display, [region], named, whole=True)


def _prompted(scan: Scan, display: Display, prompt: Prompt, number: int) -> list[Lesion]:
    [plane] = scan.read([number])
    region = _drawn(ONLY_REGION, number, outline(display.pixels(plane), prompt), display)
    return lesions_of(replace(scan, read=lambda _: iter([plane])), display, [region], number)


def _masked(scan: Scan, display: Display, drawing: Drawing, selection: Selection) -> list[Lesion]:
    size = drawing.grid.shape[1:]
    flat = drawing.grid is not scan.grid and not drawing.grid.placed and drawing.grid.shape[0] == 1
    if flat and size == display.shape and _is_over_picture(drawing, scan):
        number = scan.one_slice(selection.slice)
        regions = [
            _drawn(region.name, number, region.patches[0].spread(size), display)
            for region in outlines_of(drawing.layers, replace(selection, slice=None))
        ]
    else:
        if flat and size == scan.grid.shape[1:]:
            drawing = _on_slice(drawing, scan.one_slice(selection.slice), display)
        elif drawing.grid is not scan.grid:
            drawing = aligned(drawing, scan)
        regions = outlines_of(drawing.layers, selection)
    scan = replace(scan, warnings=scan.warnings + drawing.warnings)
    lesions = lesions_of(scan, display, regions, selection.slice)
    if len(lesions) > 1 and _are_swapped(lesions):
        raise not_a_mask()
    return lesions


def _drawn(name: str, number: int, mask: Mask, display: Display) -> Outline:
    return Outline(name, {number: Patch(0, 0, display.undo(mask))}, mask)


def _is_over_picture(drawing: Drawing, scan: Scan) -> bool:
    """Whether a flat mask of the shown picture's size belongs to that, or to the stored pixels.

    One slice of a NIfTI or NRRD volume has no stored rows and columns of its own.
    """
    cut_from_volume = scan.stored_grid is not None and scan.grid.shape[0] > 1
    return drawing.shown or cut_from_volume or drawing.grid.shape[1:] != scan.grid.shape[1:]


def _on_slice(drawing: Drawing, number: int, display: Display) -> Drawing:
    layers = [
        replace(layer, patches={number + n: patch for n, patch in layer.patches.items()})
        for layer in drawing.layers
    ]
    message = "The mask was laid over the image as stored, and both were then turned upright."
    warnings = (Notice("mask_turned", message),) if display.turns else ()
    return replace(drawing, layers=layers, warnings=warnings)


def _are_swapped(lesions: list[Lesion]) -> bool:
    """A picture in a few flat shades passes for labels, but leaves no background to its mask."""
    first = lesions[0].described_sections[0]
    masks = [s.mask for lesion in lesions for s in lesion.sections if s.number == first.number]
    covered = len(masks) > 1 and np.logical_or.reduce(masks).all()
    return bool(covered and len(np.unique(first.pixels)) == 2)
