"""A batch as the server gets it: one ZIP, which may be a remote object."""

import shutil
import tempfile
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import IO

from casekin_indexing.batches.items import Item
from casekin_indexing.imaging.source import Source
from casekin_indexing.imaging.zipped import Listing, Member, list_members, open_member
from casekin_indexing.limits import MIB

_IN_MEMORY_BYTES = 4 * MIB


class Archive:
    """Only planning reads the directory, so opening costs nothing. For one thread at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    @cached_property
    def listing(self) -> Listing:
        return list_members(self._file)

    def open(self, member: Member) -> AbstractContextManager[IO[bytes]]:
        return open_member(self._file, member)

    def extract(self, item: Item, scratch: Path) -> tuple[Source, Source | None]:
        """The item's image and mask. The caller removes `scratch` when it has read them."""
        mask = self.source(item.mask, scratch) if item.mask else None
        return self.source(item.image, scratch), mask

    def source(self, members: tuple[Member, ...], scratch: Path) -> Source:
        """A small file's bytes, or else a file or folder whose name owes nothing to the ZIP."""
        if len(members) == 1 and members[0].size <= _IN_MEMORY_BYTES:
            with self.open(members[0]) as stream:
                return stream.read(members[0].size + 1)
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for number, member in enumerate(members):
            with self.open(member) as stream, (folder / f"{number:06}").open("wb") as copy:
                shutil.copyfileobj(stream, copy, MIB)
        return folder if len(members) > 1 else next(folder.iterdir())
