"""Load what reading an image needs, before the first real one waits for it."""

import numpy as np

from casekin_indexing.imaging.pictures import mask_png, render
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.selection import Prompt, Selection


def warm_up() -> None:
    y, x = np.ogrid[-32:32, -32:32]
    disk = np.hypot(x, y) < 12
    image = render(disk + (x + y) / 256, encoding="jpeg")
    read_lesions(image, mask_png(disk), Selection())
    read_lesions(image, None, Selection(prompt=Prompt(point=(32, 32))))
