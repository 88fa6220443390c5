from dataclasses import dataclass

import numpy as np
import pytest

from casekin_indexing.storage import model_files


@dataclass(frozen=True)
class Part:
    axes: np.ndarray
    scale: float


@dataclass(frozen=True)
class Whole:
    parts: tuple[Part, ...]
    named: dict[str, Part]
    spare: Part | None
    absent: Part | None


def test_nested_dataclasses_and_sliced_arrays_come_back():
    axes = np.arange(12.0).reshape(3, 4)[:, ::-2]
    part = Part(axes, np.float32(0.5))
    data = model_files.dump(Whole((part, part), {"one": part}, part, None))
    whole = model_files.rebuild(Whole, model_files.load(data))
    for found in (*whole.parts, whole.named["one"], whole.spare):
        assert (found.axes.tolist(), found.scale) == ([[3, 1], [7, 5], [11, 9]], 0.5)
    assert whole.absent is None


def test_nothing_is_pickled():
    with pytest.raises(ValueError, match="pickle"):
        model_files.dump({"objects": np.array([object()])})
