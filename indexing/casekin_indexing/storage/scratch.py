"""A process's own corner of the data folder, and the name that it works under."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout


class Scratch:
    """A slot that is held until the process ends, however it ends.

    The next process to start empties the slots that nobody holds, so no upload outlives a crash.
    It takes over one of them with its `name`, which is how a restarted worker finds its own tasks.
    """

    def __init__(self, data_dir: Path, role: str) -> None:
        root = data_dir / "scratch"
        root.mkdir(exist_ok=True)
        with FileLock(root / "claim.lock"):
            free = [slot for slot in sorted(root.glob("*/")) if _empty_if_free(slot)]
            fresh = root / f"{role}-{uuid.uuid4().hex[:12]}"
            self._slot = next((slot for slot in free if slot.name.startswith(role)), fresh)
            self._slot.mkdir(exist_ok=True)
            self._lock = _lock(self._slot)
            self._lock.acquire()
        self.name = self._slot.name

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self._slot, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def release(self) -> None:
        self._lock.release()


def _lock(slot: Path) -> FileLock:
    return FileLock(slot / "lock", blocking=False, thread_local=False)


def _empty_if_free(slot: Path) -> bool:
    try:
        with _lock(slot):
            for leftover in slot.glob("*/"):
                shutil.rmtree(leftover)
    except Timeout:
        return False
    return True
