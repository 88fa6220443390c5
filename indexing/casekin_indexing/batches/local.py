"""A batch on this computer: a folder, or a manifest whose paths may lead anywhere."""

import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO

from casekin_indexing import limits
from casekin_indexing.batches.items import BatchOptions, Item, Omission
from casekin_indexing.batches.plan import plan_batch
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.source import Source
from casekin_indexing.imaging.zipped import Listing, Member, is_clutter, leaves_root, plain_path


class LocalFiles:
    """Members have the names that they will have in a ZIP."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise CasekinError("missing_file", f"There is no file or folder {path}.", Fault.MISSING)
        self._path = path
        self._root = path if path.is_dir() else path.parent
        self._folders: dict[Path, dict[str, Path]] = {}
        self.manifest = None if path.is_dir() else plain_path(path.name)
        self.paths: dict[str, Path] = {}
        """Of every member seen so far."""
        self.moved: dict[str, str] = {}
        self.strays: list[Omission] = []

    @cached_property
    def listing(self) -> Listing:
        found = self._walk(self._path, self.manifest or "")
        return Listing({member.name: member for member in found}, {})

    def open(self, member: Member) -> IO[bytes]:
        try:
            return self.paths[member.name].open("rb")
        except OSError as error:
            raise CasekinError("missing_file", f"{member.name}: {error.strerror}.") from None

    def find(self, path: str) -> tuple[Member, ...]:
        found = self._locate(path)
        if leaves_root(path) or is_clutter(path):
            name = self.moved.setdefault(path, f"casekin-moved/{len(self.moved)}")
        else:
            name = plain_path(found.relative_to(self._root).as_posix()).removesuffix(".")
        return tuple(sorted(self._walk(found, name), key=lambda member: member.name))

    def source(self, members: tuple[Member, ...]) -> Source:
        paths = [self.paths[member.name] for member in members]
        return Path(os.path.commonpath(paths))

    def _locate(self, path: str) -> Path:
        """Forgiving about case and accents, as a ZIP's reader is."""
        if os.path.exists(exact := self._root / path):  # noqa: PTH110 (Path.exists may raise)
            return exact
        parent, name = posixpath.split(path)
        if not name or not os.path.isdir(folder := self._locate(parent)):  # noqa: PTH112
            return exact
        if folder not in self._folders:
            children = sorted(folder.glob("*"))
            self._folders[folder] = {plain_path(p.name).casefold(): p for p in children}
        return self._folders[folder].get(name.casefold(), exact)

    def _walk(self, path: Path, name: str, above: tuple[Path, ...] = ()) -> Iterator[Member]:
        if os.path.isfile(path):  # noqa: PTH113
            self.paths[name] = path
            what = "files in a batch"
            limits.require_within(len(self.paths), limits.MAX_ARCHIVE_ENTRIES, what, "Split it.")
            yield Member(name, path.stat().st_size)
        elif os.path.isdir(path) and (real := path.resolve()) not in above:  # noqa: PTH112
            for child in sorted(path.iterdir()):
                if not is_clutter(child.name):
                    written = plain_path(os.fsencode(child.name).decode(errors="replace"))
                    yield from self._walk(child, posixpath.join(name, written), (*above, real))


def local_items(path: Path, options: BatchOptions) -> Iterator[tuple[Item, Source, Source | None]]:
    """Each item of a folder or a manifest, with its image and its mask. A bad row is an error."""
    files = LocalFiles(path)
    plan = plan_batch(files, options)
    for omission in plan.rejected:
        raise CasekinError(omission.code, f"{omission.item}: {omission.message}")
    for item in plan.items:
        yield item, files.source(item.image), files.source(item.mask) if item.mask else None
