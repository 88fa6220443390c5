"""Two sources of outlines: best paths around a centre, and lines of equal intensity."""

import cv2
import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.imaging.segmentation.contours import VERTICES, Contours, Edges

_STIFFNESS = 0.5
_MAX_JUMP = 2
_LEVELS = 12


def starts(centre: Floats, spread: float) -> tuple[Floats, Integers]:
    """Five centres, each once with every polarity."""
    centres = centre + spread * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    return np.repeat(centres, 3, axis=0), np.tile([-1, 0, 1], len(centres))


def rays(centres: Floats, radii: Floats) -> Floats:
    """Points as (centre, angle, radius, xy)."""
    return np.asarray(centres[:, None, None] + _directions()[:, None] * radii[:, None])


def star_contours(
    edges: Edges, centres: Floats, radii: Floats, polarities: Integers, bonus: Floats | float = 0.0
) -> Floats:
    """Around each centre, the smooth contour that the most gradient crosses.

    A polarity of 1 looks for a dark region, -1 for a bright one and 0 for edges of either kind.
    `radii` grow geometrically, which makes the search blind to scale. `bonus` is added for passing
    through each point of `rays`.
    """
    directions = _directions()
    gains = np.zeros((len(centres), VERTICES, len(radii)), np.float32)
    gains += bonus
    chosen = _search(edges.field, centres, directions, radii, polarities, gains)
    points = centres[:, None] + directions * radii[chosen][..., None]
    return np.asarray(points / 2 + (np.roll(points, 1, axis=1) + np.roll(points, -1, axis=1)) / 4)


def level_contours(edges: Edges, min_area: float, around: Floats | None = None) -> Floats:
    """Closed lines of equal intensity, which follow shapes that no centre can see all of."""
    height, width = edges.values.shape
    found = []
    for level in np.linspace(edges.values.min(), edges.values.max(), _LEVELS + 2)[1:-1]:
        above = (edges.values > level).view(np.uint8)
        for line in cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            area = cv2.contourArea(line, oriented=True)
            if abs(area) < min_area:
                continue
            x, y, across, down = cv2.boundingRect(line)
            if min(x, y, width - x - across, height - y - down) == 0:
                continue
            if around is None or cv2.pointPolygonTest(line, around.tolist(), False) > 0:
                found.append((line[np.arange(VERTICES) * len(line) // VERTICES, 0], area))
    if not found:
        return np.empty((0, VERTICES, 2))
    # OpenCV walks on the bright pixels, the dark ones always to one side. The edge is between.
    points = np.array([line for line, _ in found], np.float64)
    points -= 0.5 * Contours(points).normals
    backwards = np.array([area < 0 for _, area in found])
    points[backwards] = points[backwards, ::-1]
    return points


def _directions() -> Floats:
    angles = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@numba.njit(cache=True, nogil=True)
def _search(
    field: Floats,
    centres: Floats,
    directions: Floats,
    radii: Floats,
    polarities: Integers,
    gains: Floats,
) -> Integers:
    """Dynamic programming over (angle, radius): the index of the radius at each angle.

    It goes round one and a half times and keeps the middle turn, whose ends nearly always meet.
    """
    count, angles, steps = gains.shape
    height, width = field.shape[:2]
    turn = angles + angles // 2
    slope = np.log(radii[1] / radii[0]) * angles / (2 * np.pi)
    chosen = np.empty((count, angles), np.intp)
    came_from = np.empty((turn, steps), np.intp)
    for star in range(count):
        polarity = polarities[star]
        best, ahead = np.zeros(steps), np.zeros(steps)
        for time in range(turn):
            angle = time % angles
            cos, sin = directions[angle, 0], directions[angle, 1]
            for step in range(steps):
                x = int(np.floor(centres[star, 0] + radii[step] * cos + 0.5))
                y = int(np.floor(centres[star, 1] + radii[step] * sin + 0.5))
                radial = tangential = 0.0
                if 0 <= x < width and 0 <= y < height:
                    radial = field[y, x, 0] * cos + field[y, x, 1] * sin
                    tangential = field[y, x, 1] * cos - field[y, x, 0] * sin
                top, origin = -np.inf, step
                for last in range(max(0, step - _MAX_JUMP), min(steps, step + _MAX_JUMP + 1)):
                    climb = (step - last) * slope
                    flux = radial - tangential * climb
                    flux = abs(flux) if polarity == 0 else polarity * flux
                    total = best[last] + flux - _STIFFNESS * climb * climb
                    if total > top:
                        top, origin = total, last
                ahead[step] = top + gains[star, angle, step]
                came_from[time, step] = origin
            best, ahead = ahead, best
        step = int(best.argmax())
        for time in range(turn - 1, angles // 4 - 1, -1):
            chosen[star, time % angles] = step
            step = came_from[time, step]
    return chosen
