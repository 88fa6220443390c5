"""Stored pixel values, one frame at a time, from any transfer syntax that has a decoder."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options

from casekin_indexing.arrays import Array
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.instance import PIXEL_TAGS, Instance

_UNDEFINED_LENGTH = 0xFFFFFFFF
_DEFLATED_FRAMES = "1.2.840.10008.1.2.8.1"
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
# Named, because pydicom tries GDCM first if it is there, which may abort on damaged data.
_PLUGINS = {
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
}


@dataclass(frozen=True)
class PixelElement:
    keyword: str
    representation: str
    length: int | None
    """None where the frames are encapsulated."""


def read_pixel_element(instance: Instance, file: IO[bytes]) -> PixelElement:
    """Leaves the file at the element's value."""
    implicit, little = instance.header.original_encoding
    order = "<" if little else ">"
    group, element = struct.unpack(f"{order}HH", file.read(4))
    representation = "OW" if implicit else file.read(4)[:2].decode()
    (length,) = struct.unpack(f"{order}L", file.read(4))
    keyword = PIXEL_TAGS[group << 16 | element]
    return PixelElement(keyword, representation, None if length == _UNDEFINED_LENGTH else length)


def cut_short() -> CasekinError:
    message = "The DICOM file's pixel data is shorter than its header says. Copy it again."
    return CasekinError("corrupt_file", message)


def stored_frames(instance: Instance, indices: Sequence[int]) -> Iterator[Array]:
    """The frames with these indices, in that order, with colour as RGB."""
    with instance.at_pixels() as file:
        element = read_pixel_element(instance, file)
        options = as_pixel_options(instance.header, number_of_frames=1)
        options |= {"pixel_keyword": element.keyword, "pixel_vr": element.representation}
        if element.length is not None:
            yield from _native(instance, file, element.length, indices, options)
            return
        frames = generate_frames(cast(BinaryIO, file), number_of_frames=instance.frames)
        wanted = set(indices)
        compressed = {index: data for index, data in enumerate(frames) if index in wanted}
        if len(compressed) < len(wanted):
            raise cut_short()
        for index in indices:
            yield _decompressed(compressed.pop(index), instance.syntax, options)


def _native(
    instance: Instance,
    file: IO[bytes],
    length: int,
    indices: Sequence[int],
    options: dict[str, Any],
) -> Iterator[Array]:
    halved = options["photometric_interpretation"] == "YBR_FULL_422"
    samples = options["rows"] * options["columns"] * (2 if halved else options["samples_per_pixel"])
    bits = samples * options["bits_allocated"]
    if 8 * length < bits * instance.frames:
        raise cut_short()
    start = file.tell()
    big = instance.syntax == uid.ExplicitVRBigEndian
    for index in indices:
        first, skipped = divmod(index * bits, 8)
        file.seek(start + first)
        data = file.read(size := -(-(skipped + bits) // 8))
        if len(data) < size:
            raise cut_short()
        if options["bits_allocated"] == 1:
            yield _unpacked(data, skipped, options)
        else:
            yield _array(data, instance.syntax if big else uid.ExplicitVRLittleEndian, options)
    file.seek(start + bits * instance.frames // 8 - 1)
    if not file.read(1):
        raise cut_short()


def _array(data: bytes, syntax: uid.UID, options: dict[str, Any]) -> Array:
    plugin = _PLUGINS.get(syntax, "")
    return get_decoder(syntax).as_array(data, decoding_plugin=plugin, **options)[0]


def _unpacked(data: bytes, skipped: int, options: dict[str, Any]) -> Array:
    """Frames of single bits follow each other with no padding, so one may start inside a byte."""
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")[skipped:]
    return bits[: options["rows"] * options["columns"]].reshape(options["rows"], -1)


def _decompressed(data: bytes, syntax: uid.UID, options: dict[str, Any]) -> Array:
    shape = options["rows"], options["columns"]
    try:
        if _declared_shape(data) not in (None, shape):
            raise ValueError("the stream and the header disagree")
        if (plain := _plain_bytes(data, syntax, options)) is None:
            return _array(encapsulate([data]), syntax, options)
        if options["bits_allocated"] > 1:
            photometric = options["photometric_interpretation"].removesuffix("_422")
            layout = {"photometric_interpretation": photometric, "planar_configuration": 0}
            return _array(plain, uid.ExplicitVRLittleEndian, options | layout)
        if len(plain) >= shape[0] * shape[1] > 2:  # Some writers give each bit a byte.
            return np.frombuffer(plain, np.uint8, shape[0] * shape[1]).reshape(shape)
        return _unpacked(plain, 0, options)
    except Exception:
        message = (
            f"The pixels cannot be decoded from transfer syntax {syntax.name[:100]}: they are "
            "damaged, or Casekin has no decoder for it. Export the image uncompressed."
        )
        raise CasekinError("undecodable_pixels", message) from None


def _plain_bytes(data: bytes, syntax: uid.UID, options: dict[str, Any]) -> bytes | None:
    """A frame as it would be uncompressed, where pydicom's decoders are missing or slow."""
    width = -(-options["bits_allocated"] // 8)
    size = options["rows"] * options["columns"] * options["samples_per_pixel"] * width
    if syntax == _DEFLATED_FRAMES:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, size)
    coloured = options["samples_per_pixel"] > 1
    if syntax == uid.RLELossless and not coloured:
        starts = struct.unpack_from(f"<{width}L", data, 4)
        segments = (data[start:end] for start, end in zip(starts, (*starts[1:], None), strict=True))
        planes = [np.frombuffer(_unpacked_runs(part, size // width), np.uint8) for part in segments]
        return np.stack(planes[::-1], axis=1).tobytes()
    if syntax in (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1):
        if b"\xff\xd9" not in data.rstrip(b"\0\xff")[-64:]:
            raise EOFError  # libjpeg would fill in the rest with grey.
        unconverted = "RGB" if coloured else None  # The header, not the stream, says what it is.
        pixels = imagecodecs.jpeg8_decode(data, colorspace=unconverted, outcolorspace=unconverted)
        return pixels.astype(f"<u{width}").tobytes()
    return None


def _unpacked_runs(segment: bytes, size: int) -> bytes:
    return bytes(imagecodecs.packbits_decode(segment, out=size + 128)[:size])


def _declared_shape(data: bytes) -> tuple[int, int] | None:
    """What a JPEG or JPEG 2000 stream says of itself, which is what its decoder would allocate."""
    if data.startswith(b"\xff\xd8"):
        at = 2
        while data[at + 1] not in _FRAME_MARKERS:
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
        return struct.unpack_from(">HH", data, at + 5)
    if data.startswith((b"\xff\x4f", b"\0\0\0\x0cjP")):
        right, bottom, left, top = struct.unpack_from(
            ">4L", data, data.index(b"\xff\x4f\xff\x51") + 8
        )
        return bottom - top, right - left
    return None
