"""The classifiers' objectives at any plane, and a general solver's planes to try in them."""

from dataclasses import dataclass
from functools import cached_property
from math import fsum

import clarabel
import numpy as np
from scipy import linalg, sparse

from tests.fuzz import exact

TAILS = ("NuSVM", "ENuSVM")
_LAST_DIGIT = 1e-15  # of nu, which may round to above nu_max and take in a sliver of an outlier
_CLIPPED = 1e5  # typical deviations, beyond which the general solver does not see a cell


@dataclass(frozen=True)
class Task:
    """One class's problem. With a kernel, X is its matrix and w has an entry for each row."""

    name: str
    parameter: float
    X: np.ndarray
    sign: np.ndarray
    weights: np.ndarray
    norm: float
    has_intercept: bool
    is_kernel: bool

    @cached_property
    def constant_value(self):
        """The objective at the best plane with w = 0."""
        if self.name in (*TAILS, "HardMarginSVM"):
            return 0.0 if self.name in TAILS else np.inf
        sides = [fsum(self.weights[self.sign == side]) for side in (-1, 1)]
        hinge = 2 * min(sides) if self.has_intercept else sum(sides)
        return hinge * (self.parameter if self.name == "SoftMarginSVM" else 1)

    def value(self, w, b, rounding):
        """The objective on data that is rounded against the plane (1) or in its favour (-1)."""
        scores, doubt = exact.affine(self.X, w, b), rounding * exact.allowance(self.X, w, b)
        margins, C = self.sign * scores - doubt, self.parameter
        if self.is_kernel:
            square = exact.dot(w, exact.affine(self.X, w))
            length = np.sqrt(max(square + rounding * np.abs(w) @ exact.allowance(self.X, w), 0))
        else:
            largest = np.abs(w).max()
            length = largest and largest * np.linalg.norm(w / largest, self.norm)
        if self.name == "HardMarginSVM":
            least = margins[self.weights > 0].min()
            return (length / least) ** 2 / 2 if least > 0 else np.inf
        if self.name in TAILS:
            if not length:
                return np.inf if rounding > 0 else -np.inf
            tail = min(C, 1) * (1 - _LAST_DIGIT * (rounding > 0))
            value = C * exact.superquantile(-margins, self.weights, tail) / length
            return value if self.name == "ENuSVM" else -(min(value, 0) ** 2) / 2
        reach = C * length if self.name == "ECSVM" else 0.0
        level = 1 + reach + rounding * exact.ROUNDING * abs(reach)
        hinge = exact.dot(self.weights, np.maximum(level - margins, 0))
        if self.name == "SoftMarginSVM":
            return length**2 / 2 + C * hinge
        return hinge + (C * length if self.name == "CSVM" else 0.0)

    def general_plane(self):
        """Clarabel's ``(w, b)`` on tamed columns. It need not be optimal: `value` is the judge."""
        if not self.is_kernel:
            return self._solve(self.X)
        roots = np.sqrt(self.X.diagonal())
        roots[roots == 0] = 1.0
        factor, order, rank, _ = linalg.lapack.dpstrf(self.X / roots / roots[:, None], 1e-10, 1)
        factor, order = roots[order - 1, None] * np.tril(factor)[:, :rank], order - 1
        coefficients = np.zeros(len(roots))
        if not rank:
            return coefficients, 0.0
        w, b = self._solve(factor[np.argsort(order)])
        coefficients[order[:rank]] = linalg.solve_triangular(factor[:rank].T, w)
        return coefficients, b

    def _solve(self, X):
        centre = np.median(X, axis=0) * self.has_intercept
        spread = np.quantile(np.abs(X - centre), 0.75, axis=0)
        spread = np.where(spread > 0, spread, np.abs(X - centre).max(axis=0))
        spread[spread == 0] = 1.0
        typical = np.median(spread)
        is_penalised = self.parameter or self.name in (*TAILS, "HardMarginSVM")
        units = np.maximum(spread, typical * bool(is_penalised))
        tame = np.clip((X - centre) / units, -_CLIPPED, _CLIPPED)
        basis = np.eye(len(units))
        if not is_penalised and len(X) > 2 * len(units):
            _, values, right = np.linalg.svd(tame, full_matrices=False)
            basis = right.T * np.sqrt(len(X)) / np.maximum(values, 1e-11 * values[0] + 1e-300)
        z, b = _conic(self, tame @ basis, typical / units, 1 / typical)
        w = basis @ z / units
        return w, b - exact.dot(centre, w)


def _conic(task, X, gains, unit):
    """The plane ``(z, b)`` for which ``unit * norm(gains * z)`` is the norm of w."""
    (height, width), name, C = X.shape, task.name, task.parameter
    ends = np.cumsum([width, width, 1, 1, 1, height])
    z, r, t, b, rho, slack = (
        sparse.eye_array(end - start, ends[-1], k=start, format="csr")
        for start, end in zip([0, *ends], ends, strict=False)
    )
    each_row, each_column = (
        sparse.csr_array(np.ones((height, 1))),
        sparse.csr_array(np.ones((1, width))),
    )
    total = task.weights.sum()
    hinge = sparse.csr_array(task.weights[None] / total) @ slack
    level, one, cost, square = C * unit * (name == "ECSVM") * t, 1.0, hinge, 0.0
    rows = [(slack, 0.0)]
    zeros = [] if task.has_intercept else [b]
    if name in TAILS:
        level, one, cost = rho, 0.0, hinge / (C or 1e-9) - rho
        rows.append((-t, 1.0))
    elif name == "HardMarginSVM":
        level, one, cost = rho, 0.0, -rho
        rows.append((-t, 1.0))
        zeros.append(slack[np.flatnonzero(task.weights)])
    else:
        zeros.append(rho)
        cost = hinge + C * unit / total * (name == "CSVM") * t
        square = unit**2 / (C * total) if name == "SoftMarginSVM" else 0.0
    margins = (
        sparse.csr_array(task.sign[:, None] * X) @ z + sparse.csr_array(task.sign[:, None]) @ b
    )
    rows.append((margins + slack - each_row @ level, -one))
    curved, cones = _norm_rows(task.norm, sparse.diags_array(gains) @ z, r, t, each_column)
    blocks = [(block, 0.0) for block in zeros] + rows + [(block, 0.0) for block in curved]
    cones = [
        clarabel.ZeroConeT(sum(block.shape[0] for block in zeros)),
        clarabel.NonnegativeConeT(sum(block.shape[0] for block, _ in rows)),
        *cones,
    ]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_iter, settings.max_threads = False, 60, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    A = -sparse.vstack([block for block, _ in blocks], format="csc")
    offsets = np.concatenate([np.full(block.shape[0], offset) for block, offset in blocks])
    P = sparse.csc_array(square * t.T @ t)
    found = clarabel.DefaultSolver(P, cost.toarray()[0], A, offsets, cones, settings).solve()
    x = np.nan_to_num(found.x, posinf=0, neginf=0)
    return z @ x, (b @ x)[0] * task.has_intercept


def _norm_rows(norm, w, r, t, each_column):
    """Rows and cones which say that t is at least the norm of w, with r as their own variables."""
    width, ts = w.shape[0], each_column.T @ t
    if norm == 2:
        return [r, t, w], [clarabel.ZeroConeT(width), clarabel.SecondOrderConeT(width + 1)]
    if norm == np.inf:
        return [r, ts - w, ts + w], [
            clarabel.ZeroConeT(width),
            clarabel.NonnegativeConeT(2 * width),
        ]
    if norm == 1:
        return [t - each_column @ r, r - w, r + w], [clarabel.NonnegativeConeT(2 * width + 1)]
    triples = sparse.vstack([r, ts, w], format="csr")[np.arange(3 * width).reshape(3, -1).T.ravel()]
    cones = [clarabel.ZeroConeT(1)] + [clarabel.PowerConeT(1 / norm)] * width
    return [t - each_column @ r, triples], cones
