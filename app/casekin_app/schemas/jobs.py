"""Jobs and uploads."""

from datetime import datetime
from typing import Any, Literal

from casekin_app.schemas.common import Reply


class JobError(Reply):
    item: str
    code: str
    message: str


class Remark(JobError):
    outcome: Literal["failed", "skipped", "waiting", "readable"]


class JobSummary(Reply):
    id: str
    collection: str
    kind: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    stage: str
    """What it is doing, in words."""
    done: int
    total: int
    counts: dict[str, int]
    """Of items by their outcome, and of cases `added`, `redone`, `unchanged` and `labelled`."""
    created_at: datetime
    finished_at: datetime | None

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running")


class Job(JobSummary):
    errors: list[JobError]
    """The first 1,000. The job's `remarks` list them all."""
    result: dict[str, Any] | None


class Upload(Reply):
    parts: dict[int, int]
    """The size in bytes of each part that has arrived."""
