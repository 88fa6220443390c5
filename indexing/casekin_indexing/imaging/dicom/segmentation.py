"""DICOM SEG: binary, fractional and label map, with frames in any order and empty ones left out."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from casekin_indexing import limits
from casekin_indexing.arrays import Array
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.alignment import INCOMPLETE, size_mismatch
from casekin_indexing.imaging.dicom.decoding import stored_frames
from casekin_indexing.imaging.dicom.facts import Identity
from casekin_indexing.imaging.dicom.frames import Frame, frames_of
from casekin_indexing.imaging.dicom.instance import Instance, items, number, text
from casekin_indexing.imaging.dicom.references import References, of_other_images
from casekin_indexing.imaging.dicom.stacks import levels_of
from casekin_indexing.imaging.drawing import Drawing, Layer, Patch, Segment
from casekin_indexing.imaging.geometry import Grid, unit
from casekin_indexing.imaging.mask_values import require_few_regions
from casekin_indexing.imaging.volume import Scan


def read_segmentation(instance: Instance, scan: Scan) -> Drawing:
    header = instance.header
    what = "frames in a segmentation"
    limits.require_within(instance.frames, limits.MAX_SEGMENTATION_FRAMES, what, "Split it.")
    limits.require_readable_shape(1, header.Rows, header.Columns)
    identity = Identity.of(header)
    segments = {
        float(item.SegmentNumber): Segment(
            str(item.SegmentNumber), identity.safe_text(item, "SegmentLabel")
        )
        for item in items(header, "SegmentSequence")
    }
    require_few_regions(len(segments))
    frames = frames_of(instance)
    grid, numbers = _by_position(frames, scan) or _by_source(frames, scan)
    label_map = text(header, "SegmentationType") == "LABELMAP"
    layers: dict[float | None, dict[int, Patch]] = defaultdict(dict)
    complete, held = True, 0
    for frame, slice_number, plane in zip(frames, numbers, _planes(instance), strict=True):
        if not (patch := Patch.around(plane)):
            continue
        if slice_number is None:
            complete = False
            continue
        held += patch.values.size
        limits.require_within(held, limits.MAX_VOXELS, "voxels", "Keep fewer segments.")
        segment = frame.number("SegmentIdentificationSequence", "ReferencedSegmentNumber")
        patches = layers[None if label_map else segment or next(iter(segments))]
        if earlier := patches.get(slice_number):
            patch = Patch.around(np.maximum(plane, earlier.spread(plane.shape))) or patch
        patches[slice_number] = patch
    if label_map:
        background = number(header, "PixelPaddingValue") or 0
        named = {value + 1: each for value, each in segments.items() if value != background}
        found = [Layer(layers[None], named)]
    else:
        found = [Layer(layers[value], {1: segment}) for value, segment in segments.items()]
    return Drawing(grid=grid, layers=found, warnings=() if complete else (INCOMPLETE,))


def _planes(instance: Instance) -> Iterator[Array]:
    """Zero for background. A label map's values are raised by one, as 0 may be a segment there."""
    header = instance.header
    kind = text(header, "SegmentationType")
    for plane in stored_frames(instance, range(instance.frames)):
        if kind == "LABELMAP":
            marked = plane != (number(header, "PixelPaddingValue") or 0)
            yield (plane.astype(np.min_scalar_type(int(plane.max()) + 1)) + 1) * marked
        elif kind == "FRACTIONAL":
            yield plane >= (number(header, "MaximumFractionalValue") or 255) / 2
        else:
            yield plane != 0


def _by_position(frames: list[Frame], scan: Scan) -> tuple[Grid, list[int | None]] | None:
    first = frames[0]
    directions, spacing = first.directions(), first.spacing()
    positions = [position for frame in frames if (position := frame.position()) is not None]
    if not scan.grid.placed or directions is None or not spacing or len(positions) < len(frames):
        return None
    levels = levels_of(np.array(positions), directions)
    origins = np.empty((max(levels) + 1, 3))
    origins[levels] = positions
    normal = unit(np.cross(*directions))
    # Not SliceThickness where it can be helped: overlapping slices are thicker than their step,
    # and a frame would spill into the neighbours whose empty frames were left out.
    parallel = abs(normal @ scan.grid.normal) > 0.999
    thickness = np.full(len(origins), first.length("SliceThickness") or 1.0)
    if parallel:
        nearest, _ = scan.grid.slice_at(origins @ scan.grid.normal)
        thickness = scan.grid.thickness[nearest]
    if step := first.length("SpacingBetweenSlices"):
        thickness[:] = step
    gaps = np.abs(np.diff(origins @ normal))
    grid = Grid(
        shape=(len(origins), first.instance.header.Rows, first.instance.header.Columns),
        origins=origins,
        down=directions[1] * spacing[0],
        across=directions[0] * spacing[1],
        thickness=np.minimum.reduce([thickness, np.append(gaps, np.inf), np.append(np.inf, gaps)]),
    )
    return grid, list(levels)


def _by_source(frames: list[Frame], scan: Scan) -> tuple[Grid, list[int | None]]:
    """Without positions, as on a radiograph, each frame lies over the image that it names."""
    header = frames[0].instance.header
    if (header.Rows, header.Columns) != scan.grid.shape[1:]:
        raise size_mismatch(Grid.unplaced((1, header.Rows, header.Columns)), scan.grid)
    if not scan.instances or not References.of(header).instances:
        if scan.grid.shape[0] == 1 and len(frames) <= len(items(header, "SegmentSequence")):
            return scan.grid, [0] * len(frames)
        message = "The segmentation can be placed neither by position nor by its source images."
        raise CasekinError(
            "mask_size_mismatch", f"{message} Send it with the DICOM it was made on."
        )
    slices = {source: slice_number for slice_number, source in enumerate(scan.instances)}
    numbers = [slices.get(_source(frame)) for frame in frames]
    if all(found is None for found in numbers):
        raise of_other_images()
    return scan.grid, numbers


def _source(frame: Frame) -> tuple[str, int]:
    holder = frame.holder("DerivationImageSequence", "SourceImageSequence")
    for source in items(holder, "SourceImageSequence"):
        index = int(number(source, "ReferencedFrameNumber") or 1) - 1
        return text(source, "ReferencedSOPInstanceUID"), index
    listed = References.of(frame.instance.header).instances
    return listed[0] if len(listed) == 1 else "", 0
