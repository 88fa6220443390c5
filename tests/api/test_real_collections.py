"""The default recipe on one slice of each patient of the brain tumour set."""

import csv

import pytest

from tests.support.collections import new_collection, send_batch, zipped
from tests.support.server import finished


@pytest.fixture(scope="module")
def brain(client, real_data, encoder_weights):
    folder = real_data / "brain-tumours"
    with (folder / "manifest.csv").open() as file:
        rows = list({row["patient"]: row for row in csv.DictReader(file)}.values())
    paths = [row[key] for row in rows for key in ("image", "mask")]
    files = {path: (folder / path).read_bytes() for path in paths}
    manifest = "\n".join(",".join(line) for line in (rows[0], *(row.values() for row in rows)))
    name = new_collection(client, "default")
    finished(client, send_batch(client, name, zipped(files | {"manifest.csv": manifest})))
    return name


def test_a_sarcoma_of_a_limb_is_foreign(client, real_data, brain):
    image, mask = (
        real_data / f"sarcoma-volumes/STS_008/MR_T1_{part}.nii.gz" for part in ("image", "mask")
    )
    result = client.search(brain, image=image, mask=mask)
    assert "out_of_distribution" in [warning.code for warning in result.warnings]


def test_two_regions_of_one_slice_give_different_hits(client, real_data, brain):
    image = real_data / "brain-tumours/images/1.jpg"
    first, second = (
        {hit.id for hit in client.search(brain, image=image, box=box).hits}
        for box in ((270, 150, 350, 230), (160, 300, 240, 380))
    )
    assert len(first & second) <= 5
