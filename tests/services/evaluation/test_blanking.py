from types import SimpleNamespace

import numpy as np
import pytest

from casekin_indexing.imaging.lesion import Section
from casekin_indexing.services.describing import Subject
from casekin_indexing.services.evaluation.blanking import blanked, cover_sides
from casekin_indexing.services.evaluation.cohort import Cohort

BACKGROUND = np.random.default_rng(0).integers(100, size=(100, 100), dtype=np.uint8)
Y, X = np.mgrid[:100, :100]


def hidden(mask, brightness=255, side=41):
    section = Section(0, np.where(mask, brightness, BACKGROUND).astype(np.uint8), mask)
    return blanked(Subject([section], None, False, {}), side).sections[0]


def test_lesions_of_any_size_shape_and_brightness_leave_the_same_picture():
    disk = hidden(np.hypot(X - 50, Y - 50) < 15, 255)
    bar = hidden((abs(X - 50) < 3) & (abs(Y - 50) < 9), 140)
    assert (disk.pixels == bar.pixels).all() and (disk.mask == bar.mask).all()
    assert (disk.pixels == BACKGROUND)[~disk.mask].all()


def test_the_cover_keeps_its_size_at_the_border():
    assert hidden((X < 4) & (Y > 90)).mask.sum() == 41**2


@pytest.mark.parametrize("mask", [np.hypot(X - 40, Y - 50) < 35, X >= 0])
def test_a_lesion_larger_than_the_cover_is_still_hidden(mask):
    assert hidden(mask).pixels.max() < 100


def test_the_cover_has_one_size_in_millimetres():
    cases = [
        SimpleNamespace(spacing_mm=spacing, region={"box": [0, 0, side, 1]})
        for spacing, side in ((0.5, 40), (1, 20), (2, 10), (1, 4))
    ]
    unused = dict.fromkeys(["label_names", "labels", "groups", "patients", "folds", "warnings"])
    assert cover_sides(Cohort(cases=cases, **unused)) == pytest.approx([44, 22, 11, 22])
