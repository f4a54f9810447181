"""Quantile regression at several levels, each started from a guess by those already fitted."""

from dataclasses import replace
from functools import partial

from scipy.special import ndtri

import bpoe
from bpoe._core import Floats, thread_map
from svm._fits.regression import Regression
from svm._problems.regression import Tube
from svm._problems.training import Hyperplane

_CONFIDENCE = 0.7  # the share of the last miss within which the solver looks hardest


def fit_levels(
    regression: Regression, levels: Floats, alpha: float, starts: list[Hyperplane | None]
) -> list[Hyperplane]:
    """The planes, in the order of `levels`: the middle one, and then a thread for each side."""
    given = dict(zip(levels.tolist(), starts, strict=True))
    order = sorted(given)
    middle = (len(order) - 1) // 2

    def follow(branch: list[float], found: dict[float, Hyperplane]) -> dict[float, Hyperplane]:
        found, miss = dict(found), None
        for level in branch:
            guess = given[level] or _guess(regression, found, level, miss)
            found[level] = regression.fit(Tube(level, alpha, power=1), guess)
            miss = regression.training.distance(found[level], guess) if guess else None
        return found

    planes = follow(order[middle : middle + 1], {})
    branches = [branch for branch in (order[:middle][::-1], order[middle + 1 :]) if branch]
    for found in thread_map(partial(follow, found=dict(planes)), branches):
        planes |= found
    return [planes[level] for level in levels.tolist()]


def _guess(
    regression: Regression, found: dict[float, Hyperplane], level: float, miss: float | None
) -> Hyperplane | None:
    """A normal on the line through the two nearest, by the levels' normal scores, and its best b.

    It is expected to miss by about as much as the last guess did.
    """
    if not found:
        return None
    training, nearest = regression.training, sorted(found, key=lambda other: abs(other - level))[:2]
    plane = found[nearest[0]]
    if len(nearest) == 2:
        wanted, near, far = ndtri([level, *nearest])
        step = min((wanted - near) / (near - far), 2.0)
        plane = replace(plane, w=plane.w + step * (plane.w - found[nearest[1]].w))
    if training.fit_intercept:
        residuals = regression.y - training.rows.project(plane.w)
        plane = replace(
            plane, b=float(bpoe.quantile(residuals, level, sample_weight=training.rows.weight))
        )
    if miss and plane.warm:
        plane = replace(
            plane, warm=plane.warm._replace(reach=max(_CONFIDENCE * miss / regression.unit, 1e-3))
        )
    return plane
