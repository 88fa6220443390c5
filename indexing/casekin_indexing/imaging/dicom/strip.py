"""An instance cut down to its pixels and the allow-listed tags, so that it can be kept."""

import io
import struct
from typing import IO

from pydicom import Dataset
from pydicom.datadict import dictionary_VR, keyword_for_tag
from pydicom.filebase import DicomIO
from pydicom.filewriter import write_dataset, write_file_meta_info
from pydicom.uid import UID

from casekin_indexing.imaging.dicom.allow_list import KEPT
from casekin_indexing.imaging.dicom.decoding import cut_short, read_pixel_element
from casekin_indexing.imaging.dicom.facts import FREE_TEXT, Identity, age_of
from casekin_indexing.imaging.dicom.instance import Instance, Kind, items
from casekin_indexing.imaging.dicom.summary import open_instance
from casekin_indexing.imaging.source import Format, Source, decoding
from casekin_indexing.limits import MIB

_NO_UID = "2.25.0"
_ITEM = struct.Struct("<HHL")
_END_OF_ITEMS = (0xFFFE, 0xE0DD)


def strip(source: Source) -> bytes:
    """It reads as the original does, but for `patient`. Pixels are copied without decoding."""
    instance = open_instance(source)
    header = instance.header
    out = io.BytesIO()
    with decoding(Format.DICOM):
        identity, age = Identity.of(header), age_of(header)
        _prune(header, identity)
        header.PatientAge = age
        header.file_meta.MediaStorageSOPClassUID = UID(instance.sop_class or _NO_UID)
        header.file_meta.MediaStorageSOPInstanceUID = UID(instance.uid or _NO_UID)
        out.write(bytes(128) + b"DICM")
        writer = DicomIO(out)
        write_file_meta_info(writer, header.file_meta)
        writer.is_implicit_VR, writer.is_little_endian = map(bool, header.original_encoding)
        write_dataset(writer, header)
    if instance.pixels_at is not None and instance.kind is not Kind.OTHER:
        _copy_pixels(instance, out)
    return out.getvalue()


def _prune(dataset: Dataset, identity: Identity) -> None:
    for tag in list(dataset.keys()):
        keyword = keyword_for_tag(tag)
        if tag not in KEPT or (keyword in FREE_TEXT and not identity.safe_text(dataset, keyword)):
            del dataset[tag]
        elif dictionary_VR(tag) == "SQ":
            for item in items(dataset, keyword):
                _prune(item, identity)


def _copy_pixels(instance: Instance, out: IO[bytes]) -> None:
    """Only that element: private groups and padding may follow it."""
    with instance.at_pixels() as file:
        start = file.tell()
        length = read_pixel_element(instance, file).length
        while length is None:
            *tag, size = _ITEM.unpack(file.read(_ITEM.size))
            if tuple(tag) == _END_OF_ITEMS:
                length = 0
            else:
                file.seek(size, io.SEEK_CUR)
        left = file.tell() + length - start
        file.seek(start)
        while left:
            if not (chunk := file.read(min(left, MIB))):
                raise cut_short()
            left -= out.write(chunk)
