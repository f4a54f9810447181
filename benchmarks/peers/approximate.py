"""scikit-learn's stochastic gradients and low-rank kernel maps."""

from typing import Any

import numpy as np
from sklearn.decomposition import KernelPCA, TruncatedSVD
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDClassifier


def sgd(X: Any, y: np.ndarray, *, alpha: float, passes: int) -> SGDClassifier:
    """The soft-margin SVM after some shuffled passes."""
    return SGDClassifier(alpha=alpha, max_iter=passes, tol=None, random_state=0).fit(X, y)


def sgd_in_pieces(pieces: list[Any], *, alpha: float, passes: int) -> SGDClassifier:
    """The same through ``partial_fit``."""
    model = SGDClassifier(alpha=alpha, shuffle=False, random_state=0)
    for X, y in pieces * passes:
        model.partial_fit(X, y, classes=[-1, 1])
    return model


def nystroem(X: Any, *, gamma: float, count: int, landmarks: int) -> np.ndarray:
    """`count` RBF features: the leading directions of a Nystroem map."""
    features = Nystroem(gamma=gamma, n_components=landmarks, random_state=0).fit_transform(X)
    if landmarks == count:
        return features
    return TruncatedSVD(count, n_iter=2, random_state=0).fit_transform(features)


def kernel_pca(X: Any, *, gamma: float, count: int, solver: str) -> np.ndarray:
    """The eigenmap of the centred RBF kernel, which is the same work."""
    return KernelPCA(count, kernel="rbf", gamma=gamma, eigen_solver=solver).fit_transform(X)
