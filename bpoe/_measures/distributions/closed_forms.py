"""Closed forms of P(Z > x) and E[Z; Z > x], for scipy's standard form of each family.

Each takes points inside the support, and then the shape parameters. At the support's lower end it
gives the mean.
"""

from collections.abc import Callable

import numpy as np
from scipy import special, stats

from bpoe._core.types import Floats
from bpoe._measures.distributions.law import Analytic, Beyond, Source


def _normal(x: Floats) -> Beyond:
    return special.ndtr(-x), np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def _lognormal(x: Floats, s: float) -> Beyond:
    score = np.log(x) / s
    return special.ndtr(-score), np.exp(s * s / 2) * special.ndtr(s - score)


def _generalised_pareto(x: Floats, c: float) -> Beyond:
    mass = np.exp(-x if c == 0 else -np.log1p(np.maximum(c * x, -1)) / c)
    return mass, mass * (1 + x) / (1 - c) if c < 1 else np.full_like(x, np.inf)


def _pareto(x: Floats, b: float) -> Beyond:
    return x**-b, x ** (1 - b) * b / (b - 1) if b > 1 else np.full_like(x, np.inf)


def _laplace(x: Floats) -> Beyond:
    size = np.minimum(np.abs(x), 1e3)
    smaller = np.exp(-size) / 2
    return np.where(x > 0, smaller, 1 - smaller), smaller * (1 + size)


def _logistic(x: Floats) -> Beyond:
    size = np.minimum(np.abs(x), 1e3)
    return special.expit(-x), size * special.expit(-size) + np.log1p(np.exp(-size))


def _student(x: Floats, df: float) -> Beyond:
    if df == np.inf:
        return _normal(x)
    peak = special.poch(df / 2, 0.5) * np.sqrt(df / np.pi) / (df - 1)
    part = peak * np.exp((1 - df) / 2 * np.log1p(x * x / df))
    return special.stdtr(df, -x), part if df > 1 else np.full_like(x, np.inf)


def _weibull(x: Floats, c: float) -> Beyond:
    return np.exp(-(x**c)), special.gamma(1 + 1 / c) * special.gammaincc(1 + 1 / c, x**c)


def _gamma(x: Floats, a: float) -> Beyond:
    return special.gammaincc(a, x), a * special.gammaincc(a + 1, x)


def _extreme_value(x: Floats, c: float) -> Beyond:
    """scipy's `c` is minus the usual shape."""
    rate = np.exp(-x if c == 0 else np.log1p(np.maximum(-c * x, -1)) / c)  # -log P(Z <= x)
    mass = -np.expm1(-rate)
    if c <= -1:
        return mass, np.full_like(x, np.inf)
    if abs(c) < 0.01:
        return mass, _near_gumbel_part(rate, c)
    return mass, (mass - special.gamma(1 + c) * special.gammainc(1 + c, rate)) / c


def _near_gumbel_part(rate: Floats, c: float) -> Floats:
    """The incomplete gamma function's series, arranged so that nothing cancels as c nears 0."""
    rate = np.clip(rate, 1e-320, 45)  # less than 1e-19 of the law lies further down
    counts = np.arange(1.0, 130)
    if c == 0:
        point, factors = -np.log(rate), np.cumsum(1 / counts)
    else:
        point = -np.expm1(c * np.log(rate)) / c
        factors = -np.expm1(-np.cumsum(np.log1p(c / counts))) / c
    series = np.cumprod(rate[:, None] / counts, axis=1) @ factors
    return -np.expm1(-rate) * point + rate**c * np.exp(-rate) * series


def _frechet(x: Floats, c: float) -> Beyond:
    part = special.gamma(1 - 1 / c) * special.gammainc(1 - 1 / c, x**-c)
    return -np.expm1(-(x**-c)), part if c > 1 else np.full_like(x, np.inf)


FORMS: dict[type, Callable[..., Beyond]] = {
    type(stats.norm): _normal,
    type(stats.lognorm): _lognormal,
    type(stats.expon): lambda x: _generalised_pareto(x, 0.0),
    type(stats.pareto): _pareto,
    type(stats.genpareto): _generalised_pareto,
    type(stats.laplace): _laplace,
    type(stats.logistic): _logistic,
    type(stats.t): _student,
    type(stats.weibull_min): _weibull,
    type(stats.gamma): _gamma,
    type(stats.genextreme): _extreme_value,
    type(stats.gumbel_r): lambda x: _extreme_value(x, 0.0),
    type(stats.invweibull): _frechet,
}


class ClosedForm(Analytic):
    """A law with one of the `FORMS`."""

    def __init__(self, source: Source, form: Callable[..., Beyond], shapes: list[float]) -> None:
        self.source, self._form, self._shapes = source, form, shapes
        self.mean = float(self.beyond(np.array([source.low]))[1][0])

    def beyond(self, points: Floats) -> Beyond:
        return self._form(points, *self._shapes)

    def inner_quantile(self, alpha: Floats, upper: bool) -> Floats:
        return self.source.ppf(alpha)
