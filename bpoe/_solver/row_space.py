"""A problem on wide rows, restated in an orthonormal basis of the rows' span.

Under the Euclidean norm it is the same problem, with no more columns than rows. So the primal
engine can take over where the dual's inner products have lost too many digits.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from bpoe._core.matrix import dense
from bpoe._core.types import Floats
from bpoe._solver.data.basis import factors_of
from bpoe._solver.data.rows import Rows
from bpoe._solver.dual.box_qp import BoxQP
from bpoe._solver.problem import Problem
from bpoe._solver.result import Result

_DEPENDENT = 1e-13


class RowSpace:
    def __init__(self, rows: Rows) -> None:
        self.width, self.used = rows.shape[1], np.flatnonzero(rows.spread)
        matrix = dense(rows.matrix[:, self.used]) - rows.centre[self.used]
        self.basis, coordinates, order = factors_of(matrix, _DEPENDENT)
        self.rows = Rows.of(coordinates[np.argsort(order)], rows.weight)

    def restated(self, qp: BoxQP) -> Problem:
        """In a problem that the dual takes, every entry of w has the same terms."""
        problem, width = qp.problem, self.rows.shape[1]
        kept = np.append(np.zeros(width, np.intp), np.arange(self.width, len(problem.units)))
        units = problem.units[kept]
        units[:width] = 1 / np.maximum(self.rows.size, qp.objective.least_spread)
        rows = partial(replace, self.rows)
        return replace(
            problem,
            hinges=[
                replace(h, rows=rows(weight=h.rows.weight, sign=h.rows.sign, offset=h.rows.offset))
                for h in problem.hinges
            ],
            linear=problem.linear[:, np.append(kept, -1)],
            units=units,
            quadratic=None if problem.quadratic is None else problem.quadratic[kept],
            lower=problem.bounds[0][kept],
            upper=problem.bounds[1][kept],
        )

    def original(self, result: Result) -> Result:
        width = self.rows.shape[1]
        w = np.bincount(self.used, self.basis @ result.v[:width], self.width)
        v: Floats = np.append(w, result.v[width:])
        return replace(result, v=v, slopes=np.zeros(len(v)), point=None, lagrangian=None)
