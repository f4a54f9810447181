"""The tail measures of a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Tail:
    """One tail seen from both sides."""

    probability: Any
    superquantile: Any
    quantile: Any
    upper_quantile: Any


def _descending(losses: Any, sample_weight: Any) -> tuple[Any, Any]:
    x = np.asarray(losses, float)
    w = np.ones(len(x)) if sample_weight is None else np.asarray(sample_weight, float)
    order = np.argsort(-x[w > 0])
    return x[w > 0][order], w[w > 0][order] / w.sum()


def _at_mass(x: Any, p: Any, mass: float) -> Tail:
    above = np.cumsum(p)
    lower, upper = np.minimum(np.searchsorted(above, [mass + 1e-13, mass - 1e-13]), len(x) - 1)
    q = float(x[upper])
    mean = q + float(p @ np.maximum(x - q, 0)) / mass if mass > 0 else q
    return Tail(mass, mean, float(x[lower]), q)


def tail(
    losses: Any, *, alpha: Any = None, threshold: Any = None, sample_weight: Any = None
) -> Tail:
    """The tail at a level or a threshold."""
    x, p = _descending(losses, sample_weight)
    if alpha is not None:
        return _at_mass(x, p, 1 - alpha)
    return _at_mass(x, p, bpoe(x, threshold, sample_weight=p))


def quantile(losses: Any, alpha: Any, *, kind: str = "lower", sample_weight: Any = None) -> Any:
    """The value at risk."""
    found = tail(losses, alpha=alpha, sample_weight=sample_weight)
    return found.quantile if kind == "lower" else found.upper_quantile


def superquantile(losses: Any, alpha: Any, *, sample_weight: Any = None) -> Any:
    """The mean of the worst 1 - alpha of the losses."""
    return tail(losses, alpha=alpha, sample_weight=sample_weight).superquantile


def poe(losses: Any, threshold: Any, *, sample_weight: Any = None) -> Any:
    """The probability of exceeding the threshold."""
    x, p = _descending(losses, sample_weight)
    return float(p[x > threshold].sum())


def bpoe(losses: Any, threshold: Any, *, kind: str = "upper", sample_weight: Any = None) -> Any:
    """The probability of the tail whose mean is the threshold."""
    x, p = _descending(losses, sample_weight)
    if threshold >= x[0] and kind == "lower":
        return 0.0
    short = np.flatnonzero(np.cumsum(p * (x - threshold)) < 0)
    if len(short) == 0:
        return 1.0
    gamma = x[short[0]]
    return float(p @ np.maximum(x - gamma, 0) / (threshold - gamma))


cvar = superquantile
