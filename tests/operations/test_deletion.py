"""After a patient is deleted, nothing of theirs is left."""

import csv
import io

from casekin_app import synthetic
from casekin_indexing.storage import model_files
from tests.support.collections import batch, lesion, new_collection, send_batch, zipped
from tests.support.server import Server, finished, wait_until
from tests.support.state import all_blobs, all_rows

THEIRS = 77


def their_batch():
    """Two good slices, a broken one and one whose file is absent."""
    files, manifest = {"their-file-2.png": b"\x89PNG"}, io.StringIO()
    rows = csv.writer(manifest)
    rows.writerow(["id", "image", "mask", "label", "patient", "note", "spacing_mm"])
    for view in range(4):
        sample = synthetic.draw(THEIRS, view)
        image, mask = f"their-file-{view}.png", f"mask-{view}.png"
        files |= {mask: sample.mask} | ({image: sample.image} if view < 2 else {})
        label = "their-rare-diagnosis"
        rows.writerow([f"their-case-{view}", image, mask, label, "their-mrn", "their-note", 0.8])
    return zipped(files | {"manifest.csv": manifest.getvalue()})


def traces(server, needles):
    """Which needles are in a row, a blob, the log or any file of the data folder."""
    values = [value for rows in all_rows(server).values() for row in rows for value in row]
    stacks = [value if isinstance(value, bytes) else repr(value).encode() for value in values]
    blobs = all_blobs(server)
    stacks += [*map(str.encode, blobs), *blobs.values(), server.log.read_bytes()]
    stacks += [path.read_bytes() for path in server.data_dir.glob("casekin.db*")]
    stacks += [path.read_bytes() for path in server.data_dir.glob("scratch/*/*/*")]
    everything = b"\0".join(stacks)
    return [needle for needle in needles if needle in everything]


def test_nothing_is_left_of_a_deleted_patient_even_after_a_restart(tmp_path, new_storage):
    with Server(tmp_path / "data", **new_storage()) as server, server.client() as client:
        name = new_collection(client)
        finished(client, send_batch(client, name, batch(range(12))))
        finished(client, send_batch(client, name, their_batch()))
        finished(client, client.train(name))
        report = finished(client, client.evaluate(name, ["zernike"], checks=False))
        query = lesion(THEIRS, view=5) | {"k": 100}
        pseudonym = client.search(name, emphasis=0, **query).hits[0].patient

        before = all_rows(server)
        ids = {case.id for case in before["cases"] if case.name.startswith("their")}
        image_ids = {row.image_id for row in before["outlines"] if row.case_id in ids}
        their_own = [
            *(b"their-case", b"their-note", b"their-file"),
            pseudonym.encode(),
            *(row.digest.encode() for row in before["images"] if row.id in image_ids),
            *(row.mask for row in before["outlines"] if row.case_id in ids),
            *(row.data[:200] for row in before["descriptions"] if row.case_id in ids),
            *(row.data[:200] for row in before["vectors"] if row.case_id in ids),
        ]
        models = [model.file.encode() for model in before["models"] if model.file]
        needles = [*their_own, *models, b"their-rare-diagnosis"]
        assert traces(server, [*needles, b"their-mrn"]) == needles

        erasure = finished(client, client.delete_patient(name, "their-mrn"))
        # The former model's row goes with the end of the job, and SQLite's log just after that.
        assert traces(server, their_own) == []
        wait_until(lambda: not traces(server, needles), seconds=30)
        for restarted in (False, True):
            if restarted:
                assert server.stop() == 0
                server.start()
            assert traces(server, needles) == []
            assert len(client.search(name, **query).hits) == 12
            assert report.id not in {job.id for job in client.jobs(name)}

        after = all_rows(server)
        [live] = [model for model in after["models"] if model.file]
        assert live.version == erasure.result["model"]
        assert ids.isdisjoint(model_files.load(all_blobs(server)[live.file])["case_ids"])
        living = {patient.id for patient in after["patients"]}
        assert all(living >= set(row.fitted_on) for row in after["descriptors"])


def test_a_batch_that_was_sent_earlier_does_not_bring_a_patient_back(server, client):
    name = new_collection(client)
    finished(client, client.add_case(name, patient="made-up-11", **lesion(11, view=7)))
    job = send_batch(client, name, batch(range(12)))
    finished(client, client.delete_patient(name, "made-up-11"))
    finished(client, job)
    assert client.collection(name).searchable == 22
    assert list(client.cases(name, patient="made-up-11")) == []
    assert client.job(job.id).errors == []


def test_a_deleted_collection_leaves_no_row_or_blob(server, client):
    name = new_collection(client)
    finished(client, client.add_case(name, id="soon-gone", **lesion(1)))
    [owner] = [row.id for row in all_rows(server)["collections"] if row.name == name]
    client.delete_collection(name)
    assert not any(key.startswith(f"collections/{owner}/") for key in all_blobs(server))
    assert "soon-gone" not in repr(all_rows(server))
