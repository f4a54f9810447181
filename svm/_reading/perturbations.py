"""The robust view of an SVM: the disturbances that its threshold stands for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from bpoe._core import check_memory, norm_gradient
from svm._reading.explain import threshold_of
from svm._reading.losses import Reading, is_linear, norm_order, normal


def perturbations(model: Any, X: ArrayLike, y: ArrayLike) -> Any:
    """The worst (C > 0) or best (C < 0) disturbance of each row, within a distance of ``abs(C)``.

    C is minus the model's threshold, and distance is in the dual of its norm. The EC-SVM's
    objective on X is the plain hinge loss on ``X + perturbations(model, X, y)``.

    Parameters
    ----------
    model : fitted linear two-class classifier
        One of this package, or scikit-learn's SVC or NuSVC.
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)

    Returns
    -------
    ndarray of shape (n_samples, n_features), or CSR if X is sparse
        Every row is the same vector times the sign of its label. It is 0 wherever w is.

    Raises
    ------
    ValueError
        If w = 0, there are more than two classes, or the model's hyperplane is not in the space
        of X, as with a kernel or a pipeline that transforms it.
    """
    reading = Reading.of(model, X, y)
    if reading.X is not X or not is_linear(reading.model):
        raise ValueError(
            "model must be linear in X, with no kernel or transformer before it, as disturbances "
            "lie in the space of its hyperplane. Transform X first and pass the linear model."
        )
    move = threshold_of(reading) * norm_gradient(normal(reading.model), norm_order(reading.model))
    moved = int(np.count_nonzero(move)) if sparse.issparse(X) else len(move)
    check_memory((len(reading.sign), moved), "The perturbations", "Pass fewer rows of X.")
    if not sparse.issparse(X):
        return np.outer(reading.sign, move)
    csr = sparse.csr_matrix if isinstance(X, sparse.spmatrix) else sparse.csr_array
    return csr(reading.sign[:, None]) @ csr(move[None])
