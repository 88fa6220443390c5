"""Many clients at once for a long time: no errors but overload replies, and level memory.

One client keeps adding a patient's batch and deleting the patient, which replaces the model each
time. The others search and view, and now and then add, relabel and delete a case. None pauses.
"""

import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.trials import conclude, megabytes, parser, read_cases, send_all, send_one
from benchmarks.workload import Case
from casekin_app.client import ApiError, Client
from casekin_app.schemas.jobs import Job
from tests.support.server import Server, finished
from tests.support.storage import shared_storage

COLLECTION = "soak"
SPARE_CASES = 100
"""Left out of the collection: they are the queries, and the cases that come and go."""
BATCH_CASES = 16
WRITING_SHARE = 0.05
PERIODS = 5
MOST_GROWTH = 0.1
"""Of memory, from the second period to the last. Caches fill during the first."""


@dataclass
class User:
    number: int
    client: Client
    spare: list[Case]
    errors: Counter[str] = field(default_factory=Counter)
    search_seconds: list[float] = field(default_factory=list)
    versions: set[int] = field(default_factory=set)

    def work_until(self, deadline: float) -> None:
        draw = random.Random(self.number)
        while time.monotonic() < deadline:
            try:
                if self.number == 0:
                    self._pass_patient_through(draw.sample(self.spare, BATCH_CASES))
                elif draw.random() < WRITING_SHARE:
                    self._pass_case_through(draw.choice(self.spare))
                else:
                    self._search_and_view(draw.choice(self.spare))
            except ApiError as error:
                if error.status != 429:
                    self.errors[error.code] += 1

    def _search_and_view(self, query: Case) -> None:
        began = time.perf_counter()
        reply = self.client.search(COLLECTION, **query.files)
        self.search_seconds.append(time.perf_counter() - began)
        self.versions.add(reply.model.version)
        if not reply.hits:
            self.errors["no_hits"] += 1
        for hit in [hit for hit in reply.hits if not hit.id.startswith("passing")][:1]:
            self.client.download(hit.links.thumbnail)

    def _pass_case_through(self, case: Case) -> None:
        passing = replace(case, id=f"passing-{time.monotonic_ns()}-{self.number}", label=None)
        self._await(send_one(self.client, COLLECTION, passing))
        self.client.edit_case(COLLECTION, passing.id, label=case.label)
        self.client.delete_case(COLLECTION, passing.id)

    def _pass_patient_through(self, cases: list[Case]) -> None:
        patient = f"passing-{time.monotonic_ns()}"
        theirs = [replace(case, id=f"{patient}-{case.id}", patient=patient) for case in cases]
        self._await(send_all(self.client, COLLECTION, theirs))
        self._await(self.client.delete_patient(COLLECTION, patient))

    def _await(self, job: Job) -> None:
        job = self.client.wait(job, patience=0)
        if job.state != "succeeded" or job.errors:
            self.errors[f"{job.kind} {job.state}: {[error.code for error in job.errors]}"] += 1


def main() -> None:
    options = parser(__doc__, cases=500)
    options.add_argument("--seconds", type=float, default=600)
    options.add_argument("--clients", type=int, default=32)
    options.add_argument("--shared", action="store_true", help="On PostgreSQL and S3.")
    arguments = options.parse_args()
    cases = read_cases(arguments.manifest, arguments.cases + SPARE_CASES)

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        storage = running.enter_context(shared_storage())[2] if arguments.shared else {}
        server = running.enter_context(Server(folder / "data", **storage))
        client = running.enter_context(server.client())
        client.create_collection(COLLECTION, arguments.recipe)
        finished(client, send_all(client, COLLECTION, cases[SPARE_CASES:]))
        key = client.create_key("soak", ["search", "write"], [COLLECTION]).key
        users = [
            User(number, running.enter_context(server.client(key)), cases[:SPARE_CASES])
            for number in range(arguments.clients)
        ]
        memory, deadline = [], time.monotonic() + arguments.seconds
        with ThreadPoolExecutor(len(users)) as pool:
            working = [pool.submit(user.work_until, deadline) for user in users]
            while time.monotonic() < deadline:
                memory.append(megabytes(server.process.pid))
                time.sleep(arguments.seconds / 100)
        for each in working:
            each.result()
        statuses = Counter(entry["status"] for entry in server.events("request"))

    errors = sum((user.errors for user in users), Counter())
    seconds = [each for user in users for each in user.search_seconds]
    versions = set().union(*(user.versions for user in users))
    levels = [np.median(period) for period in np.array_split(memory, PERIODS)]
    growth = levels[-1] / levels[1] - 1
    median, slow = np.percentile(seconds, [50, 95])
    print(f"{len(users)} clients for {arguments.seconds:g} s on {arguments.cases:,} cases")
    print(f"Replies by status: {dict(sorted(statuses.items()))}. Errors: {dict(errors)}")
    print(f"Searches: {len(seconds):,}, median {median:.2f} s, 95th percentile {slow:.2f} s")
    print(f"Models that answered them: {len(versions)}")
    print(f"Memory by period, MB: {', '.join(f'{each:,.0f}' for each in levels)} ({growth:+.1%})")
    conclude(
        {
            "No errors other than overload replies": (
                not errors and all(status < 400 or status == 429 for status in statuses)
            ),
            f"Memory grew by at most {MOST_GROWTH:.0%}": growth <= MOST_GROWTH,
        }
    )


if __name__ == "__main__":
    main()
