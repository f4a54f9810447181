"""The global optimum, for the norms that are the largest of finitely many linear functions.

The L-infinity norm is the largest of ``+-w[j]``, and the L1 norm the largest of ``u @ w`` over the
sign vectors u. So the optimum is the best of one DCA step for each of these slopes.

Let the best plane so far have a tail of probability nu and superquantile z. The support of a slope
u is the largest ``u @ w`` over the normals whose superquantile at nu is at most 1. A slope with a
support below 1/z holds nothing better. That function is convex, so whole groups can be ruled out.
"""

from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bpoe._core import Floats, Indices
from svm import _inputs
from svm._non_convex.dca import descend, is_better
from svm._non_convex.objectives import LeastSuperquantile, NonConvexProblem
from svm._problems.span import Span
from svm._problems.training import Hyperplane, TrainingData

MOST_L1_FEATURES = 16
_CHEAP_PROGRAMS = 40  # "auto" proves the optimum when it takes no more small programs than this
_SMALL_ENTRIES = 20_000  # a program with this many entries costs as much as two small ones
_TIE = 1e-7


def check_search(training: TrainingData) -> None:
    """Refuse a global search that cannot be done."""
    if training.search != "global":
        return
    remedy = 'Use search="auto", which descends from many starts, or norm=numpy.inf.'
    if training.norm not in (1, np.inf):
        raise ValueError(
            'search="global" needs norm=1 or norm=numpy.inf in the non-convex range; '
            f"got norm={training.norm:g}. {remedy}"
        )
    if training.norm == 1 and (count := len(_varying(training))) > MOST_L1_FEATURES:
        raise ValueError(
            f'search="global" with norm=1 allows at most {MOST_L1_FEATURES} features that vary, as '
            f"the work doubles with each; got {count}. {remedy}"
        )


def proved(problem: NonConvexProblem, plane: Hyperplane) -> Hyperplane:
    """The global optimum if the fit asks for it or it is cheap, and otherwise `plane`."""
    training = problem.span.training
    if plane.is_global or not _is_wanted(training, problem.span.rank):
        return plane
    proof = _GlobalSearch(problem, plane)
    proof.run()
    is_whole = not isinstance(problem.span, Span) or problem.span.is_whole
    is_global = (proof.is_complete and is_whole) or proof.best.is_global
    if training.search == "global" and not is_global:
        reason = (
            f"a linear program did not reach tol = {training.tol:g}. "
            "Raise tol if it is near the rounding error of the data."
            if is_whole
            else "the search left out a direction in which X hardly varies."
        )
        _inputs.warn(
            f"The optimum is not proved global, as {reason}{training.blame}", ConvergenceWarning
        )
    return replace(proof.best, is_global=is_global)


def _is_wanted(training: TrainingData, rank: int) -> bool:
    if training.search != "auto":
        return training.search == "global"
    width = len(_varying(training))
    programs = {np.inf: 2 * width, 1: 2 * width + 2**width}.get(training.norm, np.inf)
    entries = np.count_nonzero(training.rows.weight) * width
    return rank == 1 or programs <= _CHEAP_PROGRAMS / (1 + entries / _SMALL_ENTRIES)


def _varying(training: TrainingData) -> Indices:
    return np.flatnonzero(training.rows.spread)


class _GlobalSearch:
    def __init__(self, problem: NonConvexProblem, plane: Hyperplane) -> None:
        self.problem, self.span, self.best = problem, problem.span, plane
        self.training = problem.span.training
        self.is_complete = True
        self.normals = [
            plane.w / max(problem.tail(plane)[1] * self.training.length(plane.w), 1e-100)
        ]
        """Normals with a superquantile of 1. They show a support to be large without a program."""

    def run(self) -> None:
        training, columns = self.training, _varying(self.training)
        axes = (np.eye(1, training.width, j)[0] for j in columns)
        if self.span.rank == 1:
            self._settle_line()
        elif training.norm == np.inf:
            for axis in axes:
                self._settle(axis)
                self._settle(-axis)
        else:
            box = np.zeros((2, training.width))
            box[:, columns] = np.transpose([(self._support(-a), self._support(a)) for a in axes])
            self._settle_signs(*np.minimum(box, 1e100))

    def _settle_line(self) -> None:
        """A span of one dimension has two unit normals, whatever the norm."""
        for w in self.span.normal(np.array([[1.0], [-1.0]])):
            self._settle(w * (self.training.length(w) / (w @ w)))

    def _settle_signs(self, down: Floats, up: Floats) -> None:
        """Branch on the signs, the widest coordinate first, given that ``-down <= w <= up``.

        Where the sign is still open, ``abs(w[j])`` is below its chord ``slope * w[j] + height``.
        """
        order = np.argsort(-(down + up), kind="stable")[: np.count_nonzero(down + up)]
        extent = np.where(down + up > 0, down + up, 1.0)
        heights = 2 * down * (up / extent)
        waiting = [((up - down) / extent, 0)]
        while waiting:
            slope, depth = waiting.pop()
            if depth == len(order):
                self._settle(slope)
            elif not self._rules_out(slope, heights[order[depth:]].sum()):
                for sign in (-1.0, 1.0):
                    child = slope.copy()
                    child[order[depth]] = sign
                    waiting.append((child, depth + 1))

    def _settle(self, slope: Floats) -> None:
        """Rule a slope of the norm out, or else take its step."""
        if self.best.is_global or self._rules_out(slope, 0.0):
            return
        is_own = slope @ self.best.w >= self.training.length(self.best.w) * (1 - _TIE)
        # A start that claims to beat w = 0 gets its proof even where it only ties with that.
        plane = self.problem.step(slope, replace(self.best, value=0.0) if is_own else None)
        self.is_complete &= plane is not None and plane.gap <= self.training.tol
        if plane and is_better(plane, self.best):
            self.best = descend(self.problem, plane.w, plane) or plane

    def _rules_out(self, slope: Floats, allowance: float) -> bool:
        """Whether the slope's support plus `allowance` is too small for anything better."""
        if self.best.is_global:
            return True
        room = (1 - _TIE) / self.problem.tail(self.best)[1] - allowance
        return bool((self.normals @ slope).max() < room and self._support(slope) < room)

    def _support(self, slope: Floats) -> float:
        """An upper bound, which stays one as better planes lower nu."""
        if np.abs(self.span.project(slope)).max() <= 1e-14:
            return 0.0
        nu, _ = self.problem.tail(self.best)
        plane = LeastSuperquantile(self.span, nu).along(slope)
        if plane is None or not plane.gap <= _TIE / 10 or plane.value <= 0:
            return np.inf
        self.normals.append(plane.w / plane.value)
        return 1 / (plane.value * (1 - plane.gap))
