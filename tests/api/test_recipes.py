import cv2
import numpy as np
import pytest

from casekin_app import synthetic
from casekin_app.client import ApiError
from casekin_indexing.services.recipes import built_in_recipes
from tests.support.collections import filled_collection, lesion, new_collection
from tests.support.server import finished, wait_until

NEED_THE_ENCODER = {
    name
    for name, recipe in built_in_recipes().items()
    if any(part["name"] == "encoder" for part in recipe["descriptors"])
}


def awkward_masks():
    speck, pieces = np.zeros((2, 256, 256), np.uint8)
    speck[100, 100] = 255
    pieces[60:80, 60:80] = pieces[150:160, 170:200] = pieces[0, 0] = 255
    masks = (speck, pieces, np.full((256, 256), 255, np.uint8))
    return [cv2.imencode(".png", mask)[1].tobytes() for mask in masks]


@pytest.fixture(scope="module")
def awkward(client):
    """Twelve lesions, a one-pixel region, a region in pieces and a whole image."""
    name = filled_collection(client, patients=12, views=1)
    for number, mask in enumerate(awkward_masks()):
        job = client.add_case(name, synthetic.draw(60 + number).image, mask=mask)
    finished(client, job)
    return name


@pytest.mark.parametrize("recipe", built_in_recipes())
def test_every_recipe_trains_searches_and_classifies(client, awkward, recipe, request):
    if recipe in NEED_THE_ENCODER:
        request.getfixturevalue("encoder_weights")
    assert finished(client, client.train(awkward, recipe)).errors == []
    image = lesion(100)["image"]
    for mask in (lesion(100)["mask"], *awkward_masks()):
        result = client.search(awkward, image=image, mask=mask, k=100)
        assert (result.model.recipe, len(result.hits)) == (recipe, 15)
        assert np.isfinite([hit.distance for hit in result.hits]).all()
    verdict = client.classify(awkward, **lesion(100))
    assert verdict.label in result.model.labels
    assert verdict.reason


def test_recipes_are_listed_with_their_parameters_and_can_be_sent_back(client):
    listed = client.recipes()
    [zernike] = [recipe for recipe in listed.recipes if recipe["name"] == "zernike"]
    assert "order" in zernike["descriptors"][0]
    assert "order" in listed.parts["descriptor"]["zernike"]["properties"]
    assert client.collection(new_collection(client, zernike)).recipe == zernike


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("nothing", "Choose from"),
        ({"descriptors": []}, "descriptors"),
        ({"descriptors": [{"name": "sift"}]}, "no descriptor called 'sift'"),
        ({"descriptors": [{"name": "zernike", "ordr": 3}]}, "no parameter 'ordr'"),
        ({"descriptors": [{"name": "zernike", "order": 10**6}]}, "less than or equal"),
        ({"descriptors": [{"name": "spokes", "length": None}]}, "not a series"),
        ({"descriptors": [{"name": "zernike"}], "metric": {"name": "dtw"}}, "a series"),
        ({"descriptors": [{"name": "art"}], "metric": {"name": "peak-matching"}}, "'css' alone"),
        ({"descriptors": [{"name": "zernike"}], "name": "default"}, "built-in"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(client, recipe, cause):
    with pytest.raises(ApiError, match=cause):
        new_collection(client, recipe)


def test_a_recipe_that_reads_metadata_follows_its_edits(client):
    recipe = {
        "descriptors": [{"name": "circles", "values": ["age"]}],
        "metric": {"name": "euclidean"},
    }
    name = filled_collection(client, patients=15, views=1, recipe=recipe)
    query = lesion(100) | {"metadata": {"age": 5000}}
    farthest = client.search(name, k=100, **query).hits[-1].id
    client.edit_case(name, farthest, metadata={"age": 5000})
    wait_until(lambda: client.collection(name).searchable == 15)
    assert client.search(name, **query).hits[0].id == farthest
