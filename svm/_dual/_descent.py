"""A round through w: coordinate descent on rows whose inner products are never formed."""

import numpy as np

from bpoe._jit import jit_sums
from bpoe.optimize._matrix import Floats, Indices, storage
from svm._dual._space import LinearSpace
from svm._dual._state import State
from svm._dual._steering import Spring, Steering

_SWEEPS = 100
_OVERSHOOT = 1.5
_RHO = 5.0
_SIGMA = 20.0


def descend(
    state: State, space: LinearSpace, steering: Steering, precision: float, rng: np.random.Generator
) -> int:
    """Until no multiplier is pulled by more than `precision`. Returns the rows visited."""
    box, level, w = state.box, state.level, state.w.copy()
    urge = state.urge()
    worst = float(urge.max())
    active = np.flatnonzero(urge >= -abs(worst))
    balance, softest = Spring(), space.variance / len(active)
    sums = np.array([box.a.sum(), box.mass, space.square(w)])
    rows, visited = (*storage(space.matrix), space.squares), 0
    for _ in range(_SWEEPS):
        level, is_steady = steering.steer(
            level, sums[1], sums[2] + 2 * state.b * sums[0], _RHO * softest
        )
        if visited and worst <= precision and is_steady:
            break
        forces = np.array(
            [
                state.b + balance.pull(sums[0], _SIGMA * softest * state.has_intercept, 10 * level),
                level,
            ]
        )
        springs = balance.stiffness, steering.spring.stiffness
        visited += len(active)
        rng.shuffle(active)
        kept, worst = _sweep(
            *rows,
            box.sign,
            box.low,
            box.high,
            box.a,
            w,
            active,
            forces,
            springs,
            sums,
            worst,
            _OVERSHOOT,
        )
        active, (state.b, level) = active[:kept], forces.tolist()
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
    active: Indices,
    forces: Floats,
    springs: tuple[float, float],
    sums: Floats,
    idle: float,
    over: float,
) -> tuple[int, float]:
    """Visit the active rows, and drop those pressed against a bound by more than `idle`.

    `forces` holds the intercept and the level, whose `springs` act on the first two of `sums`: the
    sum of `a`, the mass, and the square of w. Returns how many rows stay, and the largest pull.
    """
    (b, level), (total, mass, square) = forces, sums
    kept, worst = 0, 0.0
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
        moved = min(max(a[i] + over * pull / curvature, low[i]), high[i])
        step, a[i] = moved - a[i], moved
        active[kept] = i
        kept += step != 0 or abs(pull) <= idle or low[i] < moved < high[i]
        if step != 0:
            for k in range(count):
                w[k if columns is None else np.uint64(columns[first + k])] += (
                    step * values[first + k]
                )
            worst = max(worst, abs(pull))
            b, level = b + springs[0] * step, level - springs[1] * sign[i] * step
            total, mass = total + step, mass + sign[i] * step
            square += step * (2 * score + step * squares[i])
    forces[0], forces[1], sums[0], sums[1], sums[2] = b, level, total, mass, square
    return kept, worst
