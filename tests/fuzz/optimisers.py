"""The optimisers' cases. Claims are judged in exact arithmetic, at any feasible point to be had.

The rivals are HiGHS's and the library's own answers to tamer problems, and random points. Whatever
made a rival, it counts only if it meets every constraint, to rounding.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from math import fsum

import numpy as np
from scipy import sparse, stats
from scipy.optimize import LinearConstraint, linprog

import bpoe
from tests.fuzz import exact
from tests.fuzz.kinds import KINDS, kind_of
from tests.fuzz.outcome import Outcome, Status

_MET = 1e-9  # of its terms: how far the library's x may miss a limit that has next to no room
_SIDES = [(0, np.inf), (0, np.inf), (0, 0.6), (-0.5, 1), (-0.1, np.inf), (-np.inf, np.inf)]


@dataclass(frozen=True)
class Case:
    job: str
    losses: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    tail: float
    level: float
    """The threshold of bPOE, or the limit on the superquantile."""
    cost: np.ndarray
    budget: float | None
    bounds: np.ndarray
    caps: np.ndarray
    """Rows with ``row @ (*x, 1) <= 0``."""
    is_sparse: bool = False

    def __str__(self):
        region = f"budget={self.budget}, bounds={self.bounds[0]}, {len(self.caps)} caps"
        return f"{self.job} {self.losses.shape}, tail={self.tail}, {region}"

    @property
    def near_zero(self):
        """A value that is small beside those of ordinary decisions."""
        if self.job == "bpoe":
            return 1e-5
        sizes = np.abs(self.cost if self.job == "cost" else self.losses)
        return 0.01 * max(sizes.max(), np.abs(self.offset).max())

    def solve(self):
        losses = sparse.csr_array(self.losses) if self.is_sparse else self.losses
        caps = [LinearConstraint(row[:-1], ub=-row[-1]) for row in self.caps]
        region = {"budget": self.budget, "bounds": self.bounds, "constraints": caps}
        data = {"offset": self.offset if self.offset.any() else None, "sample_weight": self.weights}
        if self.job == "bpoe":
            return bpoe.minimize_bpoe(losses, self.level, **region, **data)
        if self.job == "cost":
            limit = bpoe.SuperquantileLimit(losses, 1 - self.tail, self.level, **data)
            return bpoe.minimize_cost(self.cost, limit, **region)
        return bpoe.minimize_superquantile(losses, 1 - self.tail, **region, **data)

    def risk(self, x, rounding=0.0):
        """The superquantile or bPOE, with each loss raised by that share of its terms."""
        losses = exact.affine(self.losses, x, self.offset)
        losses += rounding / exact.ROUNDING * exact.allowance(self.losses, x, self.offset)
        if self.job == "bpoe":
            return exact_bpoe(losses, self.weights, self.level)
        return exact.superquantile(losses, self.weights, 1 - (1 - self.tail))

    def value(self, x, rounding=0.0):
        if self.job != "cost":
            return self.risk(x, rounding)
        return exact.dot(self.cost, x) + rounding * np.abs(self.cost) @ np.abs(x)

    def allows(self, x, rounding):
        """Whether x is feasible with so much room to spare; a negative share forgives as much."""
        at, forgiven = np.append(x, 1.0), max(-rounding, 1e-15)
        if not (np.isfinite(x).all() and (np.clip(x, *self.bounds.T) == x).all()):
            return False
        if self.budget is not None and abs(x.sum() - self.budget) > forgiven * np.abs(x).sum():
            return False
        if (self.caps @ at + rounding * np.abs(self.caps) @ np.abs(at) > 0).any():
            return False
        return self.job != "cost" or self.risk(x, rounding) <= self.level

    def tidy(self, x):
        x = np.clip(x, *self.bounds.T)
        if self.budget is not None:
            x[np.minimum(x - self.bounds[:, 0], self.bounds[:, 1] - x).argmax()] += (
                self.budget - x.sum()
            )
            x[np.abs(x).argmin()] += fsum([self.budget, *-x])  # a wild column would gain by it
        return x


def exact_bpoe(losses, weights, threshold):
    """The least of ``E[loss - q]+ / (threshold - q)`` over the losses q below the threshold."""
    order = np.argsort(-losses)[np.flatnonzero(weights[np.argsort(-losses)])]
    mass = excess = 0
    total, exact_weights = exact.fractions(weights).sum(), exact.fractions(weights[order])
    gaps = exact.fractions(losses[order]) - exact.fractions(threshold)
    for weight, gap in zip(exact_weights, gaps, strict=True):
        if excess + weight * gap < 0:
            return float((mass - excess / gap) / total)
        mass, excess = mass + weight, excess + weight * gap
    return 1.0


def draw(seed):
    """A case, and the same on the table as it was before it was spoiled."""
    rng = np.random.default_rng([1, seed])
    height = rng.choice([6, 30, 200, 700, 4000], p=[0.1, 0.3, 0.45, 0.08, 0.07])
    width = rng.choice([2, 3, 5, 10, 20, 140], p=[0.1, 0.25, 0.3, 0.25, 0.09, 0.01])
    clean = 0.01 * rng.standard_t(4, (height, width)) * rng.uniform(0.5, 2, width)
    clean += 0.01 * rng.standard_normal((height, 1)) - rng.normal(0.001, 0.001, width)
    if rng.random() < 0.1:
        clean[:, 0] = -rng.choice([0, 1e-4])
    table, weights, _ = KINDS[kind_of(seed)](rng, clean)
    caps = np.column_stack([rng.random((2, width)) < 0.4, -rng.uniform(0.2, 0.9, 2)])
    budget = rng.choice([1.0, 1.0, 1.0, None])
    case = Case(
        rng.choice(["superquantile", "bpoe", "cost"]),
        table,
        np.ones(height) if weights is None else weights,
        0.01 * rng.standard_normal(height) * (rng.random() < (0.2 if budget else 0.8)),
        rng.choice([0.5, 0.1, 0.05, 0.01, 0.0], p=[0.1, 0.35, 0.35, 0.1, 0.1]),
        0.0,
        table.mean(axis=0) if rng.random() < 0.5 else rng.standard_normal(width),
        budget,
        np.tile(np.array(_SIDES[rng.integers(len(_SIDES))], float), (width, 1)),
        caps[: rng.choice([0, 0, 1, 2])],
        rng.random() < 0.1,
    )
    if kind_of(seed) == "scales_apart" and rng.random() < 0.5:
        case = _in_other_units(case, clean)
    case = replace(case, level=_level(case, rng))
    return case, replace(case, losses=clean, job="superquantile"), rng


def _in_other_units(case, clean):
    """The clean problem itself, with each variable in the unit of its column."""
    ratio = (np.abs(case.losses).sum(axis=0) + 1e-300) / (np.abs(clean).sum(axis=0) + 1e-300)
    caps = np.vstack([case.caps, np.append(-np.ones(len(ratio)), 1.0)]) * np.append(ratio, 1.0)
    return replace(case, budget=None, bounds=case.bounds / ratio[:, None], caps=caps)


def _level(case, rng):
    """Near the risk of an even portfolio, or on either side of the least risk and very near it."""
    plain = replace(case, job="superquantile")
    even = plain.risk(np.full(len(case.cost), 1 / len(case.cost)))
    if case.job == "superquantile" or rng.random() < 0.4:
        return even + rng.choice([0.0, 0.001, -0.003])
    try:
        least = plain.solve()
    except (bpoe.NoSolutionError, bpoe.SolverError):
        return even
    spread = stats.iqr(case.losses @ least.x + case.offset)
    return least.value + spread * rng.choice([0.3, 0.3, 1e-3, 1e-7, 0, -1e-7, -1e-3])


def rivals(case, tame, rng, found):
    """Points that may be feasible, and good."""
    width, points = len(case.cost), []
    for other in (tame, replace(case, job="superquantile")):
        with suppress(bpoe.NoSolutionError, bpoe.SolverError):
            points += [other.solve().x] if other.losses is tame.losses or found is None else []
    if case.losses.size <= 4000:
        points += _by_highs(case)
    points += [np.full(width, 1 / width), *np.eye(width)[:3]]
    if found is not None:
        steps = [found + size * (point - found) for point in points[:2] for size in (1e-3, 1e-7)]
        points += [*steps, found * (rng.random(width) < 0.7)]
    return [case.tidy(np.array(x)) for x in points]


def _by_highs(case):
    """Rockafellar and Uryasev's program on equilibrated columns. Its status is not believed."""
    (height, width), share = case.losses.shape, case.weights / case.weights.sum()
    units = 1 / (np.median(np.abs(case.losses), axis=0) + 1e-300).clip(1e-20)
    caps = np.minimum(share / max(case.tail, 1e-300), 2.0)
    risk = np.concatenate([np.zeros(width), [1.0], caps])
    rows = sparse.hstack([case.losses * units, -np.ones((height, 1)), -sparse.eye_array(height)])
    small = [np.pad(row[:-1] * units, (0, height + 1)) for row in case.caps]
    sides = [*-case.offset, *-case.caps[:, -1]]
    if case.job == "cost":
        small, sides = [*small, risk], [*sides, case.level - 1e-9 * abs(case.level)]
    result = linprog(
        np.pad(case.cost * units, (0, height + 1)) if case.job == "cost" else risk,
        sparse.vstack([rows, sparse.csr_array(np.reshape(small, (-1, len(risk))))]),
        sides,
        None if case.budget is None else [np.pad(units, (0, height + 1))],
        case.budget,
        [*case.bounds / units[:, None], (None, None), *[(0, None)] * height],
    )
    return [] if result.x is None else [result.x[:width] * units]


def judge(case, tame, rng):
    try:
        found = case.solve()
    except bpoe.SolverError as error:
        return Status.UNSOLVED, str(error)
    except bpoe.NoSolutionError as verdict:
        try:
            return _judge_verdict(case, verdict, rivals(case, tame, rng, None))
        except bpoe.SolverError as error:
            return Status.UNSOLVED, f"no direction could be found to check {verdict!r}: {error}"
    x, slack = found.x, 1e-13 * abs(found.value)
    if not found.gap <= 1e-8 or not case.allows(x, -_MET):
        return Status.FALSE_PROOF, f"x is infeasible, or its gap {found.gap:g} is too large"
    if found.value - found.lower_bound > 1e-8 * max(abs(found.value), case.near_zero):
        return Status.FALSE_PROOF, f"{found.value!r} is far above its bound {found.lower_bound!r}"
    low, high = (case.value(x, sign * exact.ROUNDING) for sign in (-1, 1))
    if not low - slack <= found.value <= high + slack:
        return Status.FALSE_PROOF, f"the value {found.value!r} is outside {low!r}, {high!r}"
    for rival in rivals(case, tame, rng, x):
        value = case.value(rival, exact.ROUNDING) if case.allows(rival, exact.ROUNDING) else np.inf
        if value < found.lower_bound - slack:
            return Status.FALSE_PROOF, f"the bound {found.lower_bound!r} is above {value!r}"
    return Status.SOLVED, ""


def _judge_verdict(case, verdict, points):
    feasible = [x for x in points if case.allows(x, exact.ROUNDING)]
    if isinstance(verdict, bpoe.InfeasibleError):
        is_false = bool(feasible)
    elif isinstance(verdict, bpoe.NotAttainedError):
        values = [case.value(x, exact.ROUNDING) for x in feasible]
        is_false = min(values, default=1.0) < verdict.infimum * (1 - 1e-8) or _is_bounded(case)
    else:
        is_false = _is_bounded(case) or not _falls(case)
    return (Status.FALSE_VERDICT, repr(verdict)) if is_false else (Status.RIGHT_VERDICT, "")


def _is_bounded(case):
    is_finite = np.isfinite(case.bounds).all(axis=0)
    return is_finite.all() or (is_finite.any() and case.budget is not None)


def _falls(case):
    """Whether the steepest direction that the library finds is allowed, and truly falls."""
    sizes = np.median(np.abs(case.losses), axis=0)
    reach = 1 / np.where(sizes > 0, sizes, 1.0)[:, None] * [-1, 1]
    far = replace(
        case,
        offset=0 * case.offset,
        level=0.0,
        budget=case.budget and 0.0,
        bounds=np.where(np.isinf(case.bounds), reach, 0.0),
        caps=case.caps * np.append(np.ones(len(sizes)), 0.0),
    )
    direction = far.solve().x
    return far.allows(direction, -_MET) and far.value(direction) < 0


def run(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "The tail of .* holds less than one scenario")
        case, tame, rng = draw(seed)
        status, detail = judge(case, tame, rng)
    return Outcome(kind_of(seed), status, f"{case}. {detail}")
