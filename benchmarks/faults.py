"""Ingest and search on PostgreSQL and S3 while processes are killed, and lose nothing.

Two API processes and two workers first take the cases undisturbed. They then take them again, in
batches and singly, under kill -9, a crash of the database and the loss of one worker for good.
"""

import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import TypeVar

from benchmarks.trials import conclude, parser, read_cases, send_all, send_one
from benchmarks.workload import Case
from casekin_app.client import ApiError, Client
from casekin_app.schemas.jobs import Job
from casekin_indexing.services.backup import named_blobs
from casekin_indexing.storage.blobs import Blobs
from tests.support.server import Process, Server, finished
from tests.support.state import database_of, settings_of
from tests.support.storage import Postgres, shared_storage

T = TypeVar("T")

# The first batch decides the vocabularies, since the collection never triples after it. So both
# runs learn the same ones, and what is described under faults is what is compared in the end.
FIRST_SHARE = 0.4
SINGLES_PER_PORTION = 6
QUERIES, HITS = 50, 20
TOLERANCE = 1e-4
"""Of a distance. Cases are projected in other groups, so sums are rounded differently."""
PATIENCE_SECONDS = 900


class Balancer:
    """Like a load balancer: it goes to the other API process while one of them is away."""

    def __init__(self, clients: Sequence[Client]) -> None:
        self._clients = cycle(clients)
        self.repeats: Counter[str] = Counter()

    def call(self, request: Callable[[Client], T]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return request(next(self._clients))
            except ApiError as error:
                caused = error.code in ("unreachable", "database_unavailable")
                if not caused or time.monotonic() > deadline:
                    raise
                self.repeats[error.code] += 1
                time.sleep(0.1)

    def follow(self, job: Job, *, to_end: bool = True) -> Job:
        """To its end, or only until it has moved on."""
        began, deadline = job, time.monotonic() + PATIENCE_SECONDS
        while not job.is_over and (to_end or job == began):
            if time.monotonic() > deadline:
                raise SystemExit(f"The {job.kind} job is stuck at: {job.stage}")
            time.sleep(0.25)
            job = self.call(lambda client: client.job(began.id))
        return job


class Saboteur:
    def __init__(self, apis: list[Server], workers: list[Process], postgres: Postgres) -> None:
        self._apis, self._workers, self._postgres = cycle(apis), list(workers), postgres
        self._random = random.Random(0)
        self.tally: Counter[str] = Counter()

    def plan(self, kills: int) -> list[Callable[[Future], None]]:
        faults = [(self.kill_worker, self.kill_api)[turn % 2] for turn in range(kills)]
        faults.insert(kills * 9 // 10, self.remove_worker)
        faults.insert(kills // 2, self.crash_database)
        return faults

    def kill_worker(self, work: Future) -> None:
        self._strike_worker(work, "workers killed").start()

    def remove_worker(self, work: Future) -> None:
        self._workers.remove(self._strike_worker(work, "workers removed"))

    def kill_api(self, work: Future) -> None:
        time.sleep(self._random.uniform(0.05, 0.4))
        api = next(self._apis)
        api.kill()
        self.tally["API processes killed"] += 1
        api.start()

    def crash_database(self, work: Future) -> None:
        self._busy_worker(work)
        self._postgres.stop()
        self.tally["database crashes"] += 1
        time.sleep(2)
        self._postgres.start()

    def _strike_worker(self, work: Future, what: str) -> Process:
        worker = self._busy_worker(work)
        worker.kill()
        self.tally[what] += 1
        self.tally["tasks cut short"] += _tasks_in_hand(worker)
        return worker

    def _busy_worker(self, work: Future) -> Process:
        time.sleep(self._random.uniform(0, 1))
        while True:
            busy = [worker for worker in self._workers if _tasks_in_hand(worker)]
            if busy or work.done():
                return self._random.choice(busy or self._workers)
            time.sleep(0.01)


def _tasks_in_hand(worker: Process) -> int:
    log = worker.output()
    return log.count("task_begun") - log.count("task_done")


def ingest_under_faults(
    balancer: Balancer, first: list[Case], rest: list[Case], faults: list[Callable[[Future], None]]
) -> list[Job]:
    """Every fault strikes while a portion of the cases is on its way in."""

    def deliver(portion: list[Case]) -> list[Job]:
        singles, others = portion[:SINGLES_PER_PORTION], portion[SINGLES_PER_PORTION:]
        jobs = [balancer.call(lambda c: send_all(c, "disturbed", others))] if others else []
        for case in singles:
            jobs.append(balancer.call(lambda c, case=case: send_one(c, "disturbed", case)))
        return [balancer.follow(job) for job in jobs]

    with ThreadPoolExecutor(1) as pool:
        job = balancer.call(lambda client: send_all(client, "disturbed", first))
        work = pool.submit(balancer.follow, job)
        later = list(faults)
        while len(later) > (1 - FIRST_SHARE) * len(faults) and not work.done():
            later.pop(0)(work)
            # Or one long task could be cut short so often that it is rightly given up.
            balancer.follow(balancer.call(lambda client: client.job(job.id)), to_end=False)
        jobs = [work.result()]
        for number, fault in enumerate(later):
            work = pool.submit(deliver, rest[number :: len(later)])
            fault(work)
            jobs += work.result()
    return jobs


def keep_searching(balancer: Balancer, queries: list[Case], stop: threading.Event) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for query in cycle(queries):
        if stop.wait(0.2):
            break
        try:
            hits = balancer.call(lambda c, query=query: c.search("disturbed", **query.files)).hits
            outcome = "answered" if hits else "empty"
        except ApiError as error:
            outcome = error.code
        too_early = outcome in ("empty", "not_searchable_yet") and not outcomes["answered"]
        outcomes["before the first model" if too_early else outcome] += 1
    return outcomes


def hits_of(client: Client, collection: str, queries: list[Case]) -> list[tuple[str, float]]:
    replies = (client.search(collection, k=HITS, per_patient=0, **q.files) for q in queries)
    return [(hit.id, hit.distance) for reply in replies for hit in reply.hits]


def lost_blobs(process: Process) -> set[str]:
    with database_of(process) as database, database.reading() as connection:
        named = set(named_blobs(connection))
    with settings_of(process) as settings:
        return named - Blobs(settings).sizes("collections").keys()


def main() -> None:
    options = parser(__doc__, cases=None)
    options.add_argument("--kills", type=int, default=20)
    arguments = options.parse_args()
    cases = read_cases(arguments.manifest, arguments.cases)
    cut, queries = round(FIRST_SHARE * len(cases)), cases[-QUERIES:]

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        postgres, _, storage = running.enter_context(shared_storage())
        settings = {**storage, "worker_timeout_seconds": 6, "log_level": "debug"}
        apis = [Server(folder / f"api-{n}", "--no-worker", **settings) for n in range(2)]
        workers = [Process(folder / f"worker-{n}", "worker", **settings) for n in range(2)]
        for process in (*apis, *workers):
            running.enter_context(process)
        clients = [running.enter_context(api.client()) for api in apis]
        client, balancer = clients[0], Balancer(clients)

        began = time.monotonic()
        client.create_collection("calm", arguments.recipe)
        for part in (cases[:cut], cases[cut:]):
            finished(client, send_all(client, "calm", part))
        finished(client, client.train("calm"))
        expected = hits_of(client, "calm", queries)
        client.delete_collection("calm")
        print(f"Undisturbed: {len(cases):,} cases in {time.monotonic() - began:.0f} s", flush=True)

        began, stop = time.monotonic(), threading.Event()
        saboteur = Saboteur(apis, workers, postgres)
        client.create_collection("disturbed", arguments.recipe)
        searching = running.enter_context(ThreadPoolExecutor(1)).submit(
            keep_searching, balancer, queries, stop
        )
        try:
            faults = saboteur.plan(arguments.kills)
            jobs = ingest_under_faults(balancer, cases[:cut], cases[cut:], faults)
            jobs.append(balancer.follow(client.train("disturbed")))
        finally:
            stop.set()
        searches = searching.result()
        print(f"Disturbed: {time.monotonic() - began:.0f} s, {dict(saboteur.tally)}")

        stored = sorted(case.id for case in client.cases("disturbed"))
        searchable = client.collection("disturbed").searchable
        found = [hit for each in clients for hit in hits_of(each, "disturbed", queries)]
        lost = lost_blobs(apis[0])
        crashes = [
            entry
            for process in (*apis, *workers)
            for kind in ("request_failed", "task_failed")
            for entry in process.events(kind)
        ]

    pairs = list(zip(found, expected * len(clients), strict=False))
    same = sum(ours[0] == theirs[0] for ours, theirs in pairs)
    gap = max(abs(ours[1] - theirs[1]) for ours, theirs in pairs)
    troubled = [job for job in jobs if job.state != "succeeded" or job.errors]
    print(f"Jobs: {len(jobs)}. Cases: {len(stored):,} stored, {searchable:,} searchable")
    print(f"Searches meanwhile: {dict(searches)}. Calls repeated: {dict(balancer.repeats)}")
    print(f"Hits: {same:,} of {len(pairs):,} the same, distances within {gap:.1e}")
    for trouble in (*troubled, *crashes):
        print(trouble)
    conclude(
        {
            "Every acknowledged job succeeded, without errors": not troubled,
            "Every case is there once": stored == sorted(case.id for case in cases),
            "Every case is searchable": searchable == len(cases),
            "The store has every file that the database names": not lost,
            "No search failed": set(searches) - {"before the first model"} == {"answered"},
            "No request or task met an unforeseen error": not crashes,
            "Both API processes give the undisturbed run's hits": (
                same == len(found) == len(expected) * len(clients) and gap <= TOLERANCE
            ),
        }
    )


if __name__ == "__main__":
    main()
