import hashlib

import pytest

from casekin_app import client as client_module
from casekin_app import synthetic
from casekin_app.client import ApiError
from tests.support.collections import batch, lesion, new_collection, send_batch, zipped
from tests.support.server import finished


def messy_batch():
    files = {"broken.png": b"\x89PNG and then nothing"}
    for number in range(3):
        sample = synthetic.draw(number)
        files |= {f"{number}.png": sample.image, f"{number}_mask.png": sample.mask}
    rows = [
        "id,image,mask,label",
        "good,0.png,0_mask.png,Cyst",
        "absent,9.png,0_mask.png,cyst",
        "broken,broken.png,0_mask.png,cyst",
        "also good,1.png,1_mask.png,cyst ",
        "good,2.png,2_mask.png,cyst",
    ]
    return zipped(files | {"manifest.csv": "\n".join(rows)})


def test_a_bad_row_fails_alone(client):
    name = new_collection(client)
    job = finished(client, send_batch(client, name, messy_batch()))
    assert (job.done, job.total, job.counts["added"], len(job.errors)) == (5, 5, 2, 3)
    assert len({error.code for error in job.errors}) == 3
    assert client.collection(name).labels == {"Cyst": 2}
    assert client.search(name, include_same_patient=True, **lesion(0)).hits[0].id == "good"


def test_a_dry_run_tells_what_would_happen_and_stores_nothing(client):
    name = new_collection(client)
    job = finished(client, send_batch(client, name, messy_batch(), dry_run=True))
    outcomes = [remark.outcome for remark in client.remarks(job)]
    assert (outcomes.count("readable"), outcomes.count("failed")) == (2, 3)
    assert client.collection(name).cases == 0


def test_a_batch_sent_twice_at_once_doubles_nothing(client):
    name = new_collection(client)
    jobs = [send_batch(client, name, batch(range(6))) for _ in range(2)]
    counts = [finished(client, job).counts for job in jobs]
    assert sum(each.get("added", 0) for each in counts) == 12
    assert sum(each.get("unchanged", 0) for each in counts) == 12
    found = client.collection(name)
    assert (found.cases, found.searchable) == (12, 12)


def test_folders_of_whole_images_need_no_manifest_mask_or_patient(client):
    name = new_collection(client)
    samples = [synthetic.draw(number) for number in range(6)]
    archive = zipped(
        {f"{each.label}/{number}.png": each.image for number, each in enumerate(samples)}
    )
    for _ in range(2):
        finished(client, send_batch(client, name, archive))
    assert set(client.collection(name).labels.values()) == {2}
    assert len(client.search(name, image=synthetic.draw(9).image).hits) == 6


def test_what_is_no_zip_is_refused_before_a_job_is_made(client):
    name = new_collection(client)
    with pytest.raises(ApiError) as refusal:
        send_batch(client, name, b"PK, but no more")
    assert refusal.value.status == 422
    assert client.jobs(name) == []


def test_a_manifest_that_cannot_be_used_fails_the_job_with_its_cause(client):
    archive = zipped(
        {"manifest.csv": "scan;diagnosis\na.png;cyst", "a.png": synthetic.draw(0).image}
    )
    job = client.wait(
        send_batch(client, new_collection(client), archive, columns={"label": "nothing"})
    )
    assert job.state == "failed"
    assert "nothing" in job.errors[0].message


def test_an_interrupted_upload_sends_only_the_parts_that_are_missing(client, tmp_path, monkeypatch):
    monkeypatch.setattr(client_module, "_PART_BYTES", 50_000)
    name, archive = new_collection(client), tmp_path / "batch.zip"
    archive.write_bytes(batch(range(3)))

    def interrupt(stage, done, total):
        if done >= 100_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.ingest(name, archive, progress=interrupt)
    upload = f"/v1/collections/{name}/uploads/{hashlib.sha256(batch(range(3))).hexdigest()}"
    assert client.request("GET", upload).json() == {"parts": {"1": 50_000, "2": 50_000}}

    assert finished(client, client.ingest(name, archive)).counts["added"] == 6
    sent = [entry for entry in client.audit(collection=name) if entry.action == "upload_part"]
    assert len(sent) == -(-archive.stat().st_size // 50_000)
    assert client.request("GET", upload).json() == {"parts": {}}


def test_a_cancelled_batch_can_be_retried(client):
    name = new_collection(client)
    job = send_batch(client, name, batch(range(24)))
    assert client.cancel(job.id).state == "cancelled"
    finished(client, client.retry(job.id))
    assert client.collection(name).searchable == 48
    with pytest.raises(ApiError, match="already succeeded"):
        client.cancel(job.id)
