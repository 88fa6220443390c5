"""A frozen DINOv2's tokens of a crop around the region, pooled inside and around it."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Ge, Le, Len, MultipleOf

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.descriptors.dinov2.network import PATCH, shared_network
from casekin_indexing.descriptors.dinov2.weights import Model
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Encoder(Descriptor):
    aspect = "encoder"
    precision = "float16"

    model: Model = "dinov2-small"
    side: Annotated[int, Ge(56), Le(448), MultipleOf(PATCH)] = 140
    layers: Annotated[tuple[Annotated[int, Ge(1), Le(12)], ...], Len(1, 12)] = (6, 9, 12)
    reach: Annotated[float, Ge(1), Le(8)] = 1.3
    margin: Annotated[int, Ge(0), Le(512)] = 40

    def prepare(self) -> None:
        shared_network(self.model, self.layers)

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        rows, columns = region.bounds
        longest = max(rows.stop - rows.start, columns.stop - columns.start)
        size = round(self.reach * longest + 2 * self.margin)
        centre = ((columns.start + columns.stop - 1) / 2, (rows.start + rows.stop - 1) / 2)
        low, high = np.percentile(region.pixels[::4, ::4], [0.5, 99.5])
        crop = cv2.getRectSubPix(region.pixels, (size, size), centre)
        picture = cv2.resize(crop, (self.side, self.side), interpolation=cv2.INTER_AREA)
        picture = np.clip((picture - low) / ((high - low) or 1), 0, 1).astype(np.float32)
        cells = self.side // PATCH
        mask = cv2.getRectSubPix(region.mask.astype(np.float32), (size, size), centre)
        inside = cv2.resize(mask, (cells, cells), interpolation=cv2.INTER_AREA)
        ring = cv2.dilate(inside, np.ones((3, 3))) - inside
        pools = np.stack([inside, ring, np.ones_like(inside)]).reshape(3, -1) + 1e-6
        tokens = shared_network(self.model, self.layers).tokens(picture)
        pooled = (pools / pools.sum(axis=1, keepdims=True)) @ tokens[:, 1:]
        return np.concatenate([tokens[:, :1], pooled], axis=1).ravel()
