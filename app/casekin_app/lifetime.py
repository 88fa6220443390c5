"""How the process of a server or a worker begins and ends."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Modules are never garbage, and looking through them slows the start and later requests."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def prepare(log_level: str) -> None:
    from casekin_app.logs import configure_logs  # Help has to be instant.

    configure_logs(log_level)
    os.umask(0o077)  # The data folder may have been made by someone else, for all to read.
    # A search gives up the interpreter at every numerical call. By default it could wait 5 ms
    # each time to get it back from a busy worker thread.
    sys.setswitchinterval(0.0005)


def on_stop_signal() -> threading.Event:
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    return stopped


def leave() -> None:
    """Python would wait at exit for a long task, which another worker has been handed."""
    for child in multiprocessing.active_children():
        child.kill()
    sys.stdout.flush()
    os._exit(0)
