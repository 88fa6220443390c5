"""Answers that are known for the real data sets."""

import csv

from tests.support.collections import new_collection, send_batch, zipped
from tests.support.server import finished


def test_a_sarcoma_of_a_limb_is_foreign_to_brain_tumours(client, real_data, encoder_weights):
    folder = real_data / "brain-tumours"
    with (folder / "manifest.csv").open() as file:
        rows = list({row["patient"]: row for row in csv.DictReader(file)}.values())
    files = {
        row[key]: (folder / row[key]).read_bytes() for row in rows for key in ("image", "mask")
    }
    manifest = "\n".join(",".join(line) for line in (rows[0], *(row.values() for row in rows)))
    name = new_collection(client, "default")
    finished(client, send_batch(client, name, zipped(files | {"manifest.csv": manifest})))
    thigh = real_data / "sarcoma-volumes/STS_008"
    result = client.search(
        name, image=thigh / "MR_T1_image.nii.gz", mask=thigh / "MR_T1_mask.nii.gz"
    )
    assert "out_of_distribution" in [warning.code for warning in result.warnings]
