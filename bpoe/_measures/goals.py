"""The goals of each measure, and the errors for what a search for them met."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from bpoe._core import cuts
from bpoe._core.types import Floats
from bpoe._inputs.axes import UNLABELLED, Axes
from bpoe._inputs.goals import Goals
from bpoe._inputs.missing import first_nan
from bpoe._inputs.options import check_choice
from bpoe._inputs.samples import Samples

Kind = Literal["lower", "upper"]

# A search returns its answers, with the goals along the last axis, and a status.
Found = tuple[Floats, int]

_QUANTILES = {"lower": cuts.LOWER_QUANTILE, "upper": cuts.UPPER_QUANTILE}
_BPOES = {"lower": cuts.LOWER_BPOE, "upper": cuts.UPPER_BPOE}


def quantile_goals(alpha: ArrayLike, kind: Kind) -> Goals:
    """The goals of `quantile`."""
    return Goals.of("alpha", alpha, _QUANTILES[check_choice("kind", kind, _QUANTILES)])


def superquantile_goals(alpha: ArrayLike) -> Goals:
    """The goals of `superquantile`."""
    return Goals.of("alpha", alpha, cuts.SUPERQUANTILE)


def poe_goals(threshold: ArrayLike) -> Goals:
    """The goals of `poe`."""
    return Goals.of("threshold", threshold, cuts.POE)


def bpoe_goals(threshold: ArrayLike, kind: Kind) -> Goals:
    """The goals of `bpoe`."""
    return Goals.of("threshold", threshold, _BPOES[check_choice("kind", kind, _BPOES)])


def one_target(alpha: ArrayLike | None, threshold: ArrayLike | None) -> tuple[str, Any]:
    """The name and value of the one that was given."""
    if (alpha is None) == (threshold is None):
        given = "neither" if alpha is None else "both"
        raise ValueError(f"give exactly one of alpha and threshold, got {given}")
    return ("threshold", threshold) if alpha is None else ("alpha", alpha)


def tail_goals(alpha: ArrayLike | None, threshold: ArrayLike | None) -> Goals:
    """The goals of `tail`, in the order of its fields. A level's probability needs no search."""
    name, given = one_target(alpha, threshold)
    if name == "alpha":
        return Goals.of(name, given, cuts.SUPERQUANTILE, *_QUANTILES.values())
    measures = cuts.UPPER_BPOE, cuts.TAIL_MEAN, cuts.LOWER_MINIMISER, cuts.UPPER_MINIMISER
    return Goals.of(name, given, *measures)


def check_status(
    status: int,
    samples: Samples,
    axes: Axes = UNLABELLED,
    axis: int | None = 0,
    can_propagate: bool = True,
) -> None:
    """Refuse what only a pass over the losses could find. `axes` are the caller's."""
    if status & cuts.SAW_NAN and samples.nan_policy == "raise":
        place = "" if axis is None else first_nan(samples.values, samples.weights, axes, axis)
        raise ValueError(
            f"losses contains NaN or missing values{place}; pass nan_policy='omit' to leave them "
            "out" + ", or 'propagate' to get NaN" * can_propagate
        )
    if status == cuts.SAW_NAN and samples.omit_nan:
        raise ValueError("losses is empty once NaN and missing values are omitted")
