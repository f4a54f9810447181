"""The non-convex range, by the difference-of-convex algorithm (DCA) from several starts.

A step replaces the norm by its tangent at the last normal. That leaves a linear program, whose
optimum is no worse than the last plane.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

import bpoe
from bpoe.optimize._matrix import Floats
from bpoe.optimize._problem import norm_gradient
from svm._ends import Ends
from svm._formulation import Tangent
from svm._training import Plane, Training

Step: TypeAlias = Callable[[Tangent, Plane | None], Plane | None]
"""Solves one linear program, from a plane if given. The value is under the true norm."""

_STALLED = 1e-11
_RANDOM_DIRECTIONS = 32
_STARTS = 3
_ALIKE = 0.98  # normals whose scores correlate more than this are one start


def descend(ends: Ends, step: Step, w: Floats, plane: Plane | None = None) -> Plane | None:
    """DCA from the normal `w`, until the objective stops falling or reaches 0."""
    training, n_iter = ends.training, 0
    for _ in range(training.max_iter):
        slope = norm_gradient(w, training.norm)
        better = step(Tangent(slope, ends.span.null), plane)
        if better is None:
            break
        n_iter += 1
        stalled = n_iter > 1 and plane and better.value >= plane.value * (1 - _STALLED)
        plane, w = better, better.w
        if stalled or plane.value <= 0 or slope @ w >= training.length(w) * (1 - 1e-14):
            break
    return replace(plane, n_iter=n_iter, is_global=False) if plane and n_iter else None


def search(ends: Ends, step: Step, nu: float, leads: Iterable[Floats] = ()) -> Plane | None:
    """The best of several descents: from the leads, and from the best directions at level `nu`."""
    best: Plane | None = None
    for w in _starts(ends, nu, leads):
        plane = descend(ends, step, w)
        if plane and (best is None or plane.value < best.value * (1 - _STALLED)):
            best = plane
        if best and best.value <= 0:
            break
    return best


def _starts(ends: Ends, nu: float, leads: Iterable[Floats]) -> list[Floats]:
    training, span = ends.training, ends.span
    starts = [span.project(w) for w in (*leads, ends.overlap.w) if w.any()]
    if not len(span.normals):
        return []
    rng = np.random.default_rng(training.seed)
    mixed = rng.standard_normal((_RANDOM_DIRECTIONS, len(span.normals))) @ span.normals
    thinnest = np.linalg.svd(span.normals, full_matrices=False)[2][:4]
    candidates = np.concatenate([mixed, thinnest, -mixed, -thinnest])
    ranked = sorted(candidates, key=lambda w: tail_loss(training, w, nu))
    scores = [_standard_scores(training, w) for w in starts]
    wanted = len(starts) + _STARTS
    for w in ranked:
        score = _standard_scores(training, w)
        if all(score @ other < _ALIKE for other in scores):
            starts.append(w)
            scores.append(score)
        if len(starts) == wanted:
            break
    return starts


def _standard_scores(training: Training, w: Floats) -> Floats:
    scores, weight = training.rows.project(w), training.rows.weight
    scores = (scores - training.fit_intercept * (weight @ scores) / training.total) * np.sqrt(
        weight
    )
    return scores / np.linalg.norm(scores)


def tail_loss(training: Training, w: Floats, nu: float) -> float:
    """The superquantile at ``1 - nu`` of the normalised losses along `w`, with the best intercept.

    That intercept puts half of the tail in each class.
    """
    rows, losses = training.rows, -training.margins(w) / training.length(w)
    if not training.fit_intercept:
        return float(bpoe.superquantile(losses, 1 - nu, sample_weight=rows.weight))
    halves = (
        bpoe.superquantile(
            losses[side],
            max(1 - nu * training.total / (2 * total), 0.0),
            sample_weight=rows.weight[side],
        )
        for side, total in zip((rows.sign < 0, rows.sign > 0), rows.totals, strict=True)
    )
    return float(sum(halves)) / 2
