"""Reading a ZIP that somebody else made, whether it holds a batch, a series or a workbook."""

import os
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from stat import S_ISLNK
from typing import IO, cast

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_END_RECORDS = (
    (b"PK\x06\x06", struct.Struct("<32xQQ")),
    (b"PK\x05\x06", struct.Struct("<10xHL")),
)
_LONGEST_TAIL = 2**16 + 128
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True, slots=True)
class Member:
    """A file and its place in the ZIP, so that reading it needs no look at the directory."""

    name: str
    size: int
    offset: int = 0
    deflated_size: int | None = None
    crc: int | None = None


@dataclass(frozen=True)
class Listing:
    members: dict[str, Member]
    refused: dict[str, CasekinError]


def is_clutter(name: str) -> bool:
    """Whether a path is one that a file manager or an office program left behind."""
    return any(
        part.casefold() in _CLUTTER or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in name.split("/")
    )


def plain_path(name: str) -> str:
    """A path with forward slashes and composed accents, whichever system wrote it."""
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def leaves_root(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/" or ".." in path.split("/")


def list_members(file: IO[bytes]) -> Listing:
    size = file.seek(0, os.SEEK_END)
    _check_directory_size(file, size)
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error) as error:
        message = "Expected a ZIP, but this is another kind of file or was cut short. Zip it again."
        raise CasekinError("corrupt_archive", message) from error
    _check_entries(len(entries))
    limits.require_within(
        sum(entry.file_size for entry in entries),
        max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * size),
        "bytes of expansion for a ZIP of this size",
        "Split it, or zip it without compression.",
    )
    listing = Listing({}, {})
    for entry in entries:
        name = _name_of(entry)
        if name.endswith("/") or (is_clutter(name) and not leaves_root(name)):
            continue
        try:
            member = _member(entry, name)
            if listing.members.setdefault(name, member).crc != member.crc:
                del listing.members[name]
                message = "The ZIP holds different files under this one name. Rename one."
                raise CasekinError("duplicate_path", message)
        except CasekinError as error:
            listing.refused[name] = error.with_traceback(None)
    return listing


@contextmanager
def open_member(file: IO[bytes], member: Member) -> Iterator[IO[bytes]]:
    """A stream that ends at the member's declared size, where its checksum is checked."""
    entry = zipfile.ZipInfo()
    entry.file_size = entry.compress_size = member.size
    if member.crc is not None:
        entry.CRC = member.crc
    if member.deflated_size is not None:
        entry.compress_type, entry.compress_size = zipfile.ZIP_DEFLATED, member.deflated_size
    try:
        file.seek(member.offset)
        signature, *lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        if signature != b"PK\x03\x04":
            raise zipfile.BadZipFile
        file.seek(sum(lengths), os.SEEK_CUR)
        with zipfile.ZipExtFile(file, "r", entry) as stream:
            yield cast(IO[bytes], stream)
    except (zipfile.BadZipFile, zlib.error, EOFError, struct.error) as error:
        message = "The file is damaged inside the ZIP. Zip it again."
        raise CasekinError("corrupt_archive", message) from error


def _check_directory_size(file: IO[bytes], size: int) -> None:
    """`zipfile` parses the whole directory before it can say how long it is."""
    file.seek(max(0, size - _LONGEST_TAIL))
    tail = file.read(_LONGEST_TAIL)
    for signature, record in _END_RECORDS:
        if 0 <= (start := tail.rfind(signature)) <= len(tail) - record.size:
            entries, length = record.unpack_from(tail, start)
            if length <= size:  # Otherwise it is a placeholder, or data that looks like a record.
                _check_entries(entries)
                what = "bytes in a ZIP's directory"
                limits.require_within(length, limits.MAX_DIRECTORY_BYTES, what, "Split it.")


def _check_entries(count: int) -> None:
    limits.require_within(count, limits.MAX_ARCHIVE_ENTRIES, "entries in a ZIP", "Split it.")


def _name_of(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME and not name.isascii():
        with suppress(UnicodeError):  # macOS writes UTF-8 names without setting the flag.
            name = name.encode("cp437").decode()
    return plain_path(name).removeprefix("./")


def _member(entry: zipfile.ZipInfo, name: str) -> Member:
    if leaves_root(name):
        raise CasekinError("unsafe_path", "The path leaves the ZIP. Zip it with relative paths.")
    if S_ISLNK(entry.external_attr >> 16):
        raise CasekinError("unsafe_path", "This is a link. Zip the file that it points to.")
    if entry.flag_bits & _ENCRYPTED:
        raise CasekinError("unsupported_archive", "It is encrypted. Zip it without a password.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        message = f"Expected Deflate or no compression, not ZIP method {entry.compress_type}."
        raise CasekinError("unsupported_archive", f"{message} Zip it again with one of those.")
    if entry.header_offset < 0:
        raise CasekinError("corrupt_archive", "The start of the ZIP is missing. Zip it again.")
    limits.require_file_size(entry.file_size)
    deflated_size = entry.compress_size if entry.compress_type == zipfile.ZIP_DEFLATED else None
    return Member(name, entry.file_size, entry.header_offset, deflated_size, entry.CRC)
