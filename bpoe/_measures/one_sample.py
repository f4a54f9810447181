"""Reading the one sample that a plot shows, or that a tail is fitted to."""

from typing import Any

import numpy as np

from bpoe._core.cuts import SAW_NAN, SAW_VALUE
from bpoe._core.types import Floats
from bpoe._inputs.axes import axes_of
from bpoe._inputs.numbers import flat
from bpoe._inputs.options import check_choice
from bpoe._inputs.samples import read_samples
from bpoe._inputs.times import time_order
from bpoe._measures.goals import check_status


def read_sample(
    losses: Any, sample_weight: Any, nan_policy: str, purpose: str = "plot"
) -> tuple[Floats, Floats | None]:
    """Copies of the losses that count, and of their weights, in the order of any time index."""
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    samples = read_samples(losses, sample_weight, 0, nan_policy)
    if samples.values.size != samples.values.shape[-1]:
        raise ValueError(f"losses must be one sample to {purpose}, got shape {np.shape(losses)}")
    order = time_order(samples.labels and samples.labels.rows)
    values = flat(samples.values)[order]
    weights = None if samples.weights is None else flat(samples.weights)[order]
    counts = np.ones(len(values), bool) if weights is None else weights > 0
    kept = counts & ~np.isnan(values)
    status = SAW_NAN * bool((kept != counts).any()) | SAW_VALUE * bool(kept.any())
    check_status(status, samples, axes_of(losses), can_propagate=False)
    if np.isinf(values[kept]).any():
        raise ValueError(f"losses must be finite to {purpose}, got an infinite loss")
    return values[kept], None if weights is None else weights[kept]
