import subprocess
import sys

import numpy as np
import pytest

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.segmentation.marks import MAX_POINTS, read_marks
from casekin_indexing.imaging.segmentation.prompted import outline
from casekin_indexing.imaging.selection import Prompt

BLANK = np.zeros((20, 30), np.uint8)
SQUARE = ((2, 2), (10, 2), (10, 10), (2, 10))


def filled(rows, columns):
    mask = np.zeros(BLANK.shape, bool)
    mask[rows, columns] = True
    return mask


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        (Prompt(box=(3, 4, 9, 6)), np.s_[4:6, 3:9]),
        (Prompt(box=(2.5, 3.2, 8.1, 5.9)), np.s_[4:6, 3:9]),
        (Prompt(box=(-5, 15, 99, 99)), np.s_[15:, :]),
        (Prompt(polygon=SQUARE), np.s_[2:10, 2:10]),
        (Prompt(polygon=SQUARE, segmenter="default"), np.s_[2:10, 2:10]),
        (Prompt(polygon=SQUARE, box=(5, 0, 30, 7)), np.s_[2:7, 5:10]),
    ],
)
def test_a_drawn_box_or_polygon_is_the_region(prompt, expected):
    assert np.array_equal(outline(BLANK, prompt), filled(*expected))


def test_a_drawn_region_imports_no_slow_library():
    program = """
import sys, numpy
from casekin_indexing.imaging.segmentation.prompted import Prompt, outline
outline(numpy.zeros((9, 9)), Prompt(box=(1, 1, 5, 5), polygon=((0, 0), (8, 0), (8, 8))))
sys.exit(bool({"numba", "scipy", "skimage"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("point", "pixel"), [((3.4, 7.6), [3, 8]), ((-0.4, 0), [0, 0]), ((29.9, 19.9), [29, 19])]
)
def test_a_point_marks_the_nearest_pixel(point, pixel):
    assert read_marks(Prompt(point=point), BLANK.shape).inside.tolist() == [pixel]


def test_a_stroke_is_clipped_to_the_box_and_gives_way_to_the_background():
    prompt = Prompt(
        box=(2, 0, 7, 20), strokes=(((-50, 5), (500, 5)),), background_strokes=(((4, 0), (4, 9)),)
    )
    assert read_marks(prompt, BLANK.shape).inside.tolist() == [[2, 5], [3, 5], [5, 5], [6, 5]]


@pytest.mark.parametrize(
    ("prompt", "code"),
    [
        (Prompt(), "empty_prompt"),
        (Prompt(segmenter="default"), "empty_prompt"),
        (Prompt(background_strokes=(((1, 1),),)), "empty_prompt"),
        (Prompt(strokes=((),)), "empty_prompt"),
        (Prompt(box=(9, 2, 3, 8)), "empty_prompt"),
        (Prompt(box=(0.1, 0.1, 0.6, 0.6)), "empty_prompt"),
        (Prompt(polygon=((1, 1), (8, 8))), "empty_prompt"),
        (Prompt(point=(float("nan"), 1)), "invalid_prompt"),
        (Prompt(box=(0, 0, float("inf"), 5)), "invalid_prompt"),
        (Prompt(strokes=(((0, 0), (1e30, 1)),)), "invalid_prompt"),
        (Prompt(polygon=((1, 1),) * (MAX_POINTS + 1)), "too_large"),
        (Prompt(point=(30, 5)), "prompt_outside_image"),
        (Prompt(point=(5, -1)), "prompt_outside_image"),
        (Prompt(box=(0, 20, 9, 25)), "prompt_outside_image"),
        (Prompt(polygon=((40, 1), (50, 1), (50, 9))), "prompt_outside_image"),
        (Prompt(strokes=(((5, 5),), ((40, 1), (50, 9)))), "prompt_outside_image"),
        (Prompt(point=(20, 5), box=(0, 0, 9, 9)), "contradictory_prompt"),
        (Prompt(point=(5, 5), background_strokes=(((0, 5), (9, 5)),)), "contradictory_prompt"),
        (Prompt(polygon=SQUARE, box=(15, 0, 20, 9)), "contradictory_prompt"),
        (Prompt(box=(1, 5, 8, 6), background_strokes=(((0, 5), (9, 5)),)), "contradictory_prompt"),
    ],
)
def test_a_prompt_that_marks_nothing_is_refused(prompt, code):
    with pytest.raises(CasekinError) as caught:
        outline(BLANK, prompt)
    assert caught.value.code == code


def test_a_point_outside_the_image_is_told_the_size():
    with pytest.raises(CasekinError, match=r"point 5,25 .* 30 pixels wide and 20 high"):
        outline(BLANK, Prompt(point=(5, 25)))


def test_strokes_that_paint_a_large_image_are_refused():
    rows = tuple(((0, y), (1100, y)) for y in range(1000))
    with pytest.raises(CasekinError, match="pixels under strokes"):
        read_marks(Prompt(strokes=rows), (1000, 1100))
