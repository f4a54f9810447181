"""Wide rows whose inner products have lost too many digits, handed over to the primal solver.

In an orthonormal basis the L2 problems are the same, and have no more columns than rows.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from bpoe._core.matrix import dense
from bpoe._solver.data.rows import Rows
from svm._problems.basis import factors_of
from svm._problems.formulation import Formulation
from svm._problems.training import Plane, Training

_DEPENDENT = 1e-13


class Restated:
    def __init__(self, training: Training) -> None:
        rows = training.rows
        self.width, self.used = training.width, np.flatnonzero(rows.spread)
        matrix = dense(rows.matrix[:, self.used]) - rows.centre[self.used]
        self.basis, coordinates, order = factors_of(matrix, _DEPENDENT)
        options: dict[str, Any] = {f.name: getattr(training, f.name) for f in fields(Training)}
        self.rows = Rows.of(coordinates[np.argsort(order)], rows.weight, sign=rows.sign)
        self.training = replace(Training(**options), rows=self.rows)

    def solve(self, problem: Formulation, ceiling: float) -> Plane:
        training = replace(self.training, tol=problem.training.tol)
        rows = problem.rows and self.rows.reweighted(problem.rows.weight)
        plane = replace(problem, training=training, rows=rows).solve(None, ceiling)
        return replace(plane, w=np.bincount(self.used, self.basis @ plane.w, self.width), warm=None)
