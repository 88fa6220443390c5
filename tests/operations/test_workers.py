"""Workers of their own beside an API process, on PostgreSQL and S3."""

import signal
import sys
from pathlib import Path

import httpx
import pytest

from casekin_app.client import ApiError
from tests.support.collections import batch, lesion, new_collection, send_batch
from tests.support.server import Process, Server, finished, wait_until
from tests.support.state import all_rows

CRASHING_WORKER = Path(__file__).parents[1] / "support/crashing_worker.py"


@pytest.fixture(scope="module")
def storage(postgres, s3):
    return {"database_url": postgres.new_database(), **s3.new_store(), "threads": 2}


@pytest.fixture(scope="module")
def api(storage, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("api") / "data", "--no-worker", **storage) as running:
        yield running


@pytest.fixture(scope="module")
def client(api):
    with api.client() as connected:
        yield connected


@pytest.fixture
def new_worker(storage, tmp_path):
    def new(name):
        return Process(
            tmp_path / name, "worker", log_level="debug", worker_timeout_seconds=3, **storage
        )

    return new


def test_a_frozen_workers_tasks_go_to_another_and_its_return_harms_nothing(client, new_worker):
    name = new_collection(client, "zernike")
    with new_worker("first") as first:
        job = send_batch(client, name, batch(range(12)))
        first.wait_for_output('"kind": "read"')
        first.process.send_signal(signal.SIGSTOP)
        try:
            with new_worker("second") as second:
                assert finished(client, job).counts == {"read": 24, "added": 24}
                assert second.events("taking_over")
        finally:
            first.process.send_signal(signal.SIGCONT)
        finished(client, client.add_case(name, **lesion(30)))
    found = client.collection(name)
    assert (found.cases, found.searchable) == (25, 25)


def test_a_case_that_kills_every_worker_is_set_aside_alone(client, new_worker):
    name = new_collection(client, "zernike")
    jobs = [
        client.add_case(name, id=str(n), metadata={"fatal" if n == 1 else "fine": 1}, **lesion(n))
        for n in range(4)
    ]
    worker = new_worker("supervised")
    worker.program, worker.arguments = (sys.executable, "-P", CRASHING_WORKER), ()
    with worker:
        errors = [finished(client, job).errors for job in jobs]
    assert [[error.code for error in each] for each in errors] == [[], ["set_aside"], [], []]
    assert "died 5 times" in client.case(name, "1").problem
    assert client.collection(name).searchable == 3


def test_outages_are_told_and_waited_out(api, client, new_worker, postgres, s3):
    def health():
        reply = httpx.get(f"{api.url}/health", trust_env=False, timeout=60)
        return reply.json().get("code", "ready")

    name = new_collection(client, "zernike")
    job = send_batch(client, name, batch(range(3)))
    with new_worker("stopped") as stopped:
        finished(client, job)
        s3.stop()
        try:
            assert health() == "store_unavailable"
            with pytest.raises(ApiError, match="store cannot be reached") as refusal:
                client.add_case(name, **lesion(20))
            assert refusal.value.status == 503
            job = client.train(name)
            wait_until(lambda: "waiting: The store" in client.job(job.id).stage)
            # A task that cannot finish neither keeps its worker from stopping nor counts as fatal.
            assert stopped.stop() == 0
            rows = all_rows(api)
            assert ([task.attempts for task in rows["tasks"]], rows["workers"]) == ([0], [])
        finally:
            s3.start()

    with new_worker("next"):
        postgres.stop()
        try:
            assert health() == "database_unavailable"
            assert httpx.get(f"{api.url}/health/live", trust_env=False).is_success
        finally:
            postgres.start()
        finished(client, job)
        finished(client, client.add_case(name, **lesion(20)))
    assert (health(), client.collection(name).searchable) == ("ready", 7)
