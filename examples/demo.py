"""bPOE and the SVMs that minimise it, on scikit-learn's breast cancer data, unscaled."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import bpoe
from svm import ECSVM, ENuSVM


def show_tail(areas: np.ndarray) -> None:
    """Print one sample's tail from the side of a level, then from the side of a threshold."""
    cvar = bpoe.superquantile(areas, 0.95)
    print(f"Mean nucleus area of {len(areas)} tumours")
    print(f"  quantile (VaR) at 0.95        {bpoe.quantile(areas, 0.95):9.1f}")
    print(f"  superquantile (CVaR) at 0.95  {cvar:9.1f}  the mean of the largest 5%")
    print(f"  POE at that threshold         {bpoe.poe(areas, cvar):9.4f}  the share above it")
    print(f"  bPOE at that threshold        {bpoe.bpoe(areas, cvar):9.4f}  the share averaging it")


def losses_of(model: ECSVM | ENuSVM, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's distance to the wrong side of the boundary: -y f(x) / ||w||."""
    signs = np.where(y == model.classes_[1], 1, -1)
    return -signs * model.decision_function(X) / np.linalg.norm(model.coef_)


def show_ecsvms(X: np.ndarray, y: np.ndarray) -> None:
    """Fit on each side of C = 0, and check the objective against a bPOE computed apart from it."""
    print("\nEC-SVM: the objective over N is the bPOE of the normalised losses at -C")
    print(f"  {'':10}{'columns':>9}{'C':>10}{'accuracy':>10}{'objective / N':>15}{'bPOE':>12}")
    # All 30 columns separate the classes, so a negative C matters only on fewer of them.
    for model, columns in [(ECSVM(), X), (ECSVM(C=0.2), X[:, :2]), (ECSVM(C=-0.2), X[:, :2])]:
        model.fit(columns, y)
        value = model.objective_ / len(y)
        buffered = bpoe.bpoe(losses_of(model, columns, y), -model.C_)
        np.testing.assert_allclose(value, buffered, rtol=1e-6)
        print(
            f"  {'convex' if model.C_ >= 0 else 'non-convex':10}{columns.shape[1]:9}"
            f"{model.C_:10.3g}{model.score(columns, y):10.3f}{value:15.8f}{buffered:12.8f}"
        )


def show_enusvm(X: np.ndarray, y: np.ndarray, nu: float = 0.1) -> None:
    """The same minimisation, set by the tail's probability in place of its threshold."""
    model = ENuSVM(nu=nu).fit(X, y)
    buffered = bpoe.bpoe(losses_of(model, X, y), model.threshold_)
    np.testing.assert_allclose(buffered, nu, rtol=1e-6)
    print(f"\nEnu-SVM, nu = {nu}: accuracy {model.score(X, y):.3f}")
    print(
        f"  bPOE of its normalised losses at its threshold {model.threshold_:.4g}: {buffered:.8f}"
    )


if __name__ == "__main__":
    cancer = load_breast_cancer()
    show_tail(cancer.data[:, list(cancer.feature_names).index("mean area")])
    show_ecsvms(cancer.data, cancer.target)
    show_enusvm(cancer.data, cancer.target)
