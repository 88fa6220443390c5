"""One batch by one worker, then by four: how they share it, and what the sharing costs.

CPU time is that of everything but the client: workers, decoders, the API, PostgreSQL and S3. It is
counted from when every worker has loaded its libraries and the encoder, which it does only once.
"""

import tempfile
import uuid
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.trials import Case, conclude, cpu_seconds, parser, read_cases, send_all
from casekin_app.client import Client
from casekin_app.schemas.jobs import Job
from tests.support.server import Process, Server, finished
from tests.support.storage import shared_storage

WORKERS = 4
LEAST_SHARE = 0.5 / WORKERS
MOST_OVERHEAD = 0.2
_WARMING_CASES = 8


@dataclass(frozen=True)
class Run:
    worker_seconds: list[float]
    other_seconds: float
    tasks: list[list[dict]]
    """By worker, those that it finished."""
    attempts: Counter[str]

    @property
    def seconds(self) -> float:
        return sum(self.worker_seconds) + self.other_seconds

    @property
    def steps(self) -> Counter[str]:
        """By kind of task, how many cases went through one."""
        return Counter(t["kind"] for tasks in self.tasks for t in tasks for _ in range(t["size"]))


def start_batch(client: Client, recipe: str, cases: list[Case]) -> Job:
    return send_all(client, client.create_collection(uuid.uuid4().hex, recipe).name, cases)


def warm_up(client: Client, recipe: str, cases: list[Case], workers: list[Process]) -> None:
    def is_warm(worker: Process) -> bool:
        return {"read", "index"} <= {task["kind"] for task in worker.events("task_done")}

    while not all(map(is_warm, workers)):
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

    def new(worker: Process, event: str) -> list[dict]:
        return [task for task in worker.events(event) if task["task"] not in earlier]

    return Run(
        worker_seconds=spent[: len(workers)],
        other_seconds=sum(spent[len(workers) :]),
        tasks=[new(worker, "task_done") for worker in workers],
        attempts=Counter(task["task"] for worker in workers for task in new(worker, "task_begun")),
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
            f"{len(run.attempts)} tasks; cases by step: {dict(run.steps)}"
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
            "No task was begun twice": set(together.attempts.values()) == {1},
            "No case went through a step more often than with one worker": (
                together.steps == alone.steps
            ),
            f"CPU time is within {MOST_OVERHEAD:.0%} of one worker's": overhead <= MOST_OVERHEAD,
        }
    )


if __name__ == "__main__":
    main()
