"""Child processes for decoding, so that a crash or a hang costs only that file."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar, TypeVarTuple, cast

from casekin_indexing.errors import CasekinError, Fault

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Sandbox:
    """Up to `size` children, each started when first needed and kept until it misbehaves."""

    def __init__(self, size: int, seconds: float) -> None:
        self._seconds = seconds
        self._places = threading.BoundedSemaphore(size)
        self._idle: list[_Child] = []

    def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Call a module's function in a child. Its arguments and result must pickle."""
        try:
            return self._run(function, arguments)
        except CasekinError as error:
            if error.code != "decoder_crashed":
                raise
        # It may have been killed from outside, as when a service manager stops all our processes.
        return self._run(function, arguments)

    def _run(self, function: Callable[..., T], arguments: tuple[object, ...]) -> T:
        with self._places:
            child = self._take()
            try:
                succeeded, outcome = child.call(function, arguments, self._seconds)
            except BaseException:
                child.stop()
                raise
            self._idle.append(child)
        if not succeeded:
            raise outcome
        return cast(T, outcome)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def _take(self) -> "_Child":
        while True:
            try:
                child = self._idle.pop()
            except IndexError:
                return _Child()
            if child.process.is_alive():
                return child
            child.stop()


class _Child:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would copy other threads' locks.
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def call(self, function: object, arguments: object, seconds: float) -> tuple[bool, Any]:
        try:
            self._pipe.send((function, arguments, seconds))
            if self._pipe.poll(seconds):
                return cast(tuple[bool, Any], self._pipe.recv())
        except (EOFError, ConnectionError):
            message = "The decoder crashed on this file, which is probably damaged."
            raise CasekinError("decoder_crashed", message) from None
        message = (
            f"Reading this file took more than {seconds:g} s (CASEKIN_DECODE_SECONDS). "
            "It is probably damaged."
        )
        raise CasekinError("decoder_timed_out", message, Fault.TOO_LARGE)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    # The parent decides when to stop, and decoders print what they read, tags included.
    os.setpgrp()
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    while True:
        try:
            function, arguments, seconds = pipe.recv()
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_REAL, seconds + 5)  # Ends a hang whose parent was killed.
        pipe.send(_attempt(function, arguments))
        signal.setitimer(signal.ITIMER_REAL, 0)
        del function, arguments


def _attempt(function: Callable[..., object], arguments: tuple[object, ...]) -> tuple[bool, object]:
    try:
        return True, function(*arguments)
    except (CasekinError, OSError) as error:
        return False, error
    except Exception as error:
        # The error's own text may quote the file, so only its kind and place are passed on.
        place = traceback.extract_tb(error.__traceback__)[-1].name
        message = f"The file could not be read ({type(error).__name__} in {place})."
        return False, CasekinError("unreadable_file", message)
