"""The one sample that a plot shows, which may have a fitted tail."""

from typing import Any

from bpoe._core.types import Floats
from bpoe._measures.one_sample import read_sample
from bpoe._statistics.pareto.fitted import ParetoTail


def read_plotted(
    losses: Any, sample_weight: Any, nan_policy: str
) -> tuple[Floats, Floats | None, ParetoTail | None]:
    """The losses that count, their weights, and their fitted tail."""
    if isinstance(losses, ParetoTail):
        return losses._losses, None, losses._as_losses(sample_weight)
    return *read_sample(losses, sample_weight, nan_policy), None
