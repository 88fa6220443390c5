"""What the fault, soak and fairness runs share: their cases, their options and their verdict."""

import argparse
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.workload import Case, as_batch, manifest_cases
from casekin_app.client import Client
from casekin_app.schemas.jobs import Job
from tests.support.collections import send_batch


def parser(description: str, *, cases: int | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("manifest", type=Path, help="Of labelled 2-D images with masks.")
    options.add_argument("--cases", type=int, default=cases, help=f"By default, {cases or 'all'}.")
    options.add_argument("--recipe", default="default", help="A built-in recipe's name.")
    return options


def read_cases(manifest: Path, count: int | None) -> list[Case]:
    """A fixed sample, in a shuffled order."""
    cases = manifest_cases(manifest)
    if count and count > len(cases):
        raise SystemExit(f"This needs {count:,} cases, and {manifest} has {len(cases):,}.")
    return random.Random(0).sample(cases, count or len(cases))


def send_one(client: Client, collection: str, case: Case) -> Job:
    return client.add_case(
        collection, id=case.id, label=case.label, patient=case.patient, **case.files
    )


def send_all(client: Client, collection: str, cases: Sequence[Case]) -> Job:
    return send_batch(client, collection, as_batch(cases))


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants, those that have ended too."""
    return _over_family(pid, lambda process: sum(process.cpu_times()[:4]))


def megabytes(pid: int) -> float:
    """The resident memory of a process and all its descendants."""
    return _over_family(pid, lambda process: process.memory_info().rss / 2**20)


def _over_family(pid: int, measure: Callable[[psutil.Process], float]) -> float:
    parent = psutil.Process(pid)
    total = measure(parent)
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += measure(child)
    return total


def conclude(checks: Mapping[str, bool]) -> None:
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(not all(checks.values()))
