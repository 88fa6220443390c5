"""Names for the arrays that pass between layers."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

Rows: TypeAlias = Floats | Sequence[Floats]
"""One row for each case: a matrix, or a list where the rows are series of different lengths."""
