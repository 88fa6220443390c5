from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.special import erf, softmax

from casekin_indexing.descriptors.dinov2.network import Network, shared_network
from casekin_indexing.descriptors.dinov2.weights import FILE, FOLDER_VARIABLE, load_weights
from casekin_indexing.descriptors.encoder import Encoder
from casekin_indexing.errors import CasekinError
from tests.support.textures import awkward_regions, noise, textured, transformed


def in_floating_point(weights, picture, depth):
    """The published network, layer by layer, with nothing folded or quantised."""

    def standard(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)

    def dense(x, name):
        return x @ weights[f"{name}.weight"].reshape(-1, x.shape[1]).T + weights[f"{name}.bias"]

    def norm(x, name):
        return standard(x) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    cells = len(picture) // 14
    rgb = (picture[..., None] - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = rgb.reshape(cells, 14, cells, 14, 3).transpose(0, 2, 4, 1, 3).reshape(cells**2, -1)
    first, grid = np.split(weights["embeddings.position_embeddings"][0], [1])
    places = [
        cv2.resize(p.reshape(37, 37), (cells,) * 2, interpolation=cv2.INTER_CUBIC) for p in grid.T
    ]
    x = dense(patches, "embeddings.patch_embeddings.projection") + np.reshape(places, (384, -1)).T
    x = np.vstack([weights["embeddings.cls_token"][0] + first, x])
    for block in (f"encoder.layer.{number}" for number in range(depth)):
        q, k, v = (
            dense(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{part}")
            .reshape(-1, 6, 64)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        mixed = (softmax(q @ k.swapaxes(1, 2) / 8, axis=-1) @ v).swapaxes(0, 1).reshape(-1, 384)
        x += (
            dense(mixed, f"{block}.attention.output.dense")
            * weights[f"{block}.layer_scale1.lambda1"]
        )
        hidden = dense(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        hidden *= (1 + erf(hidden / np.sqrt(2))) / 2
        x += dense(hidden, f"{block}.mlp.fc2") * weights[f"{block}.layer_scale2.lambda1"]
    return standard(x)


def test_the_network_is_the_published_one_but_for_its_integer_products(
    encoder_weights, monkeypatch
):
    def exact_product(graph, tokens, matrix, bias):
        return graph.node("Add", graph.node("MatMul", tokens, np.ascontiguousarray(matrix)), bias)

    picture = np.clip(noise((112, 112), grain=3) / 200, 0, 1)
    published = in_floating_point(load_weights(), picture, 6)
    [rounded] = shared_network((6,)).tokens(picture)
    assert np.median((rounded * published).mean(axis=1)) > 0.9  # Cosines.
    monkeypatch.setattr("casekin_indexing.descriptors.dinov2.graph._Graph.product", exact_product)
    np.testing.assert_allclose(Network((6,)).tokens(picture)[0], published, atol=1e-2)


def test_brightness_and_contrast_make_no_difference(encoder_weights):
    region = textured()
    plain, scaled, other = (
        Encoder().describe(each, {})
        for each in (region, replace(region, pixels=region.pixels * 16 - 300), textured(grain=4))
    )
    assert np.linalg.norm(plain - scaled) < 0.25 * np.linalg.norm(plain - other)


def test_a_box_is_described_as_the_outline_in_it_is(encoder_weights):
    region = textured()
    box = np.zeros_like(region.mask)
    box[region.bounds] = True
    np.testing.assert_array_equal(
        *(Encoder().describe(r, {}) for r in (region, replace(region, mask=box)))
    )


def test_mirrored_views_make_left_and_right_alike(encoder_weights):
    def gap(encoder):
        flipped = transformed(textured(), np.fliplr)
        return np.linalg.norm(encoder.describe(textured(), {}) - encoder.describe(flipped, {}))

    assert gap(Encoder(mirrored=True)) < 0.5 * gap(Encoder())


def test_awkward_regions_are_described(encoder_weights):
    values = np.stack([Encoder().describe(region, {}) for region in awkward_regions().values()])
    assert values.shape[1] == 3 * 384
    assert np.isfinite(values).all()


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), (b"other", "SHA-256")])
def test_missing_or_wrong_weights_are_refused_with_the_way_out(
    content, cause, tmp_path, monkeypatch
):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    if content:
        (tmp_path / FILE).write_bytes(content)
    with pytest.raises(CasekinError, match=f"{cause}.*{FOLDER_VARIABLE}.*classic"):
        load_weights()
