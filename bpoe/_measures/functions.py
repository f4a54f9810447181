"""The tail measures as functions of losses."""

from typing import Any

from numpy.typing import ArrayLike

from bpoe._core.cuts import SAW_VALUE
from bpoe._core.docstrings import filled_with
from bpoe._inputs.axes import axes_of
from bpoe._inputs.frames import is_lazy
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.pieces import is_short_series
from bpoe._inputs.ratios import unwrapped
from bpoe._inputs.samples import NanPolicy, read_samples
from bpoe._measures.goals import (
    Kind,
    bpoe_goals,
    check_status,
    poe_goals,
    quantile_goals,
    superquantile_goals,
    tail_goals,
)
from bpoe._measures.search.memory import search, search_plain
from bpoe._measures.tail import Tail

_SHARED_DOCS = {
    "losses": """losses : array-like, frame, dask collection, ParetoTail or scipy.stats distribution
        Real numbers, of which larger is worse: negate returns. They are never changed. Masked
        entries and nulls count as NaN.""",
    "alpha": """alpha : float or array-like
        Levels in [0, 1]; 0.95 means the worst 5%.""",
    "threshold": """threshold : float or array-like
        Thresholds, in the units of the losses.""",
    "options": """sample_weight : array-like or LikelihoodRatios, optional
        Non-negative weights on any scale, shaped like `losses` or 1-D along `axis`. An integer
        weight equals repetition, and a zero weight equals removal. Labels are aligned.
    axis : int or None, default 0
        The axis along which each sample lies. None takes all the losses as one sample.
    nan_policy : {"raise", "omit", "propagate"}, default "raise"
        Whether a NaN is an error, is left out, or makes its sample's result NaN.""",
    "result": """float or array
        A float for one sample and one level or threshold. Otherwise the axes of the levels or
        thresholds come first, then the other axes of `losses`. pandas and polars input gives a
        labelled result.""",
}


_documented = filled_with(_SHARED_DOCS)


def _measure(
    losses: Any, goals: Goals, sample_weight: Any, axis: int | None, nan_policy: str
) -> list[Any]:
    has_defaults = sample_weight is None and axis == 0 and nan_policy == "raise"
    if type(losses) is list or (has_defaults and not goals.shape and is_short_series(losses)):
        losses = as_numbers(losses, "losses")  # no label will be needed
    if has_defaults and (answers := search_plain(losses, goals)) is not None:
        return results_of(goals, answers)
    if hasattr(type(losses), "_as_losses"):  # a sample with a fitted tail
        return losses._as_losses(sample_weight)._measure(goals)
    if hasattr(type(losses), "support"):  # a scipy.stats distribution
        from bpoe._measures.distributions import measure_distribution

        return measure_distribution(losses, goals, sample_weight)
    if is_lazy(losses) or is_lazy(unwrapped(sample_weight)[0]):
        from bpoe._measures.search.lazy import measure_lazily

        return measure_lazily(losses, goals, sample_weight, axis, nan_policy)
    samples = read_samples(losses, sample_weight, axis, nan_policy, join=False, ratios=True)
    answers, status = search(samples, goals)
    if status != SAW_VALUE:
        check_status(status, samples, axes_of(losses), axis)
    return results_of(goals, answers, samples.labels, axis)


@_documented
def quantile(
    losses: Any,
    alpha: ArrayLike,
    *,
    kind: Kind = "lower",
    sample_weight: Any = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The quantile, or value at risk: the loss at which the worst ``1 - alpha`` starts.

    It is always one of the losses. A level within rounding error of a cumulative probability counts
    as equal to it.

    Parameters
    ----------
    %(losses)s
    %(alpha)s
    kind : {"lower", "upper"}, default "lower"
        The least z with ``P(loss <= z) >= alpha`` (numpy's ``inverted_cdf``), or with
        ``P(loss <= z) > alpha``.
    %(options)s

    Returns
    -------
    %(result)s

    Examples
    --------
    >>> quantile(range(1, 11), 0.8), quantile(range(1, 11), 0.8, kind="upper")
    (8.0, 9.0)
    """
    return _measure(losses, quantile_goals(alpha, kind), sample_weight, axis, nan_policy)[0]


@_documented
def superquantile(
    losses: Any,
    alpha: ArrayLike,
    *,
    sample_weight: Any = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The superquantile, CVaR or expected shortfall: the mean of the worst ``1 - alpha``.

    With q the quantile it is ``q + E[max(loss - q, 0)] / (1 - alpha)``, so a point on the tail's
    boundary counts in part. It is the mean at level 0 and the maximum at level 1.

    Parameters
    ----------
    %(losses)s
    %(alpha)s
    %(options)s

    Returns
    -------
    %(result)s

    Examples
    --------
    >>> superquantile(range(1, 11), 0.75)
    9.2
    """
    return _measure(losses, superquantile_goals(alpha), sample_weight, axis, nan_policy)[0]


cvar = superquantile


@_documented
def poe(
    losses: Any,
    threshold: ArrayLike,
    *,
    sample_weight: Any = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The probability of exceedance, ``P(loss > threshold)``.

    Parameters
    ----------
    %(losses)s
    %(threshold)s
    %(options)s

    Returns
    -------
    %(result)s

    Examples
    --------
    >>> poe(range(1, 11), 8)
    0.2
    """
    return _measure(losses, poe_goals(threshold), sample_weight, axis, nan_policy)[0]


@_documented
def bpoe(
    losses: Any,
    threshold: ArrayLike,
    *,
    kind: Kind = "upper",
    sample_weight: Any = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The buffered probability of exceedance: the weight of the tail whose mean is `threshold`.

    It inverts the superquantile. It is 1 up to the mean, 0 above the maximum, and between them the
    minimum over ``g < threshold`` of ``E[max(loss - g, 0)] / (threshold - g)``.

    Parameters
    ----------
    %(losses)s
    %(threshold)s
    kind : {"upper", "lower"}, default "upper"
        They differ only at the maximum, where the upper is its probability and the lower is 0.
    %(options)s

    Returns
    -------
    %(result)s

    Examples
    --------
    >>> bpoe(range(1, 11), 8)
    0.5
    """
    return _measure(losses, bpoe_goals(threshold, kind), sample_weight, axis, nan_policy)[0]


@_documented
def tail(
    losses: Any,
    *,
    alpha: ArrayLike | None = None,
    threshold: ArrayLike | None = None,
    sample_weight: Any = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> Tail:
    """The tail at a level, or the tail whose mean is a threshold. Give exactly one of the two.

    A threshold at or below the mean gives the whole sample. One above the maximum gives the
    maximum, with probability 0.

    Parameters
    ----------
    %(losses)s
    %(alpha)s
    %(threshold)s
    %(options)s

    Returns
    -------
    Tail

    Examples
    --------
    >>> tail(range(1, 11), threshold=8)
    Tail(probability=0.5, superquantile=8.0, quantile=5.0, upper_quantile=6.0)
    """
    return Tail(*_measure(losses, tail_goals(alpha, threshold), sample_weight, axis, nan_policy))
