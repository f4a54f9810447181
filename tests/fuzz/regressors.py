"""Cases for the regressors and the one-class SVM, with the same kinds of X and as many of y.

The objective that a model reports must be that of its own coefficients, and its proved bound must
not exceed the objective at any rival: a general solver's plane, or a fit to the tame columns.
"""

import warnings
from math import fsum

import clarabel
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import bpoe
import svm
from tests.fuzz import exact
from tests.fuzz.kinds import KINDS, kind_of
from tests.fuzz.outcome import Outcome, Status

_SHAPES = {"tall": 0.55, "long": 0.03, "wide": 0.2, "kernel": 0.22}
_SIZES = {
    "tall": ((5, 150), (2, 7)),
    "long": ((9000, 20_000), (2, 5)),
    "wide": ((4, 30), (50, 70)),
    "kernel": ((10, 70), (2, 5)),
}
_MOST_FOR_CLARABEL = 1000  # rows
_SLACK = 1e-10  # of the objective, for the rounding of its own sum


def _with_outlier(rng, y):
    return np.where(np.arange(len(y)) == rng.integers(len(y)), rng.choice([-1e12, 1e7]), y)


TARGETS = {
    "plain": lambda rng, y: y,
    "counts": lambda rng, y: rng.poisson(np.exp(np.clip(y, -3, 2) - 1)) * 1.0,
    "constant": lambda rng, y: np.full(len(y), y[0]),
    "other units": lambda rng, y: y * 10.0 ** rng.choice([-8, -3, 4, 9]),
    "far": lambda rng, y: y + 1e6,
    "outlier": _with_outlier,
}


def _model(rng, shape):
    kernel = {"kernel": "rbf" if shape == "kernel" else "linear"}
    shared = {"fit_intercept": bool(rng.random() < 0.85)}
    level, C = rng.choice([0.001, 0.1, 0.5, 0.5, 0.8, 0.999]), rng.choice([0.01, 1.0, 100.0])
    nu = rng.choice([0.02, 0.3, 0.7, 1.0])
    models = [
        svm.SVR(C=C, epsilon=rng.choice([0, 0.1, 1, 100]), quantile=level, **kernel, **shared),
        svm.NuSVR(C=C, nu=nu, **kernel, **shared),
        svm.OneClassSVM(nu=nu, **kernel),
        svm.QuantileRegressor(level, **shared),
        svm.QuantileRegressor(level, alpha=rng.choice([1e-3, 0.05, 2.0]), **shared),
    ]
    return models[rng.integers(3 if shape == "kernel" else 5)]


def case_of(seed):
    rng = np.random.default_rng([seed, 3])
    shape = rng.choice(list(_SHAPES), p=list(_SHAPES.values()))
    X = rng.standard_normal([rng.integers(*size) for size in _SIZES[shape]])
    is_sparse = rng.random() < 0.2
    X *= rng.random(X.shape) < (0.6 if is_sparse else 1)
    if rng.random() < 0.15 and X.shape[1] > 2:  # one-hot columns, which add up to the intercept
        X[:, -2:] = np.eye(2)[rng.integers(2, size=len(X))]
    y = X[:, :2].sum(axis=1) + rng.choice([0, 0.5, 2]) * rng.standard_normal(len(X))
    target, model = rng.choice(list(TARGETS)), _model(rng, shape)
    X += isinstance(model, svm.OneClassSVM) * rng.choice([0, 1, 1, 5])
    return model, KINDS[kind_of(seed)](rng, X), TARGETS[target](rng, y), is_sparse, str(target)


def loss(model, residuals, weights):
    """The objective but for the penalty. A one-class SVM's residuals are minus its scores."""
    total = fsum(weights)
    if hasattr(model, "nu"):
        is_tube = isinstance(model, svm.NuSVR)
        tail = exact.superquantile(np.abs(residuals) if is_tube else residuals, weights, model.nu)
        return getattr(model, "C", 1) * model.nu * total * tail
    tau, epsilon = model.quantile, getattr(model, "epsilon", 0)
    beyond = np.maximum(tau * (residuals - epsilon), (tau - 1) * (residuals + epsilon))
    return fsum(weights * np.maximum(beyond, 0)) * (
        2 * model.C if hasattr(model, "C") else 1 / total
    )


def objective(model, features, y, weights, w, b, square=None):
    """Its value, and how much the rounding of the data could change that."""
    y = y * (not isinstance(model, svm.OneClassSVM))
    residuals = exact.affine(np.column_stack([features, y]), np.append(-w, 1.0), -b)
    errors = exact.allowance(features, w, np.abs(y) + abs(b))
    is_l1 = isinstance(model, svm.QuantileRegressor)
    penalty = model.alpha * np.abs(w).sum() if is_l1 else (w @ w if square is None else square) / 2
    slope = 1 / weights.sum() if is_l1 else 2 * getattr(model, "C", 1)
    return penalty + loss(model, residuals, weights), slope * (weights @ errors)


def by_clarabel(model, X, y, weights):
    """The plane of the textbook program in w, b, epsilon, abs(w) and the slacks."""
    (height, width), total = X.shape, weights.sum()
    is_one, is_l1 = isinstance(model, svm.OneClassSVM), isinstance(model, svm.QuantileRegressor)
    tau, nu = getattr(model, "quantile", 0.5), getattr(model, "nu", None)
    unit = 1 / total if is_l1 else 2 * getattr(model, "C", 1)
    ones, rows, columns = np.ones((height, 1)), sparse.eye_array(height), sparse.eye_array(width)
    y, b, free = y * (not is_one), model.fit_intercept * ones, bool(nu) * ones
    blocks = [
        [-X, -b, -free, None, -rows, None],
        [X * (not is_one), b, -free * (not is_one), None, None, -rows],
        [None, None, None, None, -rows, None],
        [None, None, None, None, None, -rows],
        [columns * is_l1, None, None, -columns, None, None],
        [-columns * is_l1, None, None, -columns, None, None],
    ]
    epsilon = getattr(model, "epsilon", 0)
    sides = np.concatenate([epsilon - y, epsilon + y, np.zeros(2 * (height + width))])
    costs = [
        np.zeros(width + 1),
        [unit * (nu or 0) * total / 2],
        np.full(width, getattr(model, "alpha", 1)),
    ]
    cost = np.concatenate([*costs, unit * tau * weights, unit * (1 - tau) * weights])
    curvature = sparse.diags_array((np.arange(len(cost)) < width) * float(not is_l1), format="csc")
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel = False, 1e-12, 1e-12
    matrix = sparse.block_array(
        [[part if part is None else sparse.coo_array(part) for part in row] for row in blocks],
        format="csc",
    )
    cones = [clarabel.NonnegativeConeT(len(sides))]
    found = np.nan_to_num(
        clarabel.DefaultSolver(curvature, cost, matrix, sides, cones, settings).solve().x
    )
    return found[:width], found[width] * model.fit_intercept


def _plane(model):
    return np.ravel(model.coef_), np.ravel(model.intercept_)[0] * model.fit_intercept


def _fitted(model, X, y, weights, is_sparse):
    """The model, and whether it proved its gap."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "The optimum is w = 0")
        warnings.simplefilter("always", ConvergenceWarning)
        return clone(model).fit(sparse.csr_array(X) if is_sparse else X, y, weights), not caught


def _values(model, data, y, weights):
    """The objective at the fit, and then at each rival."""
    X = data.table
    if not hasattr(model, "coef_"):
        gram = np.exp(-model.gamma_ * cdist(X, X, "sqeuclidean"))
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-13 * values[-1]
        root, back = (
            vectors[:, kept] * np.sqrt(values[kept]),
            vectors[:, kept] / np.sqrt(values[kept]),
        )
        w, b = by_clarabel(model, root, y, weights)
        own = np.bincount(model.support_, model.dual_coef_[0], len(X))
        for a, intercept in (own, model.intercept_[0] * model.fit_intercept), (back @ w, b):
            yield objective(
                model, gram, y, weights, a, intercept, exact.dot(exact.affine(gram, a), a)
            )
        return
    yield objective(model, X, y, weights, *_plane(model))
    if len(X) <= _MOST_FOR_CLARABEL:
        yield objective(model, X, y, weights, *by_clarabel(model, X, y, weights))
    if data.nasty:
        tame = X * ~np.isin(np.arange(X.shape[1]), data.nasty)
        yield objective(model, X, y, weights, *_plane(_fitted(model, tame, y, weights, False)[0]))


def judge(model, data, y, is_sparse):
    weights = np.ones(len(y)) if data.weights is None else data.weights
    try:
        model, is_proved = _fitted(model, data.table, y, data.weights, is_sparse)
    except bpoe.SolverError as error:
        return Status.UNSOLVED, str(error)
    if not is_proved:
        return Status.UNSOLVED, f"gap {model.duality_gap_:.2g}"
    (value, noise), *rivals = _values(model, data, y, weights)
    claimed, gap = model.objective_, model.duality_gap_
    if abs(value - claimed) > noise + _SLACK * abs(value) + gap * abs(claimed):
        return Status.FALSE_PROOF, f"claims {claimed!r}, but its plane has {value!r}"
    for rival, error in rivals:
        if rival + error + noise < claimed - (gap + _SLACK) * abs(claimed):
            return Status.FALSE_PROOF, f"claims {claimed!r} to {gap:.2g}, but a rival has {rival!r}"
    return Status.SOLVED, ""


def run(seed):
    model, data, y, is_sparse, target = case_of(seed)
    status, detail = judge(model, data, y, is_sparse)
    name = " ".join(repr(model).replace("np.float64", "").split())
    return Outcome(
        kind_of(seed),
        status,
        f"{name} on {data.table.shape}{' sparse' * is_sparse}, y {target}: {detail}",
    )
