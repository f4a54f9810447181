"""The extended C-SVM."""

from dataclasses import dataclass

from bpoe._inputs import check_number
from svm._estimators.classifier import ExtendedSVM, Fit, constant_with_warning
from svm._fits.auto import Choice
from svm._fits.ec import fit_ec
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane


@dataclass(repr=False, eq=False)
class ECSVM(ExtendedSVM):
    """The extended C-SVM: the hyperplane whose normalised losses have the least bPOE at ``-C``.

    It minimises ``sum(s * max(1 + C * norm(w) - y * (X @ w + b), 0))`` for the weights s.

    Parameters
    ----------
    C : float or "auto"
        A margin, in the units of X. This is not scikit-learn's C: a larger one regularises more.
        A negative one makes the problem non-convex, and the optimum may then be local.
    search : {"auto", "local", "global"}
        In the non-convex range: "local" descends from several starts, "global" proves the optimum
        or refuses at once, and "auto" proves it where that is cheap.
    norm : float
        The p of the norm of w, from 1 to ``numpy.inf``.
    kernel : {"linear", "rbf", "poly", "precomputed"} or callable
        Any but "linear" needs ``norm=2`` and the convex range.
    gamma, degree, coef0 : float or "scale", int, float
        The kernel's parameters, as in scikit-learn's SVC.
    cache_size : float
        The megabytes of kernel values to keep.
    fit_intercept : bool
        Whether to fit b, which is never penalised.
    class_weight : dict, "balanced" or None
        Multiplies the sample weights of each class. Where one class swamps another, ``C="auto"``
        also balances them.
    cut : float or "auto"
        How far the boundary lies from the middle of the margin, towards the positive class, in the
        units of X. "auto" is 0, unless the fit balanced the classes: then it is where they are
        equally likely under the weights given.
    tol : float or None
        The relative duality gap to prove. None is 1e-8, or 1e-6 with a kernel.
    max_iter : int
        The most rounds of one convex solve, and the most steps of one non-convex descent.
        -1 is no limit.
    warm_start : bool
        Whether to start from the last fit. It changes the time, not the optimum.
    decision_function_shape : {"ovr", "ovo"}
        With many classes, whether `decision_function` has a column for each class or each pair.
    random_state : int, RandomState or None
        Draws the starts of the non-convex search.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Those with weight. More than two go one against one, in the order and shapes of
        scikit-learn's SVC, and each number below becomes an array with an entry for each pair.
    coef_, intercept_ : ndarray of shapes (n_pairs, n_features) and (n_pairs,)
        With a kernel there is no ``coef_``, but there are ``support_vectors_`` and ``gamma_``.
    support_, dual_coef_ : ndarray of shapes (n_support,) and (n_classes - 1, n_support)
        The rows with a multiplier, and their label's sign times that multiplier.
    n_support_ : ndarray of shape (n_classes,)
    class_weight_ : ndarray of shape (n_classes,)
        The factor that the fit put on each class's sample weights.
    cut_ : float
        The cut that was used. ``intercept_`` is the optimal b less ``cut_ * norm_``.
    norm_ : float
        The norm of w.
    margin_level_ : float
        The value of ``y * (X @ w + b)`` below which a row has slack.
    objective_ : float
    duality_gap_ : float
        Proved; in the non-convex range, that of the last convex step.
    is_global_ : bool
        Whether the optimum is proved global.
    threshold_, bpoe_ : float
        ``-C_``, and the objective over the total weight.
    C_ : float
        The C that was used.
    total_weight_ : float
        The sum of the sample weights times the class weights.
    n_iter_ : int
    """

    __module__ = "svm"
    _parameter = "C"
    _takes_auto = True

    C: float | str = "auto"

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        C = check_number("C", self.C, 'a finite number or "auto"')
        return ec_reading(ends, C, fit_ec(ends, C, start))

    def _solve_auto(self, ends: ConvexRange, found: Choice | None) -> Fit:
        if found is None:
            return ec_reading(ends, 0.0, constant_with_warning(ends))
        return ec_reading(ends, found.C, found.plane)


def ec_reading(ends: ConvexRange, C: float, plane: Hyperplane) -> Fit:
    return Fit(plane, C, plane.value * ends.training.total, 1.0, -C, plane.value)
