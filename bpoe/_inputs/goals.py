"""What a caller asks for: some measures, each at the same levels or thresholds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpoe._core.capacity import check_memory
from bpoe._core.types import Floats, Integers
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.options import not_a_probability


class Goals(NamedTuple):
    """Every pair of a target and a measure, flattened with the measures changing fastest."""

    measures: Integers
    targets: Floats
    shape: tuple[int, ...]  # of the levels or thresholds, as they were given
    width: int  # the number of measures
    name: str  # "alpha" or "threshold"

    @classmethod
    def of(cls, name: str, given: ArrayLike, *measures: int) -> "Goals":
        """Check the levels or thresholds, and pair them with the measures."""
        if isinstance(given, float | int) and _is_allowed(name, given):
            width = len(measures)
            return cls(np.array(measures), np.array((float(given),) * width), (), width, name)
        targets = as_numbers(given, name).astype(np.float64)
        if np.count_nonzero(_is_allowed(name, targets)) < targets.size:
            if name == "alpha":
                raise not_a_probability(name, targets[~_is_allowed(name, targets)].flat[0])
            raise ValueError("threshold must be a number, got nan")
        paired = np.empty((targets.size, len(measures)), np.int64)
        paired[:] = measures
        return cls(
            paired.ravel(), targets.repeat(len(measures)), targets.shape, len(measures), name
        )

    @property
    def given(self) -> Floats:
        """The levels or thresholds in their own shape."""
        return self.targets[:: self.width].reshape(self.shape)

    def check_room(self, *samples: int) -> None:
        """Refuse answers for an array of samples of this shape if they exceed the memory."""
        remedy = f"Pass fewer values of {self.name}, or a part of the data, in each call."
        check_memory((*samples, len(self.targets)), "The results", remedy)

    def split(self, answers: Floats) -> list[Floats]:
        """One array for each measure, with the targets' axes before those of the samples."""
        shape = self.shape + answers.shape[:-1]
        by_goal = answers.transpose(-1, *range(answers.ndim - 1))
        return [by_goal[k :: self.width].reshape(shape) for k in range(self.width)]


def _is_allowed(name: str, targets: float | NDArray[Any]) -> Any:
    return (targets >= 0) & (targets <= 1) if name == "alpha" else targets == targets
