"""A book of positions: its total loss in each scenario, and its columns' means over a tail."""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Numbers
from bpoe._inputs.aligning import read_vector, without_row_axis
from bpoe._inputs.axes import Axes, axes_of, without_column_axis
from bpoe._inputs.frames import loaded
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import Labels, results_of
from bpoe._inputs.missing import check_columns
from bpoe._inputs.numbers import flat, for_loop
from bpoe._inputs.ratios import unwrapped
from bpoe._inputs.samples import Samples, read_samples
from bpoe._measures.loops.tables import (
    plain_contributions,
    rounding_in,
    row_totals,
    tail_shares,
    weighted_rows,
)
from bpoe._statistics.gradients import find_tails

TASK = 2**19  # entries that one thread reads at a time, in order
GATHERED = 2**17  # and from scattered rows


class Book(NamedTuple):
    """Positions, their losses in each scenario, and the total of each scenario."""

    losses: Numbers
    positions: Floats
    weights: Floats | None
    mass: Floats | None  # their mean, if they are likelihood ratios
    totals: Floats  # -inf where the weight is 0
    labels: Labels | None

    def gradients(self, goals: Goals) -> Floats:
        """The gradient in the positions for each tail of `start_goals`: the chain rule."""
        goals.check_room(len(self.positions))
        totals = Samples(self.totals, self.weights, "raise", masses=self.mass)
        tails, _ = find_tails(totals, goals)
        out = np.zeros((len(tails.starts), len(self.positions)))
        for k, slope in enumerate(tails.slopes.tolist()):
            if slope:
                out[k] = slope * self._tail_mean(tails.probabilities[k], tails.starts[k])
        return out

    def at_the_maximum(self, thresholds: Floats) -> Floats:
        """The thresholds, with the worst total for any that equals it but for rounding."""
        row = int(self.totals.argmax())
        worst, slack = self.totals[row], rounding_in(self.losses, row, self.positions)
        return np.where(abs(thresholds - worst) <= slack, worst, thresholds)

    def _tail_mean(self, probability: float, start: float) -> Floats:
        """Each column's mean over the tail that has this probability and this least total."""
        mass = probability * (len(self.totals) if self.weights is None else self.weights.sum())
        rows, shares = tail_shares(
            self.losses, self.positions, self.totals, self.weights, start, mass
        )
        blocks = _blocks(len(rows), len(self.positions), GATHERED)
        sums = thread_map(lambda k: weighted_rows(self.losses, rows[k], shares[k]), blocks)
        return sum(sums[1:], sums[0])

    def labelled(self, rows: Floats, goals: Goals) -> Any:
        """One row for each level or threshold, in the form that the measures return."""
        return results_of(goals, rows.T, self.labels)[0]


def contributions_if_plain(losses: Any, positions: Any, goals: Goals) -> Floats | None:
    """The commonest call, one level of a short table, without the cost of general checks.

    Returns None if anything about the arguments is less than plain.
    """
    if goals.shape or not type(losses) is type(positions) is np.ndarray:
        return None
    if not (losses.dtype == positions.dtype == np.float64 and losses.flags.c_contiguous):
        return None
    if not (losses.ndim == 2 and losses.shape[1:] == positions.shape and 0 < losses.size <= TASK):
        return None
    table, out = losses.view(), np.empty(len(positions))
    table.setflags(write=False)
    return out if plain_contributions(table, for_loop(positions), *goals[:2], out) else None


def read_book(losses: Any, positions: Any, sample_weight: Any) -> Book:
    """Check the arguments, and total each scenario. The table is rarely copied."""
    losses, given = loaded(losses), without_column_axis(unwrapped(sample_weight)[0])
    axes, samples = axes_of(losses), read_samples(losses, sample_weight, 0, "raise", ratios=True)
    table = samples.values.T
    if table.ndim != 2 or table.shape[1] == 0:
        raise ValueError(
            f"losses must have shape (n_scenarios, n_positions), got {np.shape(losses)}"
        )
    if given is not None and np.ndim(given) > 1:
        raise ValueError(f"sample_weight must have shape {table.shape[:1]}, got {np.shape(given)}")
    positions = without_row_axis(positions, axes.only(1))
    held = read_vector("positions", positions, table.shape[1], axes.only(1), "column of losses")
    is_readable = table.dtype.isnative and table.dtype.char not in "eg"  # numba has no such floats
    table = table.view() if is_readable else table.astype(np.float64)
    table.setflags(write=False)  # or numba would compile again for a read-only one
    weights = None if samples.weights is None else flat(samples.weights[0])
    totals = _totals(table, held, weights, axes)
    mass = None if samples.masses is None else samples.masses[0]
    return Book(table, held, weights, mass, totals, samples.labels)


def _totals(table: Numbers, held: Floats, weights: Floats | None, axes: Axes) -> Floats:
    totals, blocks = np.empty(len(table)), _blocks(len(table), len(held), TASK)
    are_finite = all(
        thread_map(lambda rows: row_totals(table, rows.start, held, totals[rows]), blocks)
    )
    if not are_finite:
        is_sound = np.isfinite(totals) | (weights is not None and weights == 0)
        if not is_sound[row := is_sound.argmin()]:
            check_columns(table, table[row], "losses", axes)
            place = axes.describe(0, int(row), "row")
            raise ValueError(f"losses must be finite, but the total of {place} is {totals[row]}")
    if weights is not None:
        totals[weights == 0] = -np.inf
    return totals


def _blocks(rows: int, columns: int, entries: int) -> list[slice]:
    step = max(entries // columns, 1)
    return [slice(start, start + step) for start in range(0, rows, step)]
