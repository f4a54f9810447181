"""Many small soft margins on spans of the same dense rows, each in one compiled call.

Each minimises ``norm(w)**2 / 2 + sum(caps * max(1 - sign * (x @ w + b), 0))``. Stating so small a
problem in terms would take longer than solving it. What is not proved here is left to `solve`.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from bpoe._core.blas import single_threaded_blas
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats
from bpoe._solver.data.kernel import KernelFunction
from bpoe._solver.data.kernel_points import FAR
from bpoe._solver.data.kernel_space import square_error
from bpoe._solver.dual.certificate import is_balanced
from bpoe._solver.dual.objectives import Ridge
from bpoe._solver.dual.small_loops import solve_small

Span = tuple[int, int, int, int]
"""Where the rows of negative sign start and stop, and then those of positive."""

_THREADED = 1_500  # rows in all the problems together
_LARGEST = 1e50
_SOFT_MARGIN = Ridge(factor=1.0, penalty=1.0)


class SoftMargin(NamedTuple):
    w: Floats
    """Zeros with a kernel, whose w is the sum of the rows times `a`."""
    b: float
    a: Floats
    """The signed multipliers, in the order of the span."""
    length: float
    value: float
    gap: float
    mass: float
    most_share: float
    """The largest of the multipliers over their caps."""
    n_iter: int


def soft_margins(
    kernel: KernelFunction,
    X: Floats,
    caps: Floats,
    spans: Sequence[Span],
    has_intercept: bool,
    tol: float,
    max_iter: int,
    capacity: int,
) -> list[SoftMargin | None]:
    """The optimum on each span, or None where `capacity` rows do not prove it within `tol`."""
    formula, is_linear = kernel.formula, kernel.is_linear
    assert formula
    largest = FAR / formula.gamma if formula.is_radial else _LARGEST
    settings = formula, is_linear, has_intercept, tol, max_iter, capacity

    def solve(span: Span) -> SoftMargin | None:
        a, w, report = np.zeros(_height(span)), np.zeros(X.shape[1]), np.zeros(10)
        solve_small(X, caps, np.array(span), *settings, a, w, report)
        b, square, hinge, mass, excess, sizes, squares, share, most, rounds = report.tolist()
        if not (most <= largest and sizes < _LARGEST and square > 0):
            return None
        if has_intercept and not is_balanced(excess, mass):
            return None
        value = _SOFT_MARGIN.primal(1.0, sqrt(square), hinge)[0]
        error = 0.0 if is_linear else square_error(sizes, sqrt(squares), formula)
        gap = max(1 - _SOFT_MARGIN.bound(mass, square + error, mass) / value, 0.0)
        found = SoftMargin(w, b, a, sqrt(square), value, gap, mass, share, int(rounds))
        return found if gap <= tol else None

    with single_threaded_blas():
        is_threaded = sum(map(_height, spans)) > _THREADED
        return thread_map(solve, spans) if is_threaded else list(map(solve, spans))


def _height(span: Span) -> int:
    return span[1] - span[0] + span[3] - span[2]
