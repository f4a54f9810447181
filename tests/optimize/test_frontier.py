"""The frontier against a plain linear program at each of its points."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import bpoe
from bpoe.optimize import _frontier
from bpoe.optimize._programs import shortlist
from tests.optimize import oracles
from tests.optimize.problems import returns_like

LOSSES = returns_like(0, 150, 5)


@pytest.mark.parametrize(
    ("losses", "options", "region"),
    [
        (LOSSES, {}, {}),
        (LOSSES, {"sample_weight": np.arange(150) % 3}, {"bounds": (-0.5, 0.7)}),
        (LOSSES, {"mean_losses": [0, -1, -1, 0.5, -1]}, {}),
        (LOSSES, {}, {"constraints": [LinearConstraint([1, 1, 0, 0, 0], 0.3, 0.6)]}),
        (LOSSES[:, [0, 0, 1, 2]] * [1, 1, 1, 0], {}, {}),
        (returns_like(1, 2100, 4), {}, {}),
    ],
)
def test_every_point_is_optimal(losses, options, region):
    region, weight = region | {"budget": 1}, options.get("sample_weight")
    solutions = bpoe.frontier(losses, 0.9, points=5, **options, **region)
    means = options.get("mean_losses", np.average(losses, axis=0, weights=weight))
    ends = solutions[0].x @ means, oracles.least_cost(means, [], **region)
    assert [s.mean_loss for s in solutions] == pytest.approx(np.linspace(*ends, 5), abs=1e-11)
    for k, solution in enumerate(solutions):
        assert solution.mean_loss == pytest.approx(solution.x @ means, abs=1e-13)
        cap = LinearConstraint(means, ub=solution.mean_loss + 1e-13 if k else np.inf)
        part = region | {"constraints": [*region.get("constraints", []), cap]}
        expected = oracles.least_superquantile(losses, 0.9, sample_weight=weight, **part)
        oracles.assert_optimal(solution, expected, **region)


@pytest.mark.parametrize("lookahead", [0, 4])
@pytest.mark.parametrize("bounds", [(0, None), (0, 0.3)])
def test_assets_that_come_and_go(monkeypatch, lookahead, bounds):
    """With no lookahead, an asset that enters must be found by its price."""
    monkeypatch.setattr(shortlist, "_LOOKAHEAD", lookahead)
    losses = returns_like(2, 80, 40) - np.linspace(0, 1, 40) * returns_like(3, 80, 1) ** 2
    losses += np.linspace(0, 2, 40) * returns_like(4, 80, 1)
    region = {"budget": 1, "bounds": bounds}
    for solution in bpoe.frontier(losses, 0.9, points=12, **region)[1:]:
        cap = LinearConstraint(losses.mean(axis=0), ub=solution.mean_loss + 1e-13)
        expected = oracles.least_superquantile(losses, 0.9, constraints=[cap], **region)
        oracles.assert_optimal(solution, expected, **region)


def test_the_last_multiplier_is_the_slope():
    solutions = bpoe.frontier(LOSSES, 0.9, budget=1)
    assert len(solutions) == 20
    slopes = np.array([s.multipliers.constraints[-1][0] for s in solutions])
    chords = np.diff([s.value for s in solutions]) / np.diff([s.mean_loss for s in solutions])
    assert (slopes[1:] <= chords + 1e-8).all()
    assert (chords <= slopes[:-1] + 1e-8).all()


def test_equal_means_give_one_point_many_times():
    solutions = bpoe.frontier(LOSSES, 0.9, budget=1, points=3, mean_losses=np.full(5, 0.1))
    least = bpoe.minimize_superquantile(LOSSES, 0.9, budget=1)
    assert [s.value for s in solutions] == [least.value] * 3


@pytest.mark.parametrize(
    ("quiet_seconds", "progress", "is_shown"),
    [(1e9, True, False), (0, True, True), (0, False, False)],
)
def test_only_long_runs_show_progress(monkeypatch, capsys, quiet_seconds, progress, is_shown):
    monkeypatch.setattr(_frontier, "_QUIET_SECONDS", quiet_seconds)
    bpoe.frontier(LOSSES, 0.9, budget=1, points=3, progress=progress)
    assert ("0/3" in capsys.readouterr().err) == is_shown


@pytest.mark.parametrize("points", [1, 2.5, True, None])
def test_points_must_be_a_count(points):
    with pytest.raises(ValueError, match="points must be an integer of at least 2"):
        bpoe.frontier(LOSSES, 0.9, budget=1, points=points)
