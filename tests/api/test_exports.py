import csv
import io

import numpy as np
import pytest

from casekin_app.client import ApiError
from casekin_indexing.descriptors.zernike import Zernike
from tests.support.collections import lesion, new_collection
from tests.support.server import finished
from tests.support.state import all_rows


def table(export, subject, **options):
    file = io.BytesIO()
    export(subject, file, **options)
    return list(csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")))


def test_cases_are_exported_as_they_are_listed(client, library):
    wanted = {"age": {"gte": 50}}
    rows = table(client.export_cases, library, filter=wanted)
    assert 0 < len(rows) < 90
    assert [
        (r["id"], r["label"], r["patient"], float(r["region.area_mm2"]), int(r["metadata.age"]))
        for r in rows
    ] == [
        (case.id, case.label, case.patient, case.region.area_mm2, case.metadata["age"])
        for case in client.cases(library, filter=wanted)
    ]


def test_descriptors_are_exported_without_loss(server, client, library):
    rows = table(client.export_descriptors, library, descriptor="zernike")
    stored = {row.data for row in all_rows(server)["descriptions"]}
    assert len(rows) == 90
    for row in rows:
        values = [row[f"zernike.{number}"] for number in range(1, 26)]
        assert np.array(values, Zernike.precision).tobytes() in stored
    assert {"region-bow.1", "zernike.25"} < table(client.export_descriptors, library)[0].keys()


def test_series_of_different_lengths_are_padded(client):
    recipe = {"descriptors": [{"name": "spokes", "length": None}], "metric": {"name": "dtw"}}
    name = new_collection(client, recipe)
    for number in (0, 1):
        finished(client, client.add_case(name, **lesion(number)))
    blanks = sorted(
        list(row.values())[3:].count("") for row in table(client.export_descriptors, name)
    )
    assert blanks[0] == 0 < blanks[1]


def test_hits_are_exported_as_they_are_found(client, library):
    rows = table(client.export_hits, library, k=7, **lesion(100))
    assert [(int(row["rank"]), row["id"], float(row["distance"])) for row in rows] == [
        (hit.rank, hit.id, hit.distance) for hit in client.search(library, k=7, **lesion(100)).hits
    ]


def test_scores_are_exported_as_they_are_reported(client, library):
    job = finished(client, client.evaluate(library, ["zernike"], checks=False))
    scores = client.scores(job).recipes["zernike"]
    rows = table(client.export_scores, job)
    figures = {(row["part"], row["name"], row["figure"]): float(row["value"]) for row in rows}
    assert figures["overall", "", "map"] == scores.map
    assert figures["overall", "", "accuracy_high"] == scores.accuracy_interval[1]
    assert figures["overall", "", "precision_at_10"] == scores.precision_at["10"]
    assert figures["label", "synthetic smooth", "map"] == scores.labels["synthetic smooth"].map


def test_the_command_line_writes_text_that_no_spreadsheet_runs(server, client, tmp_path):
    name, out = new_collection(client), tmp_path / "cases.csv"
    metadata = {"note": 'café, "a"\nb;=1+1', "offset": -3.5, "long": "長" * 4000}
    client.add_case(name, id="=1+1", label="@SUM(A1)", metadata=metadata, **lesion(1))
    assert server.run("export", "cases", "-c", name, "--out", out).returncode == 0
    with out.open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert (row["id"], row["label"], row["metadata.offset"]) == ("'=1+1", "'@SUM(A1)", -3.5)
    assert row["metadata.note"] == 'café, "a"\nb;\'=1+1'
    assert row["metadata.long"] == metadata["long"]


@pytest.mark.parametrize("options", [{"descriptor": "hough"}, {"filter": {"height": 1}}])
def test_a_bad_export_is_refused_before_it_begins(client, library, options):
    file = io.BytesIO()
    with pytest.raises(ApiError) as refusal:
        client.export_descriptors(library, file, **options)
    assert (refusal.value.status, file.getvalue()) == (422, b"")
    assert refusal.value.choices
