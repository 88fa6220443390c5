"""A batch as the server gets it: one ZIP, which may be a remote object."""

import shutil
import tempfile
from bisect import bisect_left
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter, ValidationError

from casekin_indexing.batches.items import Item, Omission
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.source import Source
from casekin_indexing.imaging.zipped import Listing, Member, leaves_root, list_members, open_member
from casekin_indexing.limits import MAX_MANIFEST_BYTES, MIB

PACKING_NOTE = "casekin-packing.json"

_IN_MEMORY_BYTES = 4 * MIB


@dataclass(frozen=True)
class PackingNote:
    """What the command line adds to a ZIP, so that the manifest can go in unchanged."""

    manifest: str | None = None
    moved: dict[str, str] = field(default_factory=dict)
    """Where in the ZIP it put each path that leaves the manifest's folder."""
    strays: list[Omission] = field(default_factory=list)
    """The files that it did not send, so that the job can still account for them."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why it could not open each of some files."""


class Archive:
    """Only planning reads the directory, so opening costs nothing. For one thread at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    @cached_property
    def listing(self) -> Listing:
        members = {n: m for n, m in self._directory.members.items() if n != PACKING_NOTE}
        unread = {n: CasekinError("missing_file", why) for n, why in self._note.unreadable.items()}
        return Listing(members, self._directory.refused | unread)

    @property
    def manifest(self) -> str | None:
        return self._note.manifest

    @property
    def strays(self) -> list[Omission]:
        return self._note.strays

    def find(self, path: str) -> tuple[Member, ...]:
        """Case matters only where it tells two files apart, as the manifest may be from Windows."""
        path = self._note.moved.get(path, path)
        if leaves_root(path):
            message = "The path leaves the ZIP. Make it relative to the manifest."
            raise CasekinError("unsafe_path", message)
        members = self.listing.members
        if path in members:
            return (members[path],)
        if error := self.listing.refused.get(path):
            raise CasekinError(error.code, error.message, error.fault)
        key, index = path.casefold(), self._folded
        names = [
            name
            for _, name in index[bisect_left(index, (key,)) : bisect_left(index, (f"{key}\0",))]
        ]
        if len(names) != 1:
            # "0" is the character after "/".
            inside = index[bisect_left(index, (f"{key}/",)) : bisect_left(index, (f"{key}0",))]
            names = [name for _, name in (index if path == "." else inside)]
            names = [name for name in names if name.startswith(f"{path}/")] or names
        return tuple(members[name] for name in sorted(names))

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

    @cached_property
    def _directory(self) -> Listing:
        return list_members(self._file)

    @cached_property
    def _folded(self) -> list[tuple[str, ...]]:
        return sorted((name.casefold(), name) for name in self.listing.members)

    @cached_property
    def _note(self) -> PackingNote:
        if not (member := self._directory.members.get(PACKING_NOTE)):
            return PackingNote()
        with self.open(member) as stream:
            try:
                return TypeAdapter(PackingNote).validate_json(stream.read(MAX_MANIFEST_BYTES))
            except ValidationError:
                message = f"{PACKING_NOTE} is damaged. Remove it, or pack the batch again."
                raise CasekinError("corrupt_archive", message) from None
