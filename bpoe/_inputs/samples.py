"""Checking losses and weights, and laying each sample along the last axis."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bpoe._core.types import Floats, Numbers
from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import Axes, axes_of, without_column_axis
from bpoe._inputs.frames import is_lazy_table
from bpoe._inputs.labels import Labels, labels_of
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.options import check_choice
from bpoe._inputs.pieces import in_place
from bpoe._inputs.ratios import mean_ratios, unwrapped

NanPolicy = Literal["raise", "omit", "propagate"]

# A sample's largest weight is kept within this factor of 1, by a power of two.
WEIGHT_RANGE = 2.0**100


class Samples(NamedTuple):
    """Samples along the last axis of an array, which is a view of the caller's where possible."""

    values: Numbers
    weights: Numbers | None  # in the same shape
    nan_policy: str
    labels: Labels | None = None
    on_disk: bool = False
    masses: Floats | None = None  # each sample's mean weight, if they are likelihood ratios

    @property
    def omit_nan(self) -> bool:
        """Whether a sample with a NaN still has an answer."""
        return self.nan_policy == "omit"

    def part(self, index: Any) -> "Samples":
        """The values and weights at an index."""
        weights = None if self.weights is None else self.weights[index]
        return Samples(self.values[index], weights, self.nan_policy, None, self.on_disk)


def read_samples(
    losses: Any,
    sample_weight: Any,
    axis: int | None,
    nan_policy: str,
    *,
    join: bool = True,
    rescale: bool = True,
    ratios: bool = False,
    by_rows: bool = False,
) -> Samples:
    """Check a caller's arguments, and lay the samples along the last axis.

    Without `join`, a tall frame's buffers are not copied into one array, and `values` may be a
    stand-in that only the searches can index. Without `rescale`, extreme weights stay as they are.
    Only with `ratios` may the weights be likelihood ratios. With `by_rows`, a table taken as
    one sample is read in the order of its rows, however it is stored.
    """
    sample_weight, are_ratios = unwrapped(sample_weight) if ratios else (sample_weight, False)
    check_options(axis, nan_policy)
    labels = pieces = weights = masses = None
    if type(losses) is not np.ndarray:
        losses = losses.compute() if is_lazy_table(losses) else losses
        labels, pieces = (
            labels_of(losses),
            None if join or are_ratios or axis != 0 else in_place(losses),
        )
    given = as_numbers(losses, "losses") if pieces is None else np.broadcast_to(0, losses.shape)
    if sample_weight is not None:
        sample_weight = aligned_weights(sample_weight, axes_of(losses), given.shape, axis)
        weights = as_numbers(sample_weight, "sample_weight")
    if by_rows and axis is None:
        given = np.ascontiguousarray(given)
    values, weights = along_last_axis(given, weights, axis)
    if values.shape[-1] == 0:
        raise ValueError(f"losses is empty: it has shape {given.shape} and needs a value")
    if weights is not None:
        unscaled, weights = weights, _checked_weights(weights, values.shape, rescale)
        if are_ratios:
            found = mean_ratios(values, unscaled, nan_policy == "omit", -1)
            masses = np.broadcast_to(found, values.shape[:-1])
    on_disk = isinstance(losses, np.memmap)
    values = values if pieces is None else pieces
    return Samples(values, weights, nan_policy, labels, on_disk, masses)


def aligned_weights(sample_weight: Any, to: Axes, shape: tuple[Any, ...], axis: int | None) -> Any:
    """Weights in the order of losses of this shape. A table of one column counts as a vector."""
    if shape[1:] != (1,) or axis == 0:
        sample_weight = without_column_axis(sample_weight)
    return aligned(sample_weight, to, "sample_weight", axis)


def check_options(axis: int | None, nan_policy: str) -> None:
    """Refuse an axis that is no integer, and an unknown policy."""
    if not (axis is None or hasattr(axis, "__index__")):
        raise TypeError(f"axis must be one integer or None, got {axis!r}")
    check_choice("nan_policy", nan_policy, ("raise", "omit", "propagate"))


def _checked_weights(weights: Numbers, shape: tuple[int, ...], rescale: bool) -> Numbers:
    scale = weight_scale(weights.min(initial=0), weights.max(axis=-1, keepdims=True))
    weights = in_units(weights, scale) if rescale else weights
    return weights if weights.shape == shape else np.broadcast_to(weights, shape)


def along_last_axis(values: Any, weights: Any, axis: int | None) -> tuple[Any, Any]:
    """Move `axis` to the end. Weights that are 1-D along it stay so."""
    if values.ndim == 0:
        values = values.reshape(1)
    if axis is not None:
        axis = normalize_axis_index(axis, values.ndim, "losses")
    if weights is not None:
        _check_weight_shape(weights.shape, values.shape, axis)
    if values.ndim == 1:
        return values, weights
    if axis is None:
        order = "F" if values.flags.f_contiguous else "C"
        return values.ravel(order), None if weights is None else weights.ravel(order)
    axes = (*range(axis), *range(axis + 1, values.ndim), axis)
    is_shared = weights is None or weights.ndim == 1
    return values.transpose(axes), weights if is_shared else weights.transpose(axes)


def _check_weight_shape(shape: tuple[int, ...], like: tuple[int, ...], axis: int | None) -> None:
    allowed = [like] if axis is None or len(like) == 1 else [like, (like[axis],)]
    if shape not in allowed:
        raise ValueError(
            f"sample_weight must have shape {' or '.join(map(str, allowed))} to match losses, "
            f"got {shape}"
        )


def weight_scale(smallest: float, largest: Numbers) -> Numbers | None:
    """Check weights by their extremes, and return what to divide each sample's by, if anything."""
    least, most = float(largest.min(initial=1)), float(largest.max(initial=1))
    if not (smallest >= 0 and most < np.inf):
        found = most if smallest >= 0 else smallest
        raise ValueError(f"sample_weight must be finite and non-negative, got {found}")
    if least == 0:
        raise ValueError("sample_weight is all zero in a sample: some weight must be positive")
    if least > 1 / WEIGHT_RANGE and most < WEIGHT_RANGE:
        return None
    return np.ldexp(0.5, np.frexp(largest.astype(np.float64))[1])


def in_units(weights: Numbers, scale: Numbers | None) -> Numbers:
    """Weights over their `weight_scale`. A positive one stays so, or its loss would be gone."""
    if scale is None:
        return weights
    with np.errstate(under="ignore"):
        return np.maximum(weights / scale, (weights > 0) * np.finfo(float).smallest_subnormal)
