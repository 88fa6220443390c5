"""How slices and masks are stored: losslessly, and quickly enough not to matter."""

import hashlib
import io
import struct

import imagecodecs
import numpy as np

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.region import bounding_box
from casekin_indexing.storage.blobs import collection_prefix

_MASK_HEADER = struct.Struct("<6I")


def pixels_key(collection_id: int, digest: str) -> str:
    return f"{collection_prefix(collection_id)}/pixels/{digest[:1]}/{digest}.npy.zst"


def pixels_digest(pixels: Array) -> str:
    """The same for the same values, whatever type of number the file held them in."""
    values = _narrowest(pixels)
    digest = hashlib.sha256(f"{values.shape}{values.dtype.str}".encode())
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def encode_pixels(pixels: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, pixels, allow_pickle=False)
    return bytes(imagecodecs.zstd_encode(file.getvalue(), level=1))


def decode_pixels(data: bytes) -> Array:
    pixels: Array = np.load(io.BytesIO(imagecodecs.zstd_decode(data)), allow_pickle=False)
    return pixels


def encode_mask(mask: Mask) -> bytes:
    """The mask's size, its bounding box, and the bits inside that."""
    rows, columns = bounding_box(mask)
    header = _MASK_HEADER.pack(*mask.shape, rows.start, rows.stop, columns.start, columns.stop)
    return header + imagecodecs.zstd_encode(np.packbits(mask[rows, columns]).tobytes(), level=1)


def decode_mask(data: bytes) -> Mask:
    height, width, top, bottom, left, right = _MASK_HEADER.unpack_from(data)
    bits = np.frombuffer(imagecodecs.zstd_decode(data[_MASK_HEADER.size :]), np.uint8)
    mask = np.zeros((height, width), bool)
    box = mask[top:bottom, left:right]
    box[:] = np.unpackbits(bits, count=box.size).reshape(box.shape)
    return mask


def _narrowest(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f" and not (np.isfinite(pixels) & (pixels == np.rint(pixels))).all():
        return pixels.astype("<f4")
    low, high = int(pixels.min()), int(pixels.max())
    if max(-low, high) >= 2**31:
        return pixels.astype("<f8")
    return pixels.astype(np.result_type(np.min_scalar_type(low), np.min_scalar_type(high)))
