import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.imaging.segmentation.fuzzy_connectedness import joins_inside
from casekin_indexing.imaging.segmentation.lattice import affinities


@given(seed=st.integers(0, 10_000))
def test_each_pixel_joins_the_seed_with_the_strongest_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    links = affinities(rng.random((6, 7), np.float32))
    kind = rng.permutation([1, 1, 2, 2, 2] + [0] * 37)
    strength = links.toarray() + 2 * np.eye(42)
    for via in range(42):
        strength = np.maximum(strength, np.minimum(strength[:, [via]], strength[[via]]))
    to_inside, to_outside = (strength[:, kind == each].max(axis=1) for each in (1, 2))

    joined = joins_inside(links, kind == 1, kind == 2)

    assert joined[to_inside > to_outside].all()
    assert not joined[to_inside < to_outside].any()
