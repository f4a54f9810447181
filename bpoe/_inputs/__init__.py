"""The one place where a caller's arguments become clean arrays, such as `Samples`."""

from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

if TYPE_CHECKING:
    from bpoe._labels import Labels


class Samples(NamedTuple):
    """Samples along the last axis of an array, which is a view of the caller's where possible."""

    values: NDArray[Any]
    weights: NDArray[Any] | None  # in the same shape
    nan_policy: str
    labels: "Labels | None" = None
    on_disk: bool = False

    @property
    def omit_nan(self) -> bool:
        """Whether a sample with a NaN still has an answer."""
        return self.nan_policy == "omit"

    def part(self, index: Any) -> "Samples":
        """The values and weights at an index."""
        weights = None if self.weights is None else self.weights[index]
        return Samples(self.values[index], weights, self.nan_policy, None, self.on_disk)
