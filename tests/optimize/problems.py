"""Seeded random problems, awkward on purpose, and their check against the plain programs."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import bpoe
from tests.optimize import oracles

ERRORS = {oracles.INFEASIBLE: bpoe.InfeasibleError, oracles.UNBOUNDED: bpoe.UnboundedError}
thin_tails = pytest.mark.filterwarnings("ignore:The tail of .* holds less than one scenario")


def pick(rng, *options):
    return options[rng.integers(len(options))]


def returns_like(seed, height, width):
    """Losses with one common factor, heavy tails and a small gain on average."""
    rng = np.random.default_rng(seed)
    spread = rng.uniform(0.5, 2, width)
    noise = rng.standard_t(5, (height, width)) * spread + rng.standard_normal((height, 1))
    return noise - 0.2 * spread


def awkward_scenarios(rng, height, width):
    """Keyword arguments with ties, or duplicate, constant, collinear or uneven columns."""
    losses = returns_like(rng, height, width)
    j, k = rng.integers(width, size=2)
    match pick(rng, "plain", "tied", "duplicate", "constant", "collinear", "uneven", "gaps", "far"):
        case "tied":
            losses = losses.round()
        case "duplicate":
            losses[:, j] = losses[:, k]
        case "constant":
            losses[:, j] = pick(rng, 0.0, -0.1, 1.0)
        case "collinear":
            losses[:, j] = 2 * losses[:, k] - losses[:, 0]
        case "uneven":
            losses *= 10.0 ** rng.integers(-2, 3, width)
        case "gaps":
            losses *= rng.random((height, width)) < 0.3
        case "far":
            losses += 100.0
    counts = np.append(1, rng.integers(0, 4, height - 1))
    return {
        "losses": losses,
        "offset": pick(rng, None, None, 0.5, rng.standard_normal(height)),
        "sample_weight": pick(rng, None, None, counts, rng.random(height) ** 4 + 1e-4),
    }


def awkward_region(rng, width):
    """Keyword arguments for a region that may be empty, unbounded or a single point."""
    pairs = [(0, None), (None, None), (-1, 1), (0.1, 0.1), (0, 0.5), (None, 0), (0.05, None)]
    mixed = [pick(rng, *pairs) for _ in range(width)]
    constraints = []
    for _ in range(pick(rng, 0, 0, 1, 2)):
        A = rng.integers(-1, 3, (pick(rng, 1, 2), width)).astype(float)
        middle = A.mean(axis=1)
        low, high = pick(rng, (0, 0), (-0.2, 0.2), (-np.inf, 0), (0.1, np.inf))
        constraints.append(LinearConstraint(A, middle + low, middle + high))
    return {
        "budget": pick(rng, 1, 1, 1, None, None, 0, 25.0),
        "bounds": pick(rng, (0, None), (0, None), (None, None), (-1, 2), (0, 2 / width), mixed),
        "constraints": constraints * pick(rng, 1, 1, 2),
    }


def losses_of(x, losses, offset=None, **_):
    return losses @ x + (0.0 if offset is None else offset)


def check_superquantile(rng, height, width):
    data, region = awkward_scenarios(rng, height, width), awkward_region(rng, width)
    alpha = pick(rng, 0.0, 0.01, 0.5, 0.8, 0.9, 0.95, 0.999, 1.0)
    expected = oracles.least_superquantile(alpha=alpha, **data, **region)
    if expected in ERRORS:
        with pytest.raises(ERRORS[expected]):
            bpoe.minimize_superquantile(alpha=alpha, **data, **region)
        return
    solution = bpoe.minimize_superquantile(alpha=alpha, **data, **region)
    oracles.assert_optimal(solution, expected, **region)
    losses, weight = losses_of(solution.x, **data), data["sample_weight"]
    measured = bpoe.superquantile(losses, alpha, sample_weight=weight)
    assert solution.value == pytest.approx(measured, rel=1e-11, abs=1e-10)


def check_bpoe(rng, height, width):
    data, region = awkward_scenarios(rng, height, width), awkward_region(rng, width)
    reference = oracles.least_superquantile(alpha=rng.random(), **data, **region)
    near = reference + 0.01 if np.isfinite(reference) else -0.5
    threshold = pick(rng, near, near, near, near, 0.0, -1.0, 2.0)
    if reference == oracles.INFEASIBLE:
        with pytest.raises(bpoe.InfeasibleError):
            bpoe.minimize_bpoe(threshold=threshold, **data, **region)
        return
    expected = oracles.least_bpoe(threshold=threshold, **data, **region)
    try:
        solution = bpoe.minimize_bpoe(threshold=threshold, **data, **region)
    except bpoe.NotAttainedError as error:
        assert error.infimum == pytest.approx(expected, rel=1e-7)
        pairs = np.broadcast_to(np.array(region["bounds"], float), (width, 2))
        boxed = region | {"bounds": np.where(np.isnan(pairs), [-300, 300], pairs)}
        assert oracles.least_bpoe(threshold=threshold, **data, **boxed) > expected + 1e-10
        return
    oracles.assert_optimal(solution, expected, **region)
    losses, weight = losses_of(solution.x, **data), data["sample_weight"]
    measured = bpoe.bpoe(losses, threshold, sample_weight=weight)
    assert solution.value == pytest.approx(measured, rel=1e-9, abs=1e-11)


def check_cost(rng, height, width):
    region, limits = awkward_region(rng, width), []
    for _ in range(pick(rng, 0, 1, 1, 1, 2, 3)):
        data = awkward_scenarios(rng, pick(rng, height, 1 + height // 2), width)
        alpha = pick(rng, 0.0, 0.5, 0.9, 0.95, 1.0)
        least = oracles.least_superquantile(alpha=alpha, **data, **region)
        level = (least if np.isfinite(least) else 0.0) + pick(rng, -0.1, 1e-4, 0.3, 1, 1, 1000)
        by_level = bpoe.SuperquantileLimit(alpha=alpha, at_most=level, **data)
        by_threshold = bpoe.BpoeLimit(threshold=level, at_most=1 - alpha, **data)
        limits.append(pick(rng, by_level, by_threshold))
    cost = pick(rng, rng.standard_normal(width), rng.integers(0, 3, width))
    expected = oracles.least_cost(cost, limits, **region)
    if expected in ERRORS:
        with pytest.raises(ERRORS[expected]):
            bpoe.minimize_cost(cost, limits, **region)
        return
    solution = bpoe.minimize_cost(cost, limits, **region)
    oracles.assert_optimal(solution, expected, **region)
    for limit in limits:
        losses, weight = losses_of(solution.x, limit.losses, limit.offset), limit.sample_weight
        if isinstance(limit, bpoe.BpoeLimit):
            measured = bpoe.bpoe(losses, limit.threshold, kind="lower", sample_weight=weight)
        else:
            measured = bpoe.superquantile(losses, limit.alpha, sample_weight=weight)
        assert measured <= limit.at_most + 1e-9 * max(1, abs(limit.at_most))
