"""NRRD with its voxels attached, and the segmentations that 3D Slicer saves in it."""

import bz2
import gzip
import io
import re
from collections import defaultdict
from collections.abc import Mapping
from math import prod
from typing import IO, Any, cast

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from casekin_indexing import limits
from casekin_indexing.arrays import Floats
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.drawing import Segment
from casekin_indexing.imaging.geometry import Grid, Shape, is_spacing
from casekin_indexing.imaging.source import Format, decoding
from casekin_indexing.imaging.voxels import Voxels

_MAX_HEADER_BYTES = 4 * limits.MIB
_MAX_TEXT_BYTES = 32 * limits.MIB
_DOMAINS = ("domain", "space", "???", "none")
_TO_LPS = {
    "ras": (-1, -1, 1),
    "right-anterior-superior": (-1, -1, 1),
    "las": (1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
}
_MILLIMETRES = {"m": 1000.0, "cm": 10.0, "um": 0.001, "microns": 0.001}


class _Tail(io.RawIOBase):
    """A file from some offset on. The decompressors rewind to 0, which must be their start."""

    def __init__(self, file: IO[bytes], start: int) -> None:
        self._file, self._start = file, start
        file.seek(start)

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(self._start + offset) - self._start

    def seekable(self) -> bool:
        return True


def open_nrrd(file: IO[bytes]) -> Voxels:
    with decoding(Format.NRRD):
        text, *rest = re.split(rb"(\r?\n\r?\n)", file.read(_MAX_HEADER_BYTES), maxsplit=1)
        header = nrrd.read_header(text.decode(errors="replace").splitlines())
        if {"datafile", "data file"} & {key.lower() for key in header}:
            message = "The NRRD header names another file for its voxels. Save one .nrrd file."
            raise CasekinError("detached_data", message)
        sizes = [int(size) for size in header["sizes"]]
        spatial = _spatial_axes(header)
        columns, rows, count = [*(sizes[axis] for axis in spatial), 1, 1][:3]
        limits.require_readable_shape(count, rows, columns)
        channels, later = prod(sizes[: spatial[0]]), prod(sizes[spatial[-1] + 1 :])
        if spatial[-1] - spatial[0] >= len(spatial) or (channels > 1 and later > 1):
            message = "Expected at most one NRRD axis beyond space, first or last. Export a volume."
            raise CasekinError("unsupported_pixels", message)
        kind = header.get("kinds", [""])[0].lower()
        coloured = channels in (3, 4) and ("color" in kind or (kind, count) == ("vector", 1))
        grid, steps = _grid(header, spatial, (count, rows, columns))
        dtype = _determine_datatype(header)
        stream = _stream(file, header, len(text) + len(rest[0]), dtype)
        skip = int(header.get("byte skip", header.get("byteskip", 0)))
        limits.require_within(skip, _MAX_HEADER_BYTES, "bytes to skip", "Export it again.")
        if header["encoding"] == "raw":
            start, end = stream.tell(), stream.seek(0, io.SEEK_END)
            skip = end - prod(sizes) * dtype.itemsize if skip < 0 else start + skip
        units = header.get("sample units", header.get("sampleunits"))
        return Voxels(
            kind=Format.NRRD,
            grid=grid,
            steps=steps,
            stream=stream,
            offset=skip,
            dtype=dtype,
            frames=1 if coloured else channels * later,
            channels=channels,
            coloured=coloured,
            hounsfield=units.strip('" ').upper() == "HU" if units else None,
            segments=_segments(header),
        )


def _directions(header: Mapping[str, Any]) -> list[Floats | None]:
    rows = header.get("space directions", [])
    return [None if row is None or np.isnan(row).any() else np.array(row) for row in rows]


def _spatial_axes(header: Mapping[str, Any]) -> list[int]:
    if directions := _directions(header):
        return [axis for axis, step in enumerate(directions) if step is not None][:3]
    kinds = header.get("kinds", ["domain"] * len(header["sizes"]))
    return [axis for axis, kind in enumerate(kinds) if kind in _DOMAINS][:3]


def _grid(header: Mapping[str, Any], axes: list[int], shape: Shape) -> tuple[Grid, Floats | None]:
    scale = _MILLIMETRES.get(header.get("space units", ["mm"])[0], 1.0)
    steps = np.array([step for step in _directions(header) if step is not None][:3]) * scale
    if steps.shape == (2, 3):
        steps = np.vstack([steps, np.cross(*steps)])
    if steps.shape == (3, 3):
        signs = np.array(_TO_LPS.get(header.get("space", "").lower(), (1, 1, 1)))
        origin = np.array(header.get("space origin", np.zeros(3))) * signs * scale
        steps = steps[::-1] * signs
        return Grid.regular(shape, origin, steps), steps
    spacings = np.abs(header.get("spacings", np.full(len(header["sizes"]), np.nan)))[axes]
    across, down, deep = [*(np.linalg.norm(steps, axis=1) if len(steps) else spacings), 0, 0][:3]
    spacing = (down, across) if is_spacing(down, across) else None
    return Grid.unplaced(shape, spacing, deep if is_spacing(deep) else None), None


def _stream(
    file: IO[bytes], header: Mapping[str, Any], start: int, dtype: np.dtype[np.generic]
) -> IO[bytes]:
    tail = _Tail(file, start)
    for _ in range(min(int(header.get("line skip", header.get("lineskip", 0))), 10_000)):
        tail = _Tail(file, file.tell() + len(file.readline()))
    match header["encoding"].lower():
        case "raw":
            return file
        case "gzip" | "gz":
            return cast(IO[bytes], gzip.GzipFile(fileobj=tail, mode="rb"))
        case "bzip2" | "bz2":
            return bz2.BZ2File(tail)
        case "ascii" | "text" | "txt":
            text = file.read(_MAX_TEXT_BYTES + 1)
            limits.require_within(len(text), _MAX_TEXT_BYTES, "bytes of text", "Save it gzipped.")
            return io.BytesIO(np.fromstring(text, sep=" ").astype(dtype).tobytes())
    message = "Expected an NRRD encoding of raw, gzip, bzip2 or ascii. Save it with one of those."
    raise CasekinError("unsupported_pixels", message)


def _segments(header: Mapping[str, Any]) -> dict[int, dict[float, Segment]]:
    """Before Slicer 4.11, each segment had a layer to itself and no label value."""
    layers: dict[int, dict[float, Segment]] = defaultdict(dict)
    found = (re.fullmatch(r"Segment(\d+)_(?:ID|Name)", key) for key in header)
    indices = sorted({int(match[1]) for match in found if match})
    values = [int(header.get(f"Segment{index}_LabelValue", 1)) for index in indices]
    unique = len(set(values)) == len(values)
    for index, value in zip(indices, values, strict=True):
        layer = int(header.get(f"Segment{index}_Layer", index if header["dimension"] > 3 else 0))
        name = header.get(f"Segment{index}_Name", "").strip()
        layers[layer][value] = Segment(str(value if unique else index + 1), name)
    return dict(layers)
