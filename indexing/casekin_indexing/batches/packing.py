"""A local folder or manifest as a ZIP that the server plans to the same items."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import IO

from casekin_indexing.batches.archive import PACKING_NOTE, PackingNote
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import LocalFiles
from casekin_indexing.batches.plan import plan_batch
from casekin_indexing.limits import MIB

_UNIX = 3


def pack(
    path: Path,
    out: IO[bytes],
    options: BatchOptions,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write the same bytes for the same files, so that an upload can resume.

    `progress` gets the bytes done and their total.
    """
    files = LocalFiles(path)
    strays = [stray for stray in plan_batch(files, options).skipped if stray.item in files.paths]
    left_out = {stray.item for stray in strays} | {PACKING_NOTE}
    sizes = {n: files.paths[n].stat().st_size for n in sorted(files.paths.keys() - left_out)}
    done, total = 0, sum(sizes.values())
    unreadable = {}
    with zipfile.ZipFile(out, "w") as archive:
        for name, size in sizes.items():
            try:
                file = files.paths[name].open("rb")
            except OSError as error:
                unreadable[name] = f"The file cannot be opened: {error.strerror}."
                continue
            with file, archive.open(_entry(name, size), "w") as member:
                while chunk := file.read(MIB):
                    done += member.write(chunk)
                    if progress:
                        progress(done, total)
        note = json.dumps(asdict(PackingNote(files.manifest, files.moved, strays, unreadable)))
        archive.writestr(_entry(PACKING_NOTE, len(note)), note)


def _entry(name: str, size: int) -> zipfile.ZipInfo:
    """Dated 1980, with nothing of this computer in it."""
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.file_size = _UNIX, size
    return entry
