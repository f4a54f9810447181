"""Fitting a `Problem`, and what must hold of the result."""

import re
from dataclasses import replace

import numpy as np
from pytest import approx

from tests.svm import oracles

GAP = 1e-8


def fit(cls, problem, *args, **params):
    model = cls(*args, norm=problem.norm, fit_intercept=problem.intercept, **params)
    return model.fit(problem.X, problem.y, sample_weight=problem.weights)


def hyperplane(model):
    """The one that was optimised, before any cut."""
    cut = model.cut_ * model.norm_ if hasattr(model, "cut_") else 0
    return model.coef_[0], model.intercept_[0] + cut


def as_fitted(model, problem):
    """The problem under the class weights that the model chose."""
    return replace(problem, weights=problem.s * model.class_weight_[(problem.y > 0).astype(int)])


def normalised_losses(model, problem):
    w, b = hyperplane(model)
    return -problem.margins(w, b) / problem.length(w)


def mentions(error, number):
    """Whether the message gives `number` to about three digits."""
    found = re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", str(error))
    return any(float(text) == approx(number, rel=5e-3) for text in found)


def ecsvm_value(model, problem):
    """The objective over N, recomputed from the hyperplane and checked against the attributes."""
    value = problem.value(*hyperplane(model), model.C_)
    assert model.objective_ / problem.s.sum() == approx(value, rel=1e-9, abs=1e-10)
    assert model.bpoe_ == approx(value, rel=1e-7, abs=1e-10)
    assert model.threshold_ == -model.C_
    assert 0 <= model.duality_gap_ <= GAP
    assert problem.intercept or model.intercept_[0] == 0
    return value


def enusvm_margin(model, problem):
    """Minus the objective over nu, recomputed likewise."""
    margin = -oracles.tail_mean(normalised_losses(model, problem), problem.p, model.nu_)
    assert problem.length(model.coef_[0]) == approx(1, rel=1e-12)
    assert model.objective_ == approx(-model.nu_ * margin, rel=1e-7, abs=1e-10)
    assert model.threshold_ == approx(-margin, rel=1e-7, abs=1e-10)
    assert 0 <= model.duality_gap_ <= GAP
    assert problem.intercept or model.intercept_[0] == 0
    return margin


def assert_ecsvm_optimal(model, problem, oracle=oracles.cone_value):
    """The oracle's value is that of a hyperplane, so no optimum can be above it."""
    assert ecsvm_value(model, problem) <= oracle(problem, model.C_) * (1 + 2 * GAP)
    assert model.is_global_


def assert_enusvm_optimal(model, problem):
    best = oracles.best_mean_margin(problem, model.nu_)
    assert best > 0, "the oracle covers only the convex range"
    assert enusvm_margin(model, problem) >= best * (1 - 10 * GAP)
    assert model.is_global_


def assert_multipliers_prove_the_optimum(model, problem):
    """They are feasible in the convex EC-SVM's dual, where they reach the primal's value."""
    X, y, s = (array[model.support_] for array in (problem.X, problem.y, problem.s))
    signed = model.dual_coef_.ravel()
    beta = y * signed
    assert np.all(beta > 0)
    assert np.all(beta <= s * (1 + 1e-12))
    assert beta.sum() == approx(model.objective_, rel=2 * GAP)
    assert not problem.intercept or abs(signed.sum()) <= 1e-10 * beta.sum()
    beyond_rounding = np.maximum(np.abs(signed @ X) - 1e-11 * (beta @ np.abs(X)), 0)
    assert np.linalg.norm(beyond_rounding, oracles.DUAL_NORM[problem.norm]) <= (
        model.C_ * beta.sum() * (1 + GAP)
    )


def assert_property_5(model, problem):
    """The objective over N is the bPOE at -C, of a tail that starts at -C - 1 / ||w||."""
    value, p = ecsvm_value(model, problem), problem.p
    losses = normalised_losses(model, problem)
    assert oracles.bpoe(losses, p, -model.C_) == approx(value, rel=1e-7)
    assert oracles.tail_mean(losses, p, value) == approx(-model.C_, abs=1e-6)
    start = -model.C_ - 1 / problem.length(model.coef_[0])
    assert p[losses > start + 1e-5].sum() - 1e-7 <= value <= p[losses > start - 1e-5].sum() + 1e-7


def assert_duality_closes(model, problem, gap=1e-7):
    """For CSVM, SoftMarginSVM, NuSVM and HardMarginSVM: the primal's value at the hyperplane, the
    dual's at the multipliers, and `objective_` are equal. That proves the optimum."""
    beta = np.zeros(len(problem.y))
    beta[model.support_] = problem.y[model.support_] * model.dual_coef_[0]
    assert beta.min() >= 0
    assert not problem.intercept or abs(beta @ problem.y) <= 1e-9 * beta.sum()
    order = np.inf if problem.norm == 1 else 1 / (1 - 1 / problem.norm)
    pull = np.linalg.norm((beta * problem.y) @ problem.X, order)
    w, b = hyperplane(model)
    length, margins, kind = problem.length(w), problem.margins(w, b), type(model).__name__
    slack = problem.s @ np.maximum(model.margin_level_ - margins, 0)
    primal, dual, caps = length**2 / 2, beta.sum() - pull**2 / 2, problem.s
    if kind == "CSVM":
        primal, dual = model.regularization_ * length + slack, beta.sum()
        assert pull <= model.regularization_ * (1 + gap)
    elif kind == "SoftMarginSVM":
        primal, caps = primal + model.C_ * slack, model.C_ * caps
    elif kind == "NuSVM":
        primal += slack / problem.s.sum() - model.nu_ * model.margin_level_
        dual, caps = -(pull**2) / 2, problem.p
        assert beta.sum() == approx(model.nu_)
    else:
        caps = np.inf
        assert margins.min() >= 1 - gap
    assert kind == "NuSVM" or model.margin_level_ == approx(1, rel=1e-12)
    assert np.all(beta <= caps * (1 + 1e-9))
    assert (primal, dual) == approx((model.objective_,) * 2, rel=gap, abs=0)
    assert model.is_global_
