import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command

from casekin_indexing.errors import CasekinError
from casekin_indexing.services import backup
from casekin_indexing.services.restoring import restore
from casekin_indexing.storage import migrating
from casekin_indexing.storage.database import Database, sqlite_url
from casekin_indexing.storage.tables import collections
from tests.support.collections import batch, filled_collection, lesion, send_batch
from tests.support.server import Server, finished, wait_until
from tests.support.state import all_blobs, all_rows, answers, settings_of


def quietly(stage, done, total):
    pass


def restore_into(server, folder):
    with settings_of(server) as settings:
        return restore(settings, folder, quietly)


def refusal(server, folder):
    with pytest.raises(CasekinError) as caught:
        restore_into(server, folder)
    return caught.value.code


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """A backup of SQLite, during which a patient was deleted and the model replaced."""
    root = tmp_path_factory.mktemp("backup")
    with Server(root / "data") as original, original.client() as client:
        name = filled_collection(client, patients=12)
        key = client.create_key("kept", ["search"]).key
        deleting = []

        def add():
            finished(client, client.add_case(name, id="brief", **lesion(40)))

        def delete():
            client.delete_case(name, "brief")
            deleting.append(pool.submit(client.delete_patient, name, "made-up-11"))
            # The job itself cannot end while the backup reads a moment that held the patient.
            wait_until(lambda: {task.kind for task in all_rows(original)["tasks"]} == {"erase"})
            wait_until(lambda: client.jobs(name)[0].stage == "waiting for earlier work")

        disturbances = [add, delete]

        def disturb(stage, done, total):
            if disturbances:
                disturbances.pop(0)()

        with settings_of(original) as settings, ThreadPoolExecutor(1) as pool:
            contents = backup.back_up(settings, root / "backup", disturb)
        assert (contents.cases, contents.lost, disturbances) == (22, [], [])
        finished(client, deleting[0].result())
        return root / "backup", original, name, key, answers(client, name)


def test_hits_and_waiting_jobs_move_from_sqlite_to_postgresql_and_back(
    taken, tmp_path, postgres, s3
):
    folder, original, name, key, expected = taken
    shared = {"database_url": postgres.new_database(), **s3.new_store()}
    moved = Server(tmp_path / "data", "--no-worker", **shared)
    restore_into(moved, folder)
    assert all_blobs(moved) == all_blobs(original)
    ours, theirs = all_rows(moved), all_rows(original)
    differing = {table for table in ours if ours[table] != theirs[table]}
    assert differing <= {"audit", "secrets", "jobs", "tasks"}

    with moved, moved.client() as client, moved.client(key) as reader:
        assert answers(reader, name) == expected
        assert len(list(client.cases(name, patient="made-up-3"))) == 2
        # The last case had been deleted, so a new one could have been given its row id.
        waiting = [client.add_case(name, **lesion(41))]
        client.create_collection("waiting", "zernike")
        waiting.append(send_batch(client, "waiting", batch(range(3))))
        assert moved.run("backup", tmp_path / "again").returncode == 0

    back = Server(tmp_path / "back")
    assert restore_into(back, tmp_path / "again").cases == 23
    assert all_rows(back)["vectors"] == ours["vectors"]
    with back, back.client() as client:
        assert [finished(client, job).counts["added"] for job in waiting] == [1, 6]
        assert client.collection(name).searchable == 23


def test_a_target_that_is_in_use_is_refused(taken, tmp_path):
    folder, original, *_ = taken
    before = all_rows(original)
    assert refusal(original, folder) == "not_empty"
    same_store = Server(tmp_path / "data", store_url=(original.data_dir / "store").as_uri())
    assert refusal(same_store, folder) == "not_empty"
    assert all_rows(original) == before


@pytest.mark.parametrize("damaged", ["casekin.db", "SHA256SUMS", "store/**/*.zst"])
def test_a_damaged_backup_is_refused_before_anything_is_written(taken, tmp_path, damaged):
    copy = shutil.copytree(taken[0], tmp_path / "copy")
    path = next(copy.glob(damaged))
    path.write_bytes(path.read_bytes()[:-1])
    target = Server(tmp_path / "data")
    assert refusal(target, copy) == "damaged_backup"
    assert all_blobs(target) == {}


def test_a_backup_names_the_files_that_the_store_has_lost(taken, tmp_path):
    target = Server(tmp_path / "data")
    restore_into(target, taken[0])
    lost = next(key for key in all_blobs(target) if "/pixels/" in key)
    (target.data_dir / "store" / lost).unlink()
    with settings_of(target) as settings:
        assert backup.back_up(settings, tmp_path / "backup", quietly).lost == [lost]


def test_a_backup_from_the_first_version_is_migrated_on_the_way(tmp_path):
    folder = tmp_path / "old"
    folder.mkdir()
    old, config = Database(sqlite_url(folder / "casekin.db")), migrating._config()
    with old.migrating() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        connection.execute(
            collections.insert().values(name="old", recipe={}, independent_cases=True)
        )
        assert migrating.standing(connection) == "older"
    digest = backup.file_digest(folder / "casekin.db")
    (folder / "SHA256SUMS").write_text(f"{digest}  casekin.db\n")

    target = Server(tmp_path / "data")
    restore_into(target, folder)
    assert [row.name for row in all_rows(target)["collections"]] == ["old"]
    assert backup.file_digest(folder / "casekin.db") == digest


def test_the_wrong_data_folder_gives_no_empty_backup(tmp_path):
    with (
        settings_of(Server(tmp_path / "data")) as settings,
        pytest.raises(CasekinError, match="no database"),
    ):
        backup.back_up(settings, tmp_path / "backup", quietly)
