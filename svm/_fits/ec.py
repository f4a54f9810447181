"""The EC-SVM over the whole range of C."""

from dataclasses import replace

from svm._non_convex.fits import nonconvex_ec, nonconvex_enu
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane, TrainingData, leads


def fit_ec(ends: ConvexRange, C: float, start: Hyperplane | None = None) -> Hyperplane:
    """The plane of least bPOE at the threshold -C, which is its value. `start` has any scale."""
    plane = fit_ec_or_none(ends, C, start)
    if plane is None:
        raise ValueError(_out_of_range(ends, C))
    return plane


def fit_ec_or_none(
    ends: ConvexRange, C: float, start: Hyperplane | None = None
) -> Hyperplane | None:
    """`fit_ec`, or None where only ``w = 0`` fits."""
    plane = ends.convex(C, start) if C >= 0 else _nonconvex(ends, C, start)
    return plane and completed(ends, C, plane)


def completed(ends: ConvexRange, C: float, plane: Hyperplane) -> Hyperplane:
    """Of all the planes as good as this one, the one to return."""
    if plane.value > 0:
        return centred(ends.training, plane, C)
    if ends.widest is not None:
        return _without_slack(ends.training, ends.widest, C)
    if ends.touching is not None:
        return plane
    return _without_slack(ends.training, nonconvex_enu(ends, 0.0, plane.w), C)


def _nonconvex(ends: ConvexRange, C: float, start: Hyperplane | None) -> Hyperplane | None:
    ends.allow_nonconvex()
    return nonconvex_ec(ends, C, *leads(start))


def _without_slack(training: TrainingData, widest: Hyperplane, C: float) -> Hyperplane:
    """The unit plane of widest margin, scaled until its nearest rows are just on the kink."""
    margin = -widest.value
    length = training.length(widest.w) if C < 0 else 1.0  # a tiny margin leaves it short of 1
    plane = replace(widest, level=margin).scaled(1 / (margin - C * length))
    return replace(plane, value=0.0, gap=0.0, is_global=True)


def centred(training: TrainingData, plane: Hyperplane, C: float) -> Hyperplane:
    """Where the length of w or the intercept is not unique, take the middle."""
    moved = training.centred(plane)
    unit = moved.level - C * training.length(plane.w)
    return moved.scaled(1 / unit) if unit > 1e-6 else plane


def _out_of_range(ends: ConvexRange, C: float) -> str:
    if ends.C_max:
        allowed = f"at most C_max = {ends.C_max:.6g}; the convex range starts at {ends.margin:.6g}"
    elif ends.span.rank:
        limit = -nonconvex_enu(ends, ends.training.nu_max).value
        allowed = (
            f"negative, as no convex C classifies; the largest C_max found is {limit:.6g} "
            '(class_weight="balanced" may bring back a convex range)'
        )
    else:
        allowed = "within the spread of X, but every row is the same, so C_max = 0"
    return (
        f"C = {C:.6g} gives w = 0, which classifies nothing. On this data C must be {allowed}. "
        "This is not scikit-learn's C: it is a margin, in the units of X."
    )
