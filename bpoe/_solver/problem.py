"""The one form in which every problem reaches the solver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bpoe._core.types import Floats, Mask
from bpoe._solver.data.rows import Rows
from bpoe._solver.quadratic_form import QuadraticForm


@dataclass(frozen=True)
class Hinge:
    """The sum ``factor * weight[i] * max(residual[i], 0)`` over some rows.

    The variables are ``v = (w, extra)``, with one entry of ``w`` for each column of the rows. The
    coefficients of an extended row are ``gain * w``, then ``mix @ (*extra, 1)`` for its sign, its
    offset and its 1. State it so that residuals are of order one.
    """

    rows: Rows
    mix: Floats
    factor: float
    gain: float = 1.0
    group: int = 0
    """0 adds the sum to the objective, and k to the k-th limit."""

    def coefficients(self, v: Floats) -> Floats:
        width = self.rows.shape[1]
        return np.append(self.gain * v[:width], self.mix[:, :-1] @ v[width:] + self.mix[:, -1])


@dataclass(frozen=True)
class Problem:
    """Minimise group 0 while every other group is at most 0.

    Group k is ``linear[k] @ (*v, 1)`` plus its hinge sums and quadratic forms, and the objective
    adds ``quadratic @ v**2 / 2``. It must be feasible and bounded, with groups of order one.
    """

    hinges: Sequence[Hinge]
    linear: Floats
    units: Floats
    """The typical size of each variable. It conditions the solve and does not change the answer."""
    quadratic: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    inequalities: Floats | None = None
    """Rows for which ``row @ (*v, 1) <= 0``."""
    equalities: Floats | None = None
    """Rows for which ``row @ (*v, 1) == 0``."""
    norm: float | None = None
    """If set, the first extra variable is at least this norm of ``w``."""
    floor: float = -np.inf
    """A value below which the objective is known not to go."""
    scale: float = 1e-300
    """The most that a gap may be relative to, where the objective's terms cancel to near 0."""
    idle_scale: float = 1e-300
    """What a gap is relative to where every term of the objective is 0."""
    usual_scale: float = np.inf
    """What a usual variable adds to the objective. Only its own terms make a gap's scale larger."""
    box: Floats | None = None
    """The search keeps to ``abs(v) <= box``. That is no constraint: the bound holds beyond it."""
    forms: Sequence[QuadraticForm] = ()
    needs_vertex: bool = True
    """Whether a linear program must end in the simplex method, even if polishing proves it."""
    optional: int | None = None
    """If set, column generation may leave out only the variables before this one."""

    @property
    def width(self) -> int:
        """How many variables the widest rows multiply. Narrower ones take the first."""
        return max(hinge.rows.shape[1] for hinge in self.hinges)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """`lower` and `upper`, infinite where there is none."""
        free = np.full(len(self.units), np.inf)
        return -free if self.lower is None else self.lower, (
            free if self.upper is None else self.upper
        )

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The bounds, tightened by what the norm and each linear constraint imply."""
        lower, upper = self.bounds
        if self.norm is not None:
            lower = np.where(np.arange(len(lower)) == self.width, np.maximum(lower, 0.0), lower)
        sides = [self.inequalities, self.equalities, self.equalities]
        blocks = [s * rows for s, rows in zip((1, 1, -1), sides, strict=True) if rows is not None]
        return _implied(np.concatenate(blocks), lower, upper) if blocks else (lower, upper)

    def is_on_box(self, v: Floats) -> Mask:
        return np.abs(v) >= 0.99 * (np.inf if self.box is None else self.box)

    def groups(self, v: Floats, hinge_sums: Sequence[float]) -> Floats:
        """The objective and the limits at `v`, given each hinge's sum before its factor."""
        values = self.linear[:, :-1] @ v + self.linear[:, -1]
        if self.quadratic is not None:
            values[0] += self.quadratic @ v**2 / 2
        for hinge, total in zip(self.hinges, hinge_sums, strict=True):
            values[hinge.group] += hinge.factor * total
        for form in self.forms:
            values[form.group] += form.tangent(v) @ np.append(v, 1.0)
        return values


def _implied(rows: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """One round of bound propagation through ``rows @ (*v, 1) <= 0``, rounded outwards."""
    matrix = rows[:, :-1]
    with np.errstate(invalid="ignore", divide="ignore"):
        least = matrix * np.where(matrix > 0, lower, np.where(matrix < 0, upper, 0.0))
        is_endless = np.isinf(least)
        least[is_endless] = 0.0
        room = 1e-15 * np.abs(least).sum(axis=1) - rows[:, -1] - least.sum(axis=1)
        ends = (room[:, None] + least) / matrix
    is_held = is_endless.sum(axis=1, keepdims=True) == is_endless
    low = ends.max(axis=0, where=is_held & (matrix < 0), initial=-np.inf)
    high = ends.min(axis=0, where=is_held & (matrix > 0), initial=np.inf)
    return np.maximum(lower, low), np.minimum(upper, high)


def relative_gap(value: float, bound: float, scale: float) -> float:
    """How far `value` may be above the optimum, relative to itself or, near 0, to `scale`."""
    if not value < np.inf:
        return np.inf
    with np.errstate(over="ignore"):
        return float(np.float64(max(value - bound, 0.0)) / max(abs(value), scale, 1e-300))
