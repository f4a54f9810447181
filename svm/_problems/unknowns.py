"""A hyperplane's variables, in which every linear or kernel model states its problem."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bpoe._core import Floats
from bpoe._solver import (
    Formulation,
    Norm,
    Residuals,
    Rows,
    Term,
    Variable,
    Warm,
    scores,
    solve,
    square,
)
from svm._problems.training import Hyperplane, TrainingData

_WILD = 1e3  # columns that vary so many times as much as another add next to nothing to the norm


class Tangent(NamedTuple):
    """One step of DCA: ``slope @ w`` replaces the norm, and ``null @ w`` is 0."""

    slope: Floats
    null: Floats


def size_of(w: Floats, training: TrainingData, tangent: Tangent | None) -> float:
    """The norm of `w`, or the tangent that stands for it."""
    return float(tangent.slope @ w) if tangent else training.length(w)


class Unknowns:
    """The normal `w`, its `norm`, the intercept `b`, and `rho`, a level that is free.

    `start` is a plane of the problem's own scale, near the optimum. Columns that vary less than
    `least_spread` are held back by the norm, not by the data. A `radius` fixes the norm's bound.
    """

    def __init__(
        self,
        training: TrainingData,
        start: Hyperplane | None = None,
        least_spread: float = 0.0,
        tangent: Tangent | None = None,
        radius: float | None = None,
    ) -> None:
        self.training, self.start, self.tangent, self.radius = training, start, tangent, radius
        spreads = training.rows.size
        if not spreads.min() > 0:
            spreads = np.where(spreads > 0, spreads, training.typical_spread)
        self.w = Variable(1 / np.maximum(spreads, least_spread), start.w if start else 0.0)
        self.b = Variable(start=start.b if start else 0.0) if training.fit_intercept else 0.0
        self.rho = Variable(start=start.level if start else 0.0)
        probe = np.sort(spreads[:: 1 + len(spreads) // 1000])
        usual = float((probe[(len(probe) - 1) // 2] + probe[len(probe) // 2]) / 2)
        usual = min(usual, _WILD * max(float(spreads.min()), least_spread))
        known = [radius] * 4 if radius else [1 / max(usual, least_spread)]
        if start and not radius:
            known.append(size_of(start.w, training, tangent))
        self.norm = Variable(*known) if tangent else Norm(training.norm, *known)

    def margins(self, rows: Rows | None = None) -> Residuals:
        """``y * (w @ x + b)`` for each training row, or for the same rows under other weights."""
        return scores(rows or self.training.rows, self.b)

    def size(self, power: int) -> Term:
        """``norm(w)**power / power``, for a power of 1 or 2."""
        return (
            self.norm
            if power == 1
            else square(self.w if self.training.norm == 2 else self.norm) / 2
        )

    def minimize(
        self, objective: Term, level: Term | float, cutoff: float = np.inf, **options: Any
    ) -> Hyperplane:
        """The best plane, whose hinges have their kinks at `level`. See `solve` for `cutoff`."""
        training, tangent, w = self.training, self.tangent, self.w
        equalities = [tangent.slope @ w - self.norm, tangent.null @ w] if tangent else []
        if self.radius:  # which holds even where the objective does not name the norm
            objective += 0.0 * self.norm
        formulation = Formulation(w, objective, equalities=equalities, **options)
        result = solve(
            formulation.problem,
            formulation.start,
            method=training.method,
            warm=(self.start.warm or Warm()) if self.start else None,
            tol=training.tol,
            max_iter=training.max_iter,
            cutoff=cutoff,
        )
        return Hyperplane(
            np.where(training.rows.spread > 0, formulation.part(w, result.v), 0.0),
            float(formulation.part(self.b, result.v)),
            formulation.value(level, result.v),
            result.value,
            result.gap,
            np.concatenate([shares.dense() for shares in result.shares]),
            result.n_iter,
            warm=None if tangent else Warm(previous=replace(result, shares=())),
            bound=result.bound,
        )
