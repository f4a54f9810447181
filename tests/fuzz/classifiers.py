"""Cases for the SVMs: every class and norm, on tall, wide and sparse rows, and with kernels.

A proved bound must not exceed the objective at any rival plane, and no rival may contradict a
refusal. The rivals are the fit itself, a general solver's plane, and a fit to the tame columns.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import bpoe
import svm
from svm._data.kernel import Kernel
from tests.fuzz.hyperplanes import TAILS, Task
from tests.fuzz.kinds import KINDS, Spoiled, kind_of
from tests.fuzz.outcome import Outcome, Status

_SHAPES = {"tall": 0.5, "long": 0.02, "wide": 0.27, "very wide": 0.02, "kernel": 0.19}
_PARAMETERS = {
    "ECSVM": ("C", ["auto", "auto", 0.0, 0.01, 0.05, 0.2, 0.6, -0.1]),
    "CSVM": ("regularization", ["auto", 0.0, 0.1, 1.0, 5.0]),
    "SoftMarginSVM": ("C", [0.01, 1.0, 100.0]),
    "HardMarginSVM": (None, [0.0]),
    "NuSVM": ("nu", ["auto", 0.2, 0.6, 0.9]),
    "ENuSVM": ("nu", ["auto", 0.2, 0.6, 0.9, 1.0]),
}
_REFUSALS = ("w = 0", "must be separable", "the classes overlap")
_MOST_FOR_CLARABEL = 1000  # rows
_SLACK = 1e-10  # of the objective, for the rounding of its own sum
_CLEARLY = 1e-6  # a witness beats w = 0 by this share


class Case(NamedTuple):
    model: object
    data: Spoiled
    sign: np.ndarray
    is_sparse: bool

    @property
    def weights(self):
        return np.ones(len(self.sign)) if self.data.weights is None else self.data.weights

    def fit(self, model, columns=slice(None)):
        X = self.data.table[:, columns]
        return model.fit(sparse.csr_array(X) if self.is_sparse else X, self.sign, self.data.weights)

    def __str__(self):
        model = " ".join(repr(self.model).split())
        return f"{model} on {self.data.table.shape}{' sparse' * self.is_sparse}"


def case_of(seed):
    rng = np.random.default_rng([seed, 1])
    shape = rng.choice(list(_SHAPES), p=list(_SHAPES.values()))
    height, width = {
        "tall": ((12, 150), (2, 7)),
        "long": ((9000, 20_000), (2, 5)),
        "wide": ((8, 30), (50, 70)),
        "very wide": ((8, 16), (410, 450)),
        "kernel": ((15, 70), (2, 5)),
    }[shape]
    X = rng.standard_normal((rng.integers(*height), rng.integers(*width)))
    is_sparse = rng.random() < 0.2
    X *= rng.random(X.shape) < (0.6 if is_sparse else 1)
    scores = X[:, :2].sum(axis=1) + rng.choice([0, 0.5, 2]) * rng.standard_normal(len(X))
    sign = np.where(scores > np.quantile(scores, rng.choice([0.5, 0.5, 0.75])), 1.0, -1.0)
    sign[:2] = -1, 1
    case = Case(None, KINDS[kind_of(seed)](rng, X), sign, is_sparse)
    return case._replace(model=_model(rng, case, shape))


def _model(rng, case, shape):
    name = str(rng.choice(list(_PARAMETERS)))
    options = {"fit_intercept": bool(rng.random() < 0.75)}
    key, values = _PARAMETERS[name]
    if shape == "kernel":
        values = [value for value in values if value == "auto" or value > 0 or not key]
        options |= {"kernel": str(rng.choice(["rbf", "poly"])), "gamma": _one(rng, ["scale", 0.5])}
        if options["kernel"] == "poly":
            options |= {"degree": _one(rng, [2, 3]), "coef0": _one(rng, [0.0, 1.0])}
    else:
        options["norm"] = _one(rng, [1, 2, 2, np.inf, _one(rng, [1.5, 3])])
    value = _one(rng, values)
    if key == "nu" and value != "auto":  # a share of nu_max
        share = np.average(case.sign > 0, weights=case.weights)
        value *= float(2 * min(share, 1 - share)) if options["fit_intercept"] else 1.0
    return getattr(svm, name)(**options, **({key: value} if key else {}))


def _one(rng, values):
    return values[rng.integers(len(values))]


def run(seed):
    case = case_of(seed)
    status, detail = judge(case)
    return Outcome(kind_of(seed), status, f"{case}: {detail}")


def judge(case):
    model, refusal = clone(case.model), None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", UserWarning)
        try:
            case.fit(model)
        except bpoe.SolverError as error:
            return Status.UNSOLVED, str(error)
        except ValueError as error:
            if "too narrow for float64" in str(error):
                return Status.UNSOLVED, str(error)
            if not any(words in str(error) for words in _REFUSALS):
                raise
            refusal = str(error)
    doubts = [str(one.message) for one in caught if one.category is ConvergenceWarning]
    with np.errstate(all="ignore"):
        status, detail = _judge_refusal(case, refusal) if refusal else _judge_fit(case, model)
    if doubts and status in (Status.SOLVED, Status.RIGHT_VERDICT):
        return Status.UNSOLVED, doubts[0][:60]
    return status, detail


def _judge_refusal(case, refusal):
    task = _task(case, case.model)
    goal = task.constant_value * (1 - _CLEARLY)
    for name, plane in _rivals(case, task):
        if (value := task.value(*plane, 1)) < goal:
            return Status.FALSE_VERDICT, f"{name} has {value:.9g} < {goal:.9g}, but {refusal[:60]}"
    return Status.RIGHT_VERDICT, refusal


def _judge_fit(case, model):
    boosts = model.class_weight_[(case.sign > 0).astype(int)]  # "auto" may balance the classes
    case = case._replace(data=case.data._replace(weights=case.weights * boosts))
    task, claimed = _task(case, model), model.objective_
    w = (model.coef_ if model.kernel == "linear" else model._expansion)[0]
    if task.is_kernel:
        w = np.bincount(model.support_, w, len(case.sign))
    own, tol = (w, _uncut(model)), 1e-8 if model.kernel == "linear" else 1e-6
    size = max(abs(claimed), _near_zero(task, *own))
    if model.duality_gap_ <= tol and (value := task.value(*own, -1)) > claimed + tol * size:
        return Status.FALSE_PROOF, f"it reports {claimed:.12g}, but its plane has {value:.12g}"
    is_convex = task.parameter >= 0 and not (task.name == "ENuSVM" and claimed >= 0)
    if model.is_global_ or is_convex:
        bound = claimed - (model.duality_gap_ + _SLACK) * size
        for name, plane in [("its plane", own), *_rivals(case, task)]:
            if (value := task.value(*plane, 1)) < bound and (is_convex or _is_full_rank(task)):
                return Status.FALSE_PROOF, f"{name} has {value:.12g}, below the bound {bound:.12g}"
    if not model.duality_gap_ <= tol:
        return Status.UNSOLVED, f"the gap is {model.duality_gap_:.2g}"
    return Status.SOLVED, ""


def _uncut(model):
    """The optimal intercept, before the boundary was moved for the caller's own class weights."""
    return model.intercept_[0] + model.cut_ * model.norm_


def _near_zero(task, w, b):
    """The gap of a margin is absolute below a small share of the scores' usual size."""
    floor = 1e-3 * task.parameter * np.quantile(np.abs(task.X @ w + b)[task.weights > 0], 0.75)
    return floor if task.name in TAILS else 0.0


def _is_full_rank(task):
    """Otherwise a rival may leave the span, to which the non-convex range is confined."""
    X = task.X[task.weights > 0]
    X = X - X[0]
    return np.linalg.matrix_rank(X / (np.abs(X).max(axis=0) + 1e-300), 1e-5) == X.shape[1]


def _task(case, model):
    name, X = type(model).__name__, case.data.table
    key = _PARAMETERS[name][0]
    parameter = getattr(model, f"{key}_", getattr(model, key)) if key else 0.0
    if parameter == "auto":  # it was refused, so no parameter may classify
        name, parameter = "CSVM", 1e-3
    gamma = getattr(model, "gamma_", model.gamma)
    kernel = Kernel.of(model.kernel, gamma, model.degree, model.coef0, X, case.weights)
    is_kernel = model.kernel != "linear" and kernel.origin is None
    if is_kernel:
        X = _kernel_matrix(X, kernel)
    elif model.kernel != "linear":  # a test of their own holds these to the kernel's exact values
        X = kernel.features(X, model.fit_intercept)
    options = model.norm, model.fit_intercept, is_kernel
    return Task(name, parameter, X, case.sign, case.weights, *options)


def _kernel_matrix(X, kernel):
    if kernel.kind == "rbf":
        return np.exp(-kernel.gamma * cdist(X, X, "sqeuclidean"))
    return (kernel.gamma * X @ X.T + kernel.coef0) ** kernel.degree


def _rivals(case, task):
    """Planes by name. They come from anywhere, as each is evaluated anew."""
    height, width = case.data.table.shape
    if height <= _MOST_FOR_CLARABEL and task.parameter >= 0:
        yield "the general solver", task.general_plane()
    tame = np.setdiff1d(np.arange(width), case.data.nasty)
    is_redundant = len(tame) == width and height <= _MOST_FOR_CLARABEL
    if case.model.kernel != "linear" or not len(tame) or is_redundant:
        return
    key, model = _PARAMETERS[task.name][0], getattr(svm, task.name)()
    model.set_params(norm=task.norm, fit_intercept=task.has_intercept, max_iter=30)
    model.set_params(**({key: task.parameter} if key else {}), tol=1e-9)
    with warnings.catch_warnings(action="ignore"):
        try:
            case.fit(model, tame[::-1])
        except (ValueError, bpoe.SolverError):
            return
    yield "the tame fit", (np.bincount(tame[::-1], model.coef_[0], width), _uncut(model))
