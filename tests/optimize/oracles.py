"""The plain linear programs, with a variable for every scenario, and what every solution obeys."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import bpoe

INFEASIBLE, UNBOUNDED = np.inf, -np.inf
TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def sides(width, budget, bounds=(0, None), constraints=()):
    """The region as rows with ``matrix @ x <= limit``."""
    pairs = np.broadcast_to(np.array(bounds, float), (width, 2))
    blocks = [(np.eye(width), *pairs.T), *((c.A, c.lb, c.ub) for c in constraints)]
    if budget is not None:
        blocks.append((np.ones((1, width)), np.array([budget]), np.array([budget])))
    matrix = np.vstack([sign * A for A, _, _ in blocks for sign in (-1.0, 1.0)])
    limit = np.concatenate([side for _, low, high in blocks for side in (-low, high)])
    return matrix[np.isfinite(limit)], limit[np.isfinite(limit)]


def optimum(cost, matrix, limit, bounds):
    def run(cost):
        return linprog(cost, matrix, limit, bounds=bounds, options=TIGHT)

    result = run(cost)
    if result.success:
        return result.fun
    return UNBOUNDED if run(np.zeros(len(cost))).success else INFEASIBLE


def scenarios(losses, offset, sample_weight):
    weight = np.ones(len(losses)) if sample_weight is None else np.asarray(sample_weight, float)
    offset = np.zeros(len(losses)) + (0.0 if offset is None else offset)
    counted = weight > 0
    return np.asarray(losses, float)[counted], offset[counted], weight[counted] / weight.sum()


def least_cost(cost, limits, **region):
    """Rockafellar and Uryasev's program: each limit has a quantile, and a slack a scenario."""
    matrix, limit = sides(len(cost), **region)
    in_x, others, limits_of, bounds = [matrix], [np.zeros((len(matrix), 0))], [limit], []
    for each in limits:
        if isinstance(each, bpoe.BpoeLimit):
            probability, at_most = each.at_most, each.threshold
            if probability == 1:
                continue
        else:
            probability, at_most = 1 - each.alpha, each.at_most
        losses, offset, p = scenarios(each.losses, each.offset, each.sample_weight)
        slacks = sparse.hstack([-np.ones((len(p), 1)), -sparse.eye_array(len(p))])
        in_x += [losses, np.zeros((1, len(cost)))]
        others.append(sparse.vstack([slacks, np.append(1, p / (probability or 1))[None]]))
        limits_of += [-offset, [at_most]]
        bounds += [(None, None)] + [(0, None if probability else 0)] * len(p)
    return optimum(
        np.append(cost, np.zeros(len(bounds))),
        sparse.hstack([np.vstack(in_x), sparse.block_diag([sparse.csr_array(b) for b in others])]),
        np.concatenate(limits_of),
        [(None, None)] * len(cost) + bounds,
    )


def least_superquantile(losses, alpha, offset=None, sample_weight=None, **region):
    losses, offset, p = scenarios(losses, offset, sample_weight)
    height, width = losses.shape
    matrix, limit = sides(width, **region)
    rows = sparse.hstack([losses, -np.ones((height, 1)), -sparse.eye_array(height)])
    return optimum(
        np.concatenate([np.zeros(width), [1], p / (1 - alpha or 1)]),
        sparse.vstack([rows, sparse.hstack([matrix, sparse.csr_array((len(matrix), height + 1))])]),
        np.append(-offset, limit),
        [(None, None)] * (width + 1) + [(0, None if alpha < 1 else 0)] * height,
    )


def least_bpoe(losses, threshold, offset=None, sample_weight=None, **region):
    """The infimum, if the region is not empty."""
    losses, offset, p = scenarios(losses, offset, sample_weight)
    height, width = losses.shape
    matrix, limit = sides(width, **region)
    rows = sparse.hstack([losses, (offset - threshold)[:, None], -sparse.eye_array(height)])
    cone = sparse.hstack([matrix, -limit[:, None], sparse.csr_array((len(matrix), height))])
    return optimum(
        np.append(np.zeros(width + 1), p),
        sparse.vstack([rows, cone]),
        np.append(-np.ones(height), np.zeros(len(matrix))),
        [(None, None)] * width + [(0, None)] * (height + 1),
    )


def assert_optimal(solution, expected, **region):
    x = np.asarray(solution.x)
    matrix, limit = sides(len(x), **region)
    assert (matrix @ x - limit <= 1e-9 * max(1, np.abs(x).max())).all()
    assert solution.value == pytest.approx(expected, rel=1e-8, abs=1e-9)
    assert solution.lower_bound <= solution.value
    assert solution.lower_bound <= expected + 1e-9 * max(1, abs(expected))
    assert 0 <= solution.gap <= 1e-8
    assert solution.is_global
