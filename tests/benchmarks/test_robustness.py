import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from benchmarks import robustness
from benchmarks.prompts import Condition
from tests.support.collections import batch
from tests.support.server import QUICK_RECIPE


@pytest.fixture
def manifest(tmp_path):
    zipfile.ZipFile(io.BytesIO(batch(range(18)))).extractall(tmp_path / "lesions")
    return tmp_path / "lesions/manifest.csv"


def test_held_out_lesions_are_found_and_stripes_are_flagged(client, manifest, tmp_path, capsys):
    (tmp_path / "foreign/stripes").mkdir(parents=True)
    for period in (2, 3):
        stripes = np.tile(np.arange(90) % period * 100, (70, 1)).astype(np.uint8)
        Image.fromarray(stripes).save(tmp_path / f"foreign/stripes/{period}.png")
    held_out = Condition.parse("patient=made-up-0,made-up-1")
    found = robustness.measure(client, manifest, [held_out], QUICK_RECIPE, [tmp_path / "foreign"])
    assert [len(values) for values in found.precisions.values()] == [4] * 4
    assert np.mean(found.precisions["true mask"]) > 0.9
    *_, foreign = found.flagged.values()
    assert foreign == [True, True]
    robustness.show(found)
    assert "click" in capsys.readouterr().out


def test_a_split_patient_is_refused(client, manifest):
    with pytest.raises(SystemExit, match="splits 1 patients"):
        robustness.measure(client, manifest, [Condition.parse("id=synthetic-000-0")], "zernike")
