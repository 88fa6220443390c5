"""Something done again and again on a background thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from casekin_indexing.errors import CasekinError

log = structlog.get_logger()


@contextmanager
def repeating(chore: Callable[[], None], seconds: float) -> Iterator[None]:
    """At once, then after each pause while the block lasts. A failure waits for the next turn."""
    stopping = threading.Event()

    def loop() -> None:
        last_code = None
        while not stopping.is_set():
            try:
                chore()
                last_code = None
            except CasekinError as error:
                if error.code != last_code:
                    log.warning("chore_postponed", chore=chore.__name__, code=error.code)
                last_code = error.code
            except Exception:
                log.exception("chore_failed", chore=chore.__name__)
            stopping.wait(seconds)

    thread = threading.Thread(target=loop, name=chore.__name__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(5)
