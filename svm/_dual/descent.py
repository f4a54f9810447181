"""A round through w: coordinate descent on rows whose inner products are never formed."""

from math import sqrt

import numpy as np

from bpoe._jit import jit_sums
from bpoe.optimize._solver.matrix import Floats, Indices, storage
from svm._dual.space import LinearSpace
from svm._dual.state import State
from svm._dual.steering import Spring, Steering

_SWEEPS = 50
_REVISITS = 3  # errors linger among a few rows that are nearly alike, so those are visited again
_OVERSHOOT = 1.3
_IDLE = 0.5  # a row is set aside if this share of a typical pull holds it to its bound
_LEVEL_SPRING, _INTERCEPT_SPRING = 5.0, 20.0  # over the stiffness of the active rows together


def descend(
    state: State, space: LinearSpace, steering: Steering, precision: float, rng: np.random.Generator
) -> int:
    """Until no multiplier is pulled by more than `precision`. Returns the rows visited."""
    box, level, w, urge = state.box, state.level, state.w.copy(), state.urge()
    worst = idle = abs(float(urge.max()))
    active, pulls = np.flatnonzero(urge >= -worst), np.zeros(space.height)
    balance, softest = Spring(), space.variance / len(active)
    sums, visited = np.array([box.a.sum(), box.mass, space.square(w)]), 0
    arrays = *storage(space.matrix), space.squares, box.sign, box.low, box.high, box.a, w, pulls
    for _ in range(_SWEEPS):
        excess, mass, square = sums.tolist()
        square += 2 * state.b * excess  # as it would be with the classes in balance
        level, is_steady = steering.steer(level, mass, square, _LEVEL_SPRING * softest)
        if visited and worst <= precision and is_steady:
            break
        if state.has_intercept:
            state.b += balance.pull(excess, _INTERCEPT_SPRING * softest, 10 * level)
        forces, springs = np.array([state.b, level]), (balance.stiffness, steering.spring.stiffness)
        rng.shuffle(active)
        visited += len(active)
        active = active[: _sweep(*arrays, active, forces, springs, sums, idle)]
        met = pulls[active]
        worst, typical = float(met.max(initial=0.0)), sqrt(met @ met / max(len(met), 1))
        idle, hot = _IDLE * typical if typical else np.inf, active[met > typical]
        for _ in range(_REVISITS):
            _sweep(*arrays, hot, forces, springs, sums, np.inf)
        visited += _REVISITS * len(hot)
        state.b, level = forces.tolist()
    state.level, state.w, state.scores = steering.clipped(level), w, space.project(w)
    return visited


@jit_sums
def _sweep(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    squares: Floats,
    sign: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    w: Floats,
    pulls: Floats,
    active: Indices,
    forces: Floats,
    springs: tuple[float, float],
    sums: Floats,
    idle: float,
) -> int:
    """Visit the active rows, and drop those pressed against a bound by more than `idle`.

    `forces` holds the intercept and the level, whose `springs` act on the first two of `sums`: the
    sum of `a`, the mass, and the square of w. `pulls` records how hard each row that moved was
    pulled. Returns how many rows stay.
    """
    (b, level), (total, mass, square), kept = forces, sums, 0
    for i in active:
        if pointers is None:
            first, count = np.uint64(i * len(w)), np.uint64(len(w))
        else:
            first, count = np.uint64(pointers[i]), np.uint64(pointers[i + 1] - pointers[i])
        score = 0.0
        for k in range(count):
            score += values[first + k] * w[k if columns is None else np.uint64(columns[first + k])]
        pull = sign[i] * level - score - b
        curvature = squares[i] + springs[0] + springs[1] + 1e-300
        moved = min(max(a[i] + _OVERSHOOT * pull / curvature, low[i]), high[i])
        step, a[i], active[kept] = moved - a[i], moved, i
        kept += step != 0 or abs(pull) <= idle or low[i] < moved < high[i]
        pulls[i] = abs(pull) * (step != 0)
        if step != 0:
            for k in range(count):
                j = k if columns is None else np.uint64(columns[first + k])
                w[j] += step * values[first + k]
            b, level = b + springs[0] * step, level - springs[1] * sign[i] * step
            total, mass = total + step, mass + sign[i] * step
            square += step * (2 * score + step * squares[i])
    forces[0], forces[1], sums[0], sums[1], sums[2] = b, level, total, mass, square
    return kept
