import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from casekin_indexing.storage import pixels

SLICES = array_shapes(min_dims=2, max_dims=2, max_side=19)


@given(arrays(bool, SLICES).filter(np.any))
def test_a_mask_comes_back_as_it_was(mask):
    np.testing.assert_array_equal(pixels.decode_mask(pixels.encode_mask(mask)), mask, strict=True)


@given(arrays(np.float32, SLICES) | arrays(np.int16, SLICES))
def test_pixels_come_back_at_their_own_depth(values):
    stored = pixels.encode_pixels(values)
    np.testing.assert_array_equal(pixels.decode_pixels(stored), values, strict=True)


def test_the_digest_goes_by_values_and_shape_alone():
    values = np.array([[0, 1, 2], [100, 200, 255]])
    digests = {
        pixels.pixels_digest(values.astype(kind)) for kind in ("u1", ">i2", "u4", "f4", "f8")
    }
    others = (values.reshape(3, 2), values + 0.5, values - 1, values + 256, values[:, ::-1])
    assert len(digests) == 1
    assert len(digests | {pixels.pixels_digest(other) for other in others}) == 6
