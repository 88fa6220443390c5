"""`casekin worker`, restarted whenever it dies, as it does on any case with the field `fatal`."""

import os
import signal
import sys

import casekin_indexing.worker  # noqa: F401 (Forking then spares each restart the imports.)
from casekin_app.cli.server import worker
from casekin_indexing.services.describing import Subject


def main():
    regions = Subject.regions

    def fatal_regions(subject, grid_mm):
        if "fatal" in subject.metadata:
            os.kill(os.getpid(), signal.SIGKILL)
        return regions(subject, grid_mm)

    Subject.regions = fatal_regions
    while child := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
        if os.waitpid(child, 0)[1] != signal.SIGKILL:
            sys.exit()
    worker()


if __name__ == "__main__":
    main()
