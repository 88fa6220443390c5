from typing import get_args

import numpy as np
import pytest

from casekin_indexing.imaging.polygons import fill
from casekin_indexing.imaging.segmentation.prompted import outline
from casekin_indexing.imaging.selection import Prompt, Segmenter
from tests.support.phantoms import ellipse, overlap, picture_of


def rectangle(x0, y0, x1, y1):
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


LESION = fill([rectangle(60, 50, 120, 90)], (160, 200))


def test_a_stroke_adds_the_part_that_a_polygon_missed_and_changes_nothing_else():
    prompt = Prompt(polygon=rectangle(57, 50, 100, 90), strokes=(((111, 58), (111, 82)),))
    found = outline(picture_of(LESION), prompt)
    assert overlap(found[:, 100:], LESION[:, 100:]) > 0.95
    assert np.array_equal(found[:, :90], fill([prompt.polygon], LESION.shape)[:, :90])


def test_a_background_stroke_trims_a_polygon_to_the_edge():
    strokes = (((129, 55), (129, 85)),)
    prompt = Prompt(polygon=rectangle(60, 50, 138, 90), background_strokes=strokes)
    assert overlap(outline(picture_of(LESION), prompt), LESION) > 0.97


@pytest.mark.parametrize("segmenter", get_args(Segmenter))
def test_a_background_stroke_parts_a_lesion_from_its_like_neighbour(segmenter):
    lesion = ellipse(90, 80, 13, 13)
    pixels = picture_of(lesion | ellipse(110, 80, 11, 11))
    prompt = Prompt(
        point=(92, 80), background_strokes=(((104, 65), (104, 95)),), segmenter=segmenter
    )
    found = outline(pixels, prompt)
    assert overlap(found, lesion) > 0.88
    assert not found[:, 104:].any()
