"""One DICOM file's header, and where its pixels start."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import IO, Any, BinaryIO, cast

import numpy as np
from pydicom import Dataset, FileMetaDataset, Sequence, uid
from pydicom.filereader import read_dataset
from pydicom.multival import MultiValue
from pydicom.uid import UID

from casekin_indexing import limits
from casekin_indexing.arrays import Floats
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.allow_list import READ
from casekin_indexing.imaging.source import Format, Opener, decoding

PIXEL_TAGS = {
    0x7FE00010: "PixelData",
    0x7FE00008: "FloatPixelData",
    0x7FE00009: "DoubleFloatPixelData",
}

_PREAMBLE = 128
_LAST_OF_PATIENT = 0x0010FFFF
_SEGMENTATIONS = (uid.SegmentationStorage, "1.2.840.10008.5.1.4.1.1.66.7")


class Kind(StrEnum):
    IMAGE = "image"
    OUTLINE = "outline"
    OTHER = "other"


@dataclass(frozen=True, kw_only=True, eq=False)
class Instance:
    opener: Opener
    header: Dataset
    deflated_from: int | None
    pixels_at: int | None
    sop_class: UID

    @property
    def syntax(self) -> UID:
        """Of the pixels, once a deflated file is unpacked."""
        return UID(self.header.file_meta.TransferSyntaxUID)

    @property
    def uid(self) -> str:
        return text(self.header, "SOPInstanceUID")

    @property
    def frames(self) -> int:
        return int(number(self.header, "NumberOfFrames") or 1)

    @property
    def is_segmentation(self) -> bool:
        return self.sop_class in _SEGMENTATIONS

    @property
    def kind(self) -> Kind:
        if self.is_segmentation or self.sop_class == uid.RTStructureSetStorage:
            return Kind.OUTLINE
        is_dose = self.sop_class == uid.RTDoseStorage
        return Kind.OTHER if is_dose or self.pixels_at is None else Kind.IMAGE

    @property
    def what(self) -> str:
        """Its class in words, such as "RT Plan"."""
        known = self.sop_class.name != self.sop_class
        return self.sop_class.name.replace(" Storage", "") if known else "private"

    @contextmanager
    def at_pixels(self) -> Iterator[IO[bytes]]:
        """The file, at the start of its pixel data element."""
        assert self.pixels_at is not None
        with self.opener() as file, decoding(Format.DICOM):
            if self.deflated_from is not None:
                file.seek(self.deflated_from)
                file = _inflated(file)
            file.seek(self.pixels_at)
            yield file


def read_instance(opener: Opener) -> Instance:
    with opener() as file, decoding(Format.DICOM):
        meta, header, body, deflated_from = _read_header(file, PIXEL_TAGS.__contains__)
        end = body.tell()
        instance = Instance(
            opener=opener,
            header=header,
            deflated_from=deflated_from,
            pixels_at=end if len(body.read(8)) == 8 else None,
            sop_class=UID(text(header, "SOPClassUID") or text(meta, "MediaStorageSOPClassUID")),
        )
        needs_pixels = instance.is_segmentation or "Image" in instance.what
        if instance.pixels_at is None and (needs_pixels or not instance.sop_class):
            message = "The DICOM file ends before its pixels. Export or copy it again."
            raise CasekinError("corrupt_file", message)
        return instance


def read_patient(file: IO[bytes]) -> Dataset:
    """The header as far as the patient's tags, which may be whole in a file that is cut short."""
    with decoding(Format.DICOM):
        return _read_header(file, lambda tag: tag > _LAST_OF_PATIENT)[1]


def _read_header(
    file: IO[bytes], ends_at: Callable[[int], bool]
) -> tuple[Dataset, Dataset, IO[bytes], int | None]:
    """Our own walk through the file, since `dcmread` inflates without a limit.

    Gives the file meta, the header, the stream that it ended in, and where deflation starts.
    """
    head = file.read(_PREAMBLE + 4)
    file.seek(_PREAMBLE + 4 if head[_PREAMBLE:] == b"DICM" else 4 * head.startswith(b"DICM"))
    meta = read_dataset(cast(BinaryIO, file), False, True, stop_when=lambda tag, *_: tag.group != 2)
    start = file.tell()
    syntax = UID(text(meta, "TransferSyntaxUID") or _guessed_syntax(file.read(6)))
    file.seek(start)
    deflated = syntax == uid.DeflatedExplicitVRLittleEndian
    body = _inflated(file) if deflated else file
    header = read_dataset(
        cast(BinaryIO, body),
        syntax == uid.ImplicitVRLittleEndian,
        syntax != uid.ExplicitVRBigEndian,
        stop_when=lambda tag, *_: ends_at(tag),
        specific_tags=list(READ),
    )
    header.file_meta = FileMetaDataset()  # pydicom's lookup tables take byte order from it.
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if deflated else syntax
    return meta, header, body, start if deflated else None


def _guessed_syntax(first_element: bytes) -> str:
    if not first_element[4:].isupper():
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if first_element[0] else uid.ExplicitVRBigEndian


def _inflated(file: IO[bytes]) -> IO[bytes]:
    inflater, body = zlib.decompressobj(-zlib.MAX_WBITS), io.BytesIO()
    while not inflater.eof and (chunk := file.read(2**14)):
        body.write(inflater.decompress(chunk))
        what, advice = "bytes in a deflated DICOM file", "Send it in another transfer syntax."
        limits.require_within(body.tell(), limits.MAX_DEFLATED_BYTES, what, advice)
    body.seek(0)
    return body


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """An element's values or items. One that is absent, empty or malformed has none."""
    try:
        value = dataset.get(keyword)
    except (ValueError, TypeError):
        return []
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list | Sequence) else [value]


def text(dataset: Dataset, keyword: str) -> str:
    return " ".join(map(str, values(dataset, keyword))).strip(" \0")


def numbers(dataset: Dataset, keyword: str, count: int) -> Floats | None:
    try:
        found = np.array(
            [str(value).replace(",", ".") for value in values(dataset, keyword)], float
        )
    except ValueError:
        return None
    return found if found.shape == (count,) and np.isfinite(found).all() else None


def number(dataset: Dataset, keyword: str) -> float | None:
    found = numbers(dataset, keyword, 1)
    return None if found is None else float(found[0])


def items(dataset: Dataset, *path: str) -> list[Dataset]:
    """Every item at the end of a path of nested sequences."""
    found = [dataset]
    for keyword in path:
        found = [item for parent in found for item in values(parent, keyword)]
    return found
