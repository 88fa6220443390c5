from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.prompts import Condition
from benchmarks.segmentation import measure
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.segmentation.marks import drawn, read_marks
from casekin_indexing.imaging.segmentation.prompted import outline
from casekin_indexing.imaging.selection import Prompt, Segmenter
from tests.support.phantoms import ellipse, overlap, picture_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_segmenter = pytest.mark.parametrize("segmenter", get_args(Segmenter))

LESION = ellipse(120, 70, 18, 13)
CLICK = Prompt(point=(125, 67))
BOX = Prompt(box=(99, 55, 143, 86), segmenter="default")
STROKE = Prompt(strokes=(((110, 72), (130, 68)),))


@every_segmenter
@pytest.mark.parametrize("prompt", [CLICK, BOX, STROKE])
@pytest.mark.parametrize("contrast", [60, -60])
def test_finds_a_bright_or_a_dark_lesion(segmenter, prompt, contrast):
    found = outline(picture_of(LESION, contrast), replace(prompt, segmenter=segmenter))
    assert overlap(found, LESION) > 0.93


@pytest.mark.parametrize("prompt", [CLICK, BOX])
@pytest.mark.parametrize(
    "stored",
    [
        lambda pixels: pixels.astype(np.uint8),
        lambda pixels: (pixels * 20 - 3000).astype(">i2"),
        lambda pixels: (pixels * 1e-20).astype(np.float32),
        lambda pixels: np.asfortranarray(pixels * -1e30),
        lambda pixels: np.where(ellipse(100, 80, 95, 75), pixels, np.nan),
    ],
)
def test_depth_scale_polarity_and_padding_do_not_matter(prompt, stored):
    pixels = picture_of(LESION)
    assert overlap(outline(stored(pixels), prompt), outline(pixels, prompt)) > 0.98


@pytest.mark.parametrize("radius", [5, 12, 30, 70])
def test_a_click_finds_a_clear_lesion_of_any_size(radius):
    lesion = ellipse(128, 128, 1.2 * radius, radius, (256, 256))
    found = outline(picture_of(lesion), Prompt(point=(128 + radius / 2, 128)))
    assert overlap(found, lesion) > 0.9


def test_a_click_finds_the_same_lesion_in_a_mammograms_worth_of_pixels():
    pixels = picture_of(LESION).astype(np.uint8).repeat(25, axis=0).repeat(25, axis=1)
    found = outline(pixels, Prompt(point=(125 * 25, 67 * 25)))
    assert overlap(found[12::25, 12::25], LESION) > 0.95


def test_a_click_finds_the_lesion_and_not_the_head_around_it():
    pixels = picture_of(LESION, 25) + 200 * ellipse(110, 80, 60, 55)
    assert overlap(outline(pixels, CLICK), LESION) > 0.9


@pytest.mark.parametrize("prompt", [Prompt(point=(5, 70)), replace(BOX, box=(0, 52, 23, 90))])
def test_finds_a_lesion_that_the_border_cuts(prompt):
    lesion = ellipse(4, 70, 16, 16)
    assert overlap(outline(picture_of(lesion), prompt), lesion) > 0.9


@pytest.mark.parametrize(
    "prompt",
    [
        Prompt(strokes=(((66, 90), (80, 68), (100, 62), (120, 68), (134, 90)),)),
        replace(BOX, box=(55, 53, 146, 102)),
    ],
)
def test_follows_an_arch(prompt):
    arch = ellipse(100, 98, 42, 42) & ~ellipse(100, 98, 30, 30)
    arch[99:] = False
    assert overlap(outline(picture_of(arch), prompt), arch) > 0.9


def test_a_stroke_in_each_of_two_lesions_gives_both_and_nothing_between():
    lesions = LESION | ellipse(50, 100, 12, 12)
    found = outline(picture_of(lesions), replace(STROKE, point=(50, 100)))
    assert overlap(found, lesions) > 0.93


@st.composite
def awkward_requests(draw):
    height, width = (draw(st.sampled_from([1, 2, 3, 9, 40, 700])) for _ in range(2))
    points = st.tuples(st.integers(0, width - 1), st.integers(0, height - 1))
    strokes = st.lists(st.lists(points, min_size=1, max_size=3).map(tuple), max_size=2).map(tuple)
    corners = np.array([draw(points), draw(points)])
    box = (*corners.min(axis=0).tolist(), *(corners.max(axis=0) + 1).tolist())
    prompt = Prompt(
        box=draw(st.sampled_from([None, box])),
        polygon=draw(st.sampled_from([(), (), ((0, 0), (width, 0), (0, height))])),
        strokes=draw(strokes),
        background_strokes=draw(strokes),
    )
    noise = np.random.default_rng(0).random((height, width))
    return draw(st.sampled_from([noise, noise * 0, noise * np.nan, noise > 0.5])), prompt


@every_segmenter
@given(request=awkward_requests())
def test_any_prompt_gives_a_repeatable_mask_that_obeys_it(segmenter, request):
    pixels, prompt = request
    prompt = replace(prompt, segmenter=segmenter)
    try:
        marks = read_marks(prompt, pixels.shape)
    except CasekinError:
        return
    room = drawn(marks, pixels.shape).copy()
    room[marks.outside[:, 1], marks.outside[:, 0]] = False
    if not (room.any() or len(marks.inside)):
        return
    mask = outline(pixels, prompt)
    assert mask.dtype == bool and mask.shape == pixels.shape and mask.any()
    assert mask[marks.inside[:, 1], marks.inside[:, 0]].all()
    assert not mask[marks.outside[:, 1], marks.outside[:, 0]].any()
    assert marks.box is None or mask[marks.box].sum() == mask.sum()
    assert np.array_equal(mask, outline(pixels, prompt))


def test_the_default_outlines_real_tumours(real_data):
    some = Condition("id", tuple(str(number) for number in range(1, 3064, 60)))
    results = measure(real_data / "brain-tumours/manifest.csv", some, ["default"])
    assert np.median(results["loose box", "default"][:, 0]) >= 0.88
    assert np.median(results["click", "default"][:, 0]) >= 0.75
