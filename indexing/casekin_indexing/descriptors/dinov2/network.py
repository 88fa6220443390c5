"""A loaded encoder: from one grey picture to its tokens."""

import os
import threading
from functools import cache

import cv2
import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.dinov2.weights import load_weights

PATCH = 14
_CHANNEL_MEANS = np.array([0.485, 0.456, 0.406], np.float32)
_CHANNEL_DEVIATIONS = np.array([0.229, 0.224, 0.225], np.float32)
_loading = threading.Lock()


class Network:
    """Threads share one. Each call runs on its caller's thread and without the GIL."""

    def __init__(self, layers: tuple[int, ...]) -> None:
        weights = load_weights()
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Its own API would come too late.
        import onnxruntime

        from casekin_indexing.descriptors.dinov2.graph import build_graph

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            build_graph(weights, layers), options, providers=["CPUExecutionProvider"]
        )
        # A grey picture is three equal channels, so their filters and scaling fold into one.
        filters = weights["embeddings.patch_embeddings.projection.weight"]
        filters = filters.reshape(len(filters), 3, -1) / _CHANNEL_DEVIATIONS[:, None]
        self._filters = np.ascontiguousarray(filters.sum(axis=1).T)
        self._offset = weights["embeddings.patch_embeddings.projection.bias"] - (
            filters.sum(axis=2) @ _CHANNEL_MEANS
        )
        positions = weights["embeddings.position_embeddings"][0]
        self._class_token = weights["embeddings.cls_token"][0] + positions[0]
        side = round((len(positions) - 1) ** 0.5)
        planes = positions[1:].T.reshape(-1, side, side).copy()
        self._positions = cache(lambda cells: _resized_positions(planes, cells))

    def tokens(self, picture: Floats) -> Floats:
        """(layer, token, width), the class token first, of a square picture from 0 to 1.

        There is no batch: integer products take their scale from all that they are given.
        """
        cells = len(picture) // PATCH
        patches = picture.reshape(cells, PATCH, cells, PATCH).swapaxes(1, 2).reshape(cells**2, -1)
        embedded = patches @ self._filters + self._offset + self._positions(cells)
        tokens = np.concatenate([self._class_token, embedded], dtype=np.float32)
        return np.concatenate(self._session.run(None, {"tokens": tokens[None]}))


def shared_network(layers: tuple[int, ...]) -> Network:
    with _loading:
        return _network(layers)


_network = cache(Network)


def _resized_positions(planes: Floats, cells: int) -> Floats:
    resized = [cv2.resize(plane, (cells, cells), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.stack(resized, axis=-1).reshape(cells**2, -1)
