"""Where a file's bytes are, and what kind of file its first bytes say it is."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum
from pathlib import Path
from typing import IO, TypeAlias

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError

Source: TypeAlias = Path | bytes
Opener: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]

HEAD_BYTES = 352

_PARSERS = ("pydicom", "PIL", "tifffile", "imagecodecs", "nibabel", "nrrd", "openjpeg", "openpyxl")
_NOWHERE = logging.NullHandler()


class Format(Enum):
    DICOM = "DICOM"
    PNG = "PNG"
    JPEG = "JPEG"
    TIFF = "TIFF"
    BMP = "BMP"
    NRRD = "NRRD"
    NIFTI = "NIfTI"
    ZIP = "ZIP"


# DICOM comes first, as its preamble may be a TIFF header. Without a preamble, it starts with a
# low element of group 2 or 8, followed by a value representation or a short length.
_SIGNATURES = (
    (Format.DICOM, rb".{128}DICM|DICM\x02\0|[\x02\x08]\0.\0([A-Z]{2}|.\0\0\0)|\0\x08\0.[A-Z]{2}"),
    (Format.PNG, rb"\x89PNG"),
    (Format.JPEG, rb"\xff\xd8\xff"),
    (Format.TIFF, rb"II[*+]\0|MM\0[*+]"),
    (Format.BMP, rb"BM.{12}[\x0c-\x7c]\0\0\0"),
    (Format.NRRD, rb"NRRD000"),
    (Format.NIFTI, rb"\x1f\x8b|.{344}n[+i]1\0|.{4}n[+i]2\0"),
    (Format.ZIP, rb"PK(\x03\x04|\x05\x06)"),
)


def format_of(head: bytes) -> Format | None:
    """The format of a file that starts with `head`, its first `HEAD_BYTES` bytes."""
    return next((kind for kind, start in _SIGNATURES if re.match(start, head, re.DOTALL)), None)


def open_source(source: Source) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def identify(source: Source, role: str) -> Format:
    """The format of the `role`, which is "image" or "mask". A folder is taken for a series."""
    if isinstance(source, Path) and source.is_dir():
        return Format.DICOM
    try:
        with open_source(source) as file:
            head = file.read(HEAD_BYTES)
            limits.require_file_size(file.seek(0, io.SEEK_END))
    except OSError as error:
        message = f"The {role} cannot be opened: {error.strerror}."
        raise CasekinError("missing_file", message) from None
    if not head:
        raise CasekinError("empty_file", f"The {role} is a file of 0 bytes. Send it again.")
    if found := format_of(head):
        return found
    known = ", ".join(kind.value for kind in Format)
    message = f"The {role} does not start as any format that Casekin reads ({known})."
    raise CasekinError("unknown_format", f"{message} Convert it, or export it again if damaged.")


@contextmanager
def decoding(kind: Format) -> Iterator[None]:
    """Turn a parser's failure into ours. Its own words may quote a path or a tag, so they go."""
    try:
        yield
    except (CasekinError, MemoryError):
        raise
    except Exception:
        message = f"The {kind.value} file is damaged or was cut short. Export or copy it again."
        raise CasekinError("corrupt_file", message) from None


def quieten() -> None:
    """Stop the parsers' warnings and logs for good, since they quote the values that they dislike.

    It is not undone afterwards, because neither setting can be changed for one thread alone.
    """
    warnings.filterwarnings("ignore", module=rf"({'|'.join(_PARSERS)})(\.|$)")
    for name in _PARSERS:
        logger = logging.getLogger(name)
        logger.propagate = False
        logger.handlers = [_NOWHERE]
