"""Closed contours, scored against a picture's edges and a user's marks, and put to a vote."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Floats, Integers

VERTICES = 64
BENEFIT_OF_DOUBT = 0.05
"""Added to votes: people outline a lesion a little beyond its steepest edge."""

_MARKS_WEIGHED = 9
_FINE = 4
_CONTENDERS = 16
_TEMPERATURE = 1.5
_TINY = 1e-6


@dataclass(frozen=True)
class Edges:
    """A smoothed picture and its (x, y) gradient, capped so that bone can't drown a faint rim."""

    values: Floats
    field: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        smooth: Array = cv2.GaussianBlur(values, (0, 0), 1.0)
        across, down = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
        strength = np.hypot(across, down)
        scale = strength + 0.6 * strength.mean() + 1e-4
        return cls(smooth, np.dstack([across / scale, down / scale]))


@dataclass(frozen=True)
class Contours:
    """Closed contours as (contour, vertex, xy) points, clockwise in the picture."""

    points: Floats

    @cached_property
    def _steps(self) -> Floats:
        return np.asarray(np.roll(self.points, -1, axis=1) - np.roll(self.points, 1, axis=1)) / 2

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.hypot(self._steps[..., 0], self._steps[..., 1]) + _TINY)

    @cached_property
    def normals(self) -> Floats:
        return np.asarray(self._steps[..., ::-1] * (1, -1) / self._lengths[..., None])

    @cached_property
    def areas(self) -> Floats:
        return np.asarray(abs((_dot(self.points, self.normals) * self._lengths).sum(axis=1)) / 2)

    def evidence(self, edges: Edges) -> Floats:
        """High where the gradient is strong and crosses the contour squarely all the way round."""
        gradient = sample(edges.field, self.points)
        flux = _dot(gradient, self.normals) ** 2
        squareness = self._mean(flux / (_dot(gradient, gradient) + _TINY))
        return np.asarray(8 * self._mean(flux) - 9 * np.log(1.3 - squareness))

    def dissent(self, inside: Floats, outside: Floats) -> Floats:
        """A penalty for missing `inside` marks and for holding `outside` ones."""
        if len(inside) == 1 and not len(outside):
            # A lone click is aimed well inside, whereas a correction runs near the edge.
            return np.asarray(12 * np.maximum(0.3 - self._depths(inside)[:, 0], 0))
        penalty = np.zeros(len(self.points))
        for marks, sign in ((inside, -1), (outside, 1)):
            if len(marks):
                depths = self._depths(marks[:: math.ceil(len(marks) / _MARKS_WEIGHED)])
                penalty += 4 * (sign * depths).clip(0, 1).mean(axis=1)
        return penalty

    def _depths(self, marks: Floats) -> Floats:
        """How far each mark lies inside each contour, in a disk's radii or a ribbon's widths."""
        places = marks.tolist()
        distances = [
            [cv2.pointPolygonTest(contour, place, measureDist=True) for place in places]
            for contour in self.points.astype(np.float32)
        ]
        thickness = 2 * self.areas / self._lengths.sum(axis=1) + _TINY
        return np.asarray(distances / thickness[:, None])

    def _mean(self, at_vertices: Floats) -> Floats:
        return np.asarray(np.average(at_vertices, axis=1, weights=self._lengths))


def consensus(points: Floats, weights: Floats, shape: tuple[int, ...]) -> Floats:
    """For each pixel, the weighted share of the contours that hold it."""
    # OpenCV fills every pixel that an outline touches, so draw finely to keep that excess small.
    votes = np.zeros((shape[0] * _FINE, shape[1] * _FINE), np.float32)
    corners = np.rint((points + 0.5) * _FINE - 0.5).astype(np.int32)
    for contour, weight in zip(corners, weights / weights.sum(), strict=True):
        held = cv2.fillPoly(np.zeros(votes.shape, np.uint8), [contour], color=1)
        cv2.add(votes, np.array([weight, 0, 0, 0]), votes, mask=held)
    return np.asarray(cv2.resize(votes, shape[::-1], interpolation=cv2.INTER_AREA), np.float32)


def contenders(scores: Floats) -> tuple[Integers, Floats]:
    """The best candidates and their weights."""
    best = np.argsort(-scores, kind="stable")[:_CONTENDERS]
    weights = np.exp((scores[best] - scores.max()) / _TEMPERATURE)
    return best[weights > 0.02], weights[weights > 0.02]


def sample(picture: Array, points: Floats) -> Array:
    """Bilinear samples at a 2-D array of (x, y) points."""
    places = points.astype(np.float32)
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1])
