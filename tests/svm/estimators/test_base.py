"""The shared base serves a model that has no classes."""

from dataclasses import dataclass

import dask.array as da
import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from svm._estimators.base import ExactModel, KernelModel
from svm._fits.ec import fit_ec

X = np.random.default_rng(0).normal(0.4, 1, (60, 3))


class AboveOrigin:
    """Minimises the mean of ``max(1 + 0.1 * norm(w) - X @ w, 0)``."""

    def fit(self, X):
        data = self._observations(X, None, None)
        part = data.part(np.ones(len(data.weight), np.int8), self._options())
        plane = fit_ec(part.ends, 0.1, self._warm_start(data, part, 0, 1))
        numbers = {"value_": plane.value, "level_": plane.level}
        self._store(data, [self._solved(part, plane, 1.0, numbers)])
        return self

    def mean_hinge(self, X):
        return np.maximum(self.level_ - self._scores(self._new_rows(X)), 0).mean()


@dataclass(repr=False, eq=False)
class Linear(AboveOrigin, ExactModel):
    pass


@dataclass(repr=False, eq=False)
class WithKernel(AboveOrigin, KernelModel):
    pass


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, 25)])
def test_a_linear_model_is_proved_by_its_multipliers(form):
    model = Linear(fit_intercept=False).fit(form(X))
    assert np.linalg.norm(model.dual_coef_ @ X[model.support_]) == approx(
        0.1 * model.dual_coef_.sum()
    )
    assert model.mean_hinge(X) == approx(model.dual_coef_.sum() / len(X)) == model.value_
    assert model.duality_gap_ <= 1e-8 and "kernel" not in model.get_params()


def test_a_kernel_model_scores_by_its_support_and_starts_warm():
    model = WithKernel(kernel="rbf", gamma=2.0, fit_intercept=False, warm_start=True)
    given = WithKernel(kernel="precomputed", fit_intercept=False).fit(rbf_kernel(X, gamma=2.0))
    cold = model.fit(X).n_iter_
    assert model.mean_hinge(X) == approx(given.value_, abs=1e-6)
    assert model.fit(X).n_iter_ <= cold and not hasattr(model, "coef_")
