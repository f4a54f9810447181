"""What it takes to say that no plane beats ``w = 0``, and the error where that cannot be shown."""

import numpy as np
from scipy.sparse.linalg import lsqr

from bpoe._core import ENTRY_ROUNDING, Floats, dual_order, standardized, vector_norm
from bpoe._solver import SolverError, beyond_rounding
from svm._problems.training import TrainingData

_TRACE = 1e-7  # of the largest multiplier: a smaller one is what a solver left behind
_STEPS = 200


def undecided(training: TrainingData, question: str) -> SolverError:
    return SolverError(
        f"It could not be proved whether {question}, in float64 and within max_iter = "
        f"{training.max_iter} rounds.{training.blame}"
    )


def too_narrow(training: TrainingData, nu: float) -> ValueError:
    where, remedy = (f" at nu = {nu:.6g}", "Raise nu") if nu else ("", "Allow for slack")
    return ValueError(
        f"The classes overlap in the kernel's space{where}, or their margin is too narrow for "
        "float64: it is below 1e-7 of the rows' length there, and so lost in the rounding of the "
        f"kernel's values. {remedy}, or raise gamma.{training.blame}"
    )


def beyond_kernels(reason: str, caveat: str = "") -> ValueError:
    return ValueError(
        f"With a kernel, norm must be 2 and the problem convex (C > 0, nu > nu_min), but {reason}."
        f"{caveat} For every norm and the non-convex range, fit a linear model to the kernel's "
        "eigenmap:\n"
        '    features = KernelEigenmap(200, kernel="rbf")\n'
        "    model = make_pipeline(features, ECSVM(C, norm=norm)).fit(X, y)"
    )


def least_feasible_C(training: TrainingData, shares: Floats) -> float:
    """From this C up, the mass of these multipliers is a lower bound on the EC-SVM's optimum."""
    rows = training.rows
    mass, excess = float(rows.weight @ shares), float(rows.sign @ (rows.weight * shares))
    if training.fit_intercept and abs(excess) > ENTRY_ROUNDING * mass:
        return np.inf
    pull = beyond_rounding(*rows.pull_and_terms(shares))
    return vector_norm(pull, dual_order(training.norm)) / mass


def cancelling_mass(training: TrainingData, shares: Floats) -> float:
    """A value that nu_min is not below, from multipliers near to these; 0 if they show nothing.

    It is their mass, if their rows cancel in every column but for rounding. No plane then has a
    positive mean margin over those rows, so the classes overlap, and no smaller nu classifies.
    """
    rows = training.rows
    multipliers = rows.weight * shares
    shares = np.where(multipliers > _TRACE * multipliers.max(), shares, 0.0)
    for is_mended in (False, True):
        mass = float(rows.weight @ shares)
        excess = float(rows.sign @ (rows.weight * shares)) * training.fit_intercept
        pull, terms = rows.pull_and_terms(shares)
        if abs(excess) <= ENTRY_ROUNDING * mass and not beyond_rounding(pull, terms).any():
            return mass / training.total
        if not is_mended:
            shares = _mended(training, shares, np.append(pull, excess), np.append(terms, mass))
    return 0.0


def _mended(training: TrainingData, shares: Floats, sums: Floats, terms: Floats) -> Floats:
    """The shares after the least change of the free ones that cancels the sums."""
    rows, (free,) = (
        training.rows,
        np.nonzero((shares > 0) & (shares < 1) & (training.rows.weight > 0)),
    )
    if not len(free):
        return shares
    units, weight = 1 / np.where(terms > 0, terms, np.inf), rows.weight[free]
    roots = np.sqrt(weight * np.minimum(shares[free], 1 - shares[free]))
    signed = roots * rows.sign[free]
    balance = signed[:, None] * units[-1] * training.fit_intercept
    system = standardized(rows.take(free), rows.centre, units[:-1], signed, balance)
    change = lsqr(system.T, -sums * units, atol=1e-12, btol=1e-9, conlim=0, iter_lim=_STEPS)[0]
    mended = shares.copy()
    mended[free] = np.clip(shares[free] + roots * change / weight, 0.0, 1.0)
    return mended
