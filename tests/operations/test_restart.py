from tests.support.collections import batch, new_collection, send_batch
from tests.support.server import Server, finished
from tests.support.state import all_blobs, answers


def test_an_ingest_survives_kill_9_and_a_further_restart_recomputes_nothing(tmp_path, new_storage):
    server = Server(tmp_path / "data", log_level="debug", threads=2, **new_storage())
    with server, server.client() as client:
        name = new_collection(client)
        job = send_batch(client, name, batch(range(24)))
        server.wait_for_output('"kind": "read"')
        server.kill()

        server.start()
        assert finished(client, job).counts == {"read": 48, "added": 48}
        expected = sorted(f"synthetic-{n:03}-{view}" for n in range(24) for view in (0, 1))
        assert sorted(case.id for case in client.cases(name)) == expected
        assert client.collection(name).searchable == 48
        assert not any("/uploads/" in key for key in all_blobs(server))
        before, tasks = answers(client, name), server.events("task_begun")
        server.kill()

        server.start()
        assert answers(client, name) == before
        assert server.stop() == 0
        assert server.events("task_begun") == tasks
