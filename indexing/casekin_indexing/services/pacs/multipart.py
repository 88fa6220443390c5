"""The multipart/related bodies that carry DICOM instances in STOW-RS and WADO-RS."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError

OF_DICOM = 'multipart/related; type="application/dicom"'

MAX_PARTS = 100_000


def parts(content_type: str, chunks: Iterable[bytes], folder: Path) -> Iterator[Path]:
    """Each part as a file in `folder`, once it is whole. No more than a chunk is held in memory."""
    kind, options = parse_options_header(content_type)
    holds, boundary = options.get(b"type", b"application/dicom").lower(), options.get(b"boundary")
    if (kind, holds) != (b"multipart/related", b"application/dicom") or not boundary:
        message = f"Expected a body of {OF_DICOM}, with its boundary."
        raise CasekinError("unsupported_media_type", message)
    files = _Files(folder)
    try:
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": files.begin,
                "on_part_data": files.write,
                "on_part_end": files.end,
                "on_end": files.end_all,
            },
        )
        for chunk in chunks:
            parser.write(chunk)
            while files.whole:
                yield files.whole.popleft()
    except FormParserError:
        raise _broken("does not follow its boundary") from None
    finally:
        files.close()
    if not files.ended:
        raise _broken("ends before its last boundary")


class _Files:
    def __init__(self, folder: Path) -> None:
        self._folder, self._count = folder, 0
        self._file: BinaryIO | None = None
        self.whole: deque[Path] = deque()
        self.ended = False

    def begin(self) -> None:
        self._count += 1
        limits.require_within(self._count, MAX_PARTS, "instances in a request", "Send fewer.")
        self._file = self._path.open("wb")

    def write(self, data: bytes, start: int, end: int) -> None:
        assert self._file
        limits.require_file_size(self._file.tell() + end - start)
        self._file.write(memoryview(data)[start:end])

    def end(self) -> None:
        self.close()
        self.whole.append(self._path)

    def end_all(self) -> None:
        self.ended = True

    def close(self) -> None:
        if self._file:
            self._file.close()

    @property
    def _path(self) -> Path:
        return self._folder / f"{self._count:06}"


def _broken(how: str) -> CasekinError:
    return CasekinError("broken_multipart", f"The multipart body {how}. Send it again.")
