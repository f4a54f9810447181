"""Parameters at and beyond the ends of the useful range, and data that leaves no such range."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from svm import ECSVM, ENuSVM
from tests.svm import checks, oracles
from tests.svm.checks import fit, normalised_losses
from tests.svm.oracles import BruteForce, Problem
from tests.svm.samples import blobs, crossed_line, each_intercept, each_norm, on_a_line


def surrounded_rare_class(norm):
    return on_a_line(range(10), [0, 0, 0, 0, 1, 1, 0, 0, 0, 0], norm=norm)


@each_norm
@each_intercept
@pytest.mark.parametrize("factor", [1.001, 100])
def test_C_above_C_max_is_refused(norm, intercept, factor):
    problem = blobs(weighted=True, norm=norm, intercept=intercept)
    C_max = oracles.C_max(problem)
    with pytest.raises(ValueError, match="scikit-learn") as caught:
        fit(ECSVM, problem, factor * C_max)
    assert checks.mentions(caught.value, C_max)


@each_norm
def test_every_positive_C_is_refused_when_none_classifies(norm):
    with pytest.raises(ValueError, match="scikit-learn"):
        fit(ECSVM, surrounded_rare_class(norm), 0.01)


@each_norm
@each_intercept
@pytest.mark.parametrize("rounding", [-1e-15, 0, 1e-15])
def test_C_max_gives_a_real_classifier(norm, intercept, rounding):
    problem = blobs(positive=0.5, norm=norm, intercept=intercept)
    C_max = np.linalg.norm((problem.p * problem.y) @ problem.X, oracles.DUAL_NORM[norm])
    model = fit(ECSVM, problem, C_max * (1 + rounding))
    assert checks.ecsvm_value(model, problem) == approx(1, rel=1e-8)
    assert problem.mean_margin(model.coef_[0], 1) == approx(C_max, rel=1e-7)
    assert model.score(problem.X, problem.y) > 0.6


@each_norm
def test_C_max_gives_a_real_classifier_for_unequal_classes(norm):
    problem = on_a_line(range(10), [0] * 8 + [1] * 2, norm=norm)
    model = fit(ECSVM, problem, 1.0)
    assert checks.ecsvm_value(model, problem) == approx(0.4)
    assert model.score(problem.X, problem.y) == 1


@each_norm
def test_auto_ecsvm_warns_and_is_constant_when_no_convex_C_classifies(norm):
    problem = surrounded_rare_class(norm)
    with pytest.warns(UserWarning, match="same mean.*kernel") as caught:
        model = fit(ECSVM, problem)
    assert caught[0].filename == checks.__file__
    assert not model.coef_.any()
    assert np.all(model.predict(problem.X) == -1)
    assert checks.ecsvm_value(model, checks.as_fitted(model, problem)) == approx(1)


@each_norm
def test_auto_enusvm_takes_nu_max_when_no_convex_C_classifies(norm):
    problem = surrounded_rare_class(norm)
    model = fit(ENuSVM, problem)
    assert model.nu_ == approx(1)
    assert checks.enusvm_margin(model, checks.as_fitted(model, problem)) == approx(0)
    assert np.all(model.predict(problem.X) == -1)


@each_norm
def test_auto_on_two_rows_takes_half_the_margin(norm):
    problem = Problem(np.array([[1.0, 2.0], [4.0, 6.0]]), np.array([-1.0, 1.0]), norm=norm)
    margin = np.linalg.norm([3, 4], oracles.DUAL_NORM[norm]) / 2
    assert approx(margin / 2) == fit(ECSVM, problem).C_
    for cls in ECSVM, ENuSVM:
        assert normalised_losses(fit(cls, problem), problem) == approx([-margin, -margin])


@each_norm
@each_intercept
@pytest.mark.parametrize("share", [0.99, 0.5, 0, -3])
def test_C_below_the_hard_margin_gives_the_widest_margin(norm, intercept, share):
    problem = blobs(distance=8, weighted=True, norm=norm, intercept=intercept)
    g = oracles.hard_margin(problem)
    model = fit(ECSVM, problem, share * g)
    margins = -normalised_losses(model, problem)
    assert checks.ecsvm_value(model, problem) == approx(0, abs=1e-9)
    assert model.is_global_
    assert margins.min() == approx(g, rel=1e-7)
    assert problem.length(model.coef_[0]) == approx(1 / (g - model.C_), rel=1e-5)
    assert len(model.support_) >= 1 + intercept
    assert margins[model.support_] == approx(g, rel=1e-5)


@each_norm
def test_C_below_a_negative_hard_margin_gives_the_widest_margin(norm):
    problem = crossed_line(norm=norm)
    model = fit(ECSVM, problem, -2)
    assert checks.ecsvm_value(model, problem) == approx(0, abs=1e-9)
    assert checks.hyperplane(model) == (approx([2]), approx(-9))
    assert list(model.support_) == [3, 4]


@each_norm
@each_intercept
def test_a_very_negative_C_gives_the_widest_signed_margin(norm, intercept):
    problem = blobs(24, 2, seed=1, norm=norm, intercept=intercept)
    g = BruteForce(problem).hard_margin
    model = fit(ECSVM, problem, -100)
    assert checks.ecsvm_value(model, problem) == approx(0, abs=1e-9)
    assert -normalised_losses(model, problem).max() == approx(g, rel=1e-7)
    assert problem.length(model.coef_[0]) == approx(1 / (g + 100), rel=1e-7)


@each_norm
@each_intercept
def test_a_category_seen_in_one_class_leaves_the_other_rows_classified(norm, intercept):
    plain = blobs(80, norm=norm, intercept=intercept)
    category = (plain.y > 0) & (np.arange(80) < 15)
    problem = replace(plain, X=np.column_stack([plain.X, category]))
    model = fit(ECSVM, problem, -0.05)
    assert checks.ecsvm_value(model, problem) == approx(0, abs=1e-9)
    hinge = problem.value(*checks.hyperplane(model), 0)
    assert hinge == approx(oracles.nu_min(problem), rel=1e-6)


@each_norm
def test_nu_above_nu_max_is_refused(norm):
    with pytest.raises(ValueError, match=r"class_weight=.balanced.") as caught:
        fit(ENuSVM, on_a_line(range(10), [0] * 8 + [1] * 2, norm=norm), 0.5)
    assert checks.mentions(caught.value, 0.4)


@each_norm
def test_balanced_class_weights_allow_every_nu(norm):
    problem = on_a_line(range(10), [0] * 8 + [1] * 2, norm=norm)
    assert fit(ENuSVM, problem, 1.0, class_weight="balanced").threshold_ == approx(-2.5)


@each_norm
@each_intercept
@pytest.mark.parametrize("distance", [1.5, 8], ids=["overlapping", "separable"])
def test_nu_0_gives_the_widest_signed_margin(norm, intercept, distance):
    problem = blobs(24, 2, seed=1, distance=distance, norm=norm, intercept=intercept)
    g = max(BruteForce(problem).hard_margin, oracles.hard_margin(problem))
    model = fit(ENuSVM, problem, 0)
    assert problem.length(model.coef_[0]) == approx(1)
    assert normalised_losses(model, problem).max() == approx(-g, rel=1e-7)
    assert model.threshold_ == approx(-g, rel=1e-7)
    assert model.objective_ == approx(0, abs=1e-12)
    assert model.bpoe_ == 0


REDUNDANT_COLUMNS = {
    "zero": lambda X: np.zeros(len(X)),
    "constant": lambda X: np.full(len(X), 0.7),
    "copy": lambda X: X[:, 0],
    "combination": lambda X: X @ [0.3, -1.1, 2.0] + 5,
    "one-hot": lambda X: np.eye(3)[np.arange(len(X)) % 3],
}


@each_norm
@pytest.mark.parametrize("extra", REDUNDANT_COLUMNS)
@pytest.mark.parametrize(("cls", "parameter"), [(ECSVM, -0.1), (ENuSVM, 0.3)])
def test_rank_deficient_data_gives_a_real_classifier(norm, extra, cls, parameter):
    plain = blobs(120, distance=2, norm=norm)
    problem = replace(plain, X=np.column_stack([plain.X, REDUNDANT_COLUMNS[extra](plain.X)]))
    model = fit(cls, problem, parameter)
    w, centred = model.coef_[0], problem.X - problem.X.mean(axis=0)
    in_span = np.linalg.pinv(centred, rtol=1e-10) @ (centred @ w)
    assert in_span == approx(w, abs=1e-7 * np.abs(w).max())
    assert model.bpoe_ > 0
    assert model.score(problem.X, problem.y) > 0.6


@each_norm
def test_without_an_intercept_a_constant_column_stands_in_for_it(norm):
    line = crossed_line(norm=norm, intercept=False)
    problem = replace(line, X=np.column_stack([line.X, np.full(8, 5.0), np.zeros(8)]))
    model = fit(ECSVM, problem, -0.1)
    checks.assert_property_5(model, problem)
    assert model.coef_[0, 1] < 0
    assert model.coef_[0, 2] == approx(0, abs=1e-12)
