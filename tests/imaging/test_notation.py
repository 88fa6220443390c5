import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.notation import FIELDS, parse_selection
from casekin_indexing.imaging.selection import Prompt, Selection
from tests.support.files import refused


@pytest.mark.parametrize(
    "text", ["0.5,0.75", "0.5 x 0.75 mm", "0.5\\0.75", "0,5; 0,75", "[0.5, 0.75]"]
)
def test_two_spacings_are_read_however_they_are_joined(text):
    assert parse_selection({"spacing_mm": text}).spacing_mm == (0.5, 0.75)


def test_a_lone_comma_in_a_spacing_is_a_decimal_one():
    assert parse_selection({"spacing_mm": "1,25"}).spacing_mm == (1.25, 1.25)


@pytest.mark.parametrize("text", ["1,2 3,4 5,0", "1,2,3,4,5,0", "[[1, 2], [3, 4], [5, 0]]"])
def test_a_polygon_is_its_numbers_in_pairs(text):
    assert parse_selection({"polygon": text}).prompt == Prompt(polygon=((1, 2), (3, 4), (5, 0)))


def test_all_fields_are_read_and_blank_ones_are_not_set():
    fields = {
        "box": "1,2,30,40",
        "segmenter": "Default",
        "slice": "3.0",
        "frame": " ",
        "strokes": "[[[1,2]]]",
    }
    prompt = Prompt(box=(1, 2, 30, 40), strokes=(((1, 2),),), segmenter="default")
    assert parse_selection(fields) == Selection(prompt=prompt, slice=3)


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("box", "1,2,3"),
        ("point", "nan,2"),
        ("polygon", "1,2 3,4"),
        ("slice", "-1"),
        ("spacing_mm", "0"),
        ("segmenter", "magic"),
        ("strokes", "[[1,2]]"),
    ],
)
def test_a_bad_field_is_named_with_what_was_expected(field, text):
    with refused(f"invalid_{field.removesuffix('_mm')}", f"Expected `{field}`"):
        parse_selection({field: text})


@given(st.dictionaries(st.sampled_from(FIELDS), st.text("0123456789,.;e- x[]²٣")))
def test_any_text_is_read_or_refused(fields):
    try:
        selection = parse_selection(fields)
    except CasekinError as error:
        assert error.code.startswith("invalid_")
    else:
        assert min(selection.spacing_mm or [1]) > 0
