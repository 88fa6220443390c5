"""One batch by one worker, then by four: how they share it, and what the sharing costs.

CPU time is that of everything but the client: workers, decoders, the API, PostgreSQL and S3. It is
counted from when every worker has loaded its libraries and the encoder, which it does only once.
"""

import tempfile
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from pathlib import Path

from benchmarks.trials import conclude, cpu_seconds, parser, read_cases, send_all
from benchmarks.workload import Case
from casekin_app.client import Client
from casekin_app.schemas.jobs import Job
from tests.support.server import Process, Server, finished
from tests.support.storage import shared_storage

WORKERS = 4
LEAST_SHARE = 0.5 / WORKERS
MOST_OVERHEAD = 0.2
_WARMING_CASES = 8
_HEAVY = {"read", "vocabulary", "index", "fit"}
"""The kinds of task that load something when a worker first does one."""


@dataclass(frozen=True)
class Run:
    worker_seconds: list[float]
    other_seconds: float
    tasks: list[list[dict]]
    """By worker, the log entries of those that it began."""
    ends: dict[str, str]
    """When each task was handed in."""

    @property
    def seconds(self) -> float:
        return sum(self.worker_seconds) + self.other_seconds

    @property
    def in_order(self) -> list[dict]:
        return sorted(chain(*self.tasks), key=itemgetter("timestamp"))

    @property
    def cases_read(self) -> int:
        return sum(task["size"] for task in self.in_order if task["kind"] == "read")

    def overlaps(self) -> int:
        """How often a case was in two tasks at once. A later task skips what is stored."""
        held_until: dict[int, str] = {}
        count = 0
        for task in self.in_order:
            for case in task["cases"]:
                count += task["timestamp"] < held_until.get(case, "")
                held_until[case] = self.ends[task["task"]]
        return count


def start_batch(client: Client, recipe: str, cases: list[Case]) -> Job:
    return send_all(client, client.create_collection(uuid.uuid4().hex, recipe).name, cases)


def warm_up(client: Client, recipe: str, cases: list[Case], workers: list[Process]) -> None:
    def are_warm() -> bool:
        kinds = [{task["kind"] for task in each.events("task_done")} & _HEAVY for each in workers]
        return all(kinds) and all(each == kinds[0] for each in kinds)

    while not are_warm():
        for job in [start_batch(client, recipe, cases[:_WARMING_CASES]) for _ in workers]:
            client.delete_collection(finished(client, job).collection)


def measure(
    client: Client, recipe: str, cases: list[Case], workers: list[Process], others: list[int]
) -> Run:
    pids = [worker.process.pid for worker in workers] + others
    earlier = {task["task"] for worker in workers for task in worker.events("task_begun")}
    before = [cpu_seconds(pid) for pid in pids]
    job = finished(client, start_batch(client, recipe, cases))
    spent = [cpu_seconds(pid) - start for pid, start in zip(pids, before, strict=True)]
    if client.collection(job.collection).searchable != len(cases):
        raise SystemExit(f"Not every case became searchable: {job.errors[:1]}")
    client.delete_collection(job.collection)
    return Run(
        worker_seconds=spent[: len(workers)],
        other_seconds=sum(spent[len(workers) :]),
        tasks=[[t for t in w.events("task_begun") if t["task"] not in earlier] for w in workers],
        ends={t["task"]: t["timestamp"] for w in workers for t in w.events("task_done")},
    )


def main() -> None:
    arguments = parser(__doc__, cases=1500).parse_args()
    cases, recipe = read_cases(arguments.manifest, arguments.cases), arguments.recipe
    runs, workers = [], []
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        postgres, s3, storage = running.enter_context(shared_storage())
        api = running.enter_context(Server(folder / "api", "--no-worker", **storage))
        client = running.enter_context(api.client())
        others = [each.process.pid for each in (api, postgres, s3)]
        settings = {**storage, "threads": 1, "log_level": "debug"}
        for count in (1, WORKERS):
            for number in range(len(workers), count):
                worker = Process(folder / f"worker-{number}", "worker", **settings)
                workers.append(running.enter_context(worker))
            warm_up(client, recipe, cases, workers)
            runs.append(measure(client, recipe, cases, workers, others))

    for run in runs:
        print(
            f"{len(run.tasks)} worker(s): {1000 * run.seconds / len(cases):.1f} CPU ms a case, "
            f"{1000 * run.other_seconds / len(cases):.1f} of them in the API, PostgreSQL and S3; "
            f"{len(run.in_order)} tasks"
        )
    alone, together = runs
    done = [len(tasks) for tasks in together.tasks]
    shares = {
        "tasks": [count / sum(done) for count in done],
        "CPU time": [each / sum(together.worker_seconds) for each in together.worker_seconds],
    }
    for what, parts in shares.items():
        print(f"Shares of {what}: {', '.join(f'{part:.0%}' for part in parts)}")
    overhead = together.seconds / alone.seconds - 1
    print(f"CPU time a case, {WORKERS} workers against one: {overhead:+.1%}")
    conclude(
        {
            "Each worker took at least half of an equal share": (
                min(map(min, shares.values())) >= LEAST_SHARE
            ),
            "No task was begun twice": len({t["task"] for t in together.in_order}) == sum(done),
            "Every case was read once": together.cases_read == len(cases),
            "No case was in two tasks at once": not together.overlaps(),
            f"CPU time is within {MOST_OVERHEAD:.0%} of one worker's": overhead <= MOST_OVERHEAD,
        }
    )


if __name__ == "__main__":
    main()
