"""Scenarios whose loss is the largest of several linear ones: series systems and drawdowns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpoe._core.capacity import check_convertible
from bpoe._core.matrix import dense
from bpoe._core.types import Floats
from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import Axes, axes_of, rows_of
from bpoe._inputs.frames import loaded
from bpoe._inputs.missing import check_columns
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.ratios import weights_and_mass
from bpoe._inputs.times import check_time_order
from bpoe._solver.data.pieces import DrawdownRows, PieceRows, SeriesRows
from bpoe.optimize._inputs.arguments import Names
from bpoe.optimize._inputs.scenarios import Scenarios, read_scenarios, read_weight, split_offset


@dataclass(frozen=True)
class WorstOf(Scenarios):
    rows: PieceRows

    def centred_losses(self, x: Floats) -> Floats:
        return self.rows.worst(x, 1.0)

    def plain_losses(self, x: Floats) -> Floats:
        return (self.rows.matrix @ x + (0.0 if self.offset is None else self.offset)).max(axis=1)

    def mean_loss(self, x: Floats) -> float:
        return float(np.average(self.losses(x), weights=self.rows.weight))

    def over_one_piece(self) -> tuple[Floats, float, "WorstOf"]:
        """The slopes and level of one piece's mean, and the losses' excess over it, uncentred.

        It is each scenario's smallest, so that no idle outlier takes the others' digits.
        """
        rows, zeros = self.rows, np.zeros(self.width)
        if isinstance(rows, DrawdownRows):
            return zeros, 0.0, self
        assert isinstance(rows, SeriesRows)
        base = np.arange(rows.shape[0]), rows.lengths(slice(None)).argmin(axis=1)
        first, offset = rows.matrix[base][:, None], rows.offset - rows.offset[base][:, None]
        own = SeriesRows.of_modes(rows.matrix - first, rows.weight, offset)
        own = replace(own, centre=zeros, size=own.size + np.abs(own.centre))
        size = float(np.average(np.abs(offset), 0, rows.weight).mean())
        level = self.level + float(np.average(rows.offset[base], weights=rows.weight))
        excess = WorstOf(own, self.labels, self.sample_weight, offset_size=size)
        return np.average(first[:, 0], 0, rows.weight), level, excess


def read_drawdowns(losses: Any) -> Scenarios:
    """The drawdown after each row, in the rows' order."""
    losses = loaded(losses)
    check_time_order(axes_of(losses).along(0), "its drawdowns would be those of another path")
    path = read_scenarios(losses, centred=False)
    return WorstOf(DrawdownRows.of_path(dense(path.rows.matrix)), path.labels, None)


def read_series_system(losses: Any, sample_weight: Any, offset: Any) -> Scenarios:
    """`losses` has the axes (scenarios, modes, variables)."""
    axes, table = axes_of(losses), as_numbers(losses, "losses")
    if 0 in table.shape:
        raise ValueError(
            f"losses must have at least one scenario, mode and variable; got shape {table.shape}"
        )
    check_convertible(table, "losses")
    table = np.ascontiguousarray(table, np.float64)
    sample_weight, mass = weights_and_mass(sample_weight)
    weight = read_weight(sample_weight, len(table), rows_of(losses, sample_weight))
    if offset is not None:
        index = rows_of(losses, sample_weight).along(0)
        offset = _read_offset(offset, table.shape[:2], Axes((index, axes.along(1)), axes.dims[:2]))
    centred_offset, level, offset_size = split_offset(offset, weight)
    rows = SeriesRows.of_modes(table, weight, centred_offset)
    if not np.isfinite(rows.spread).all():
        sums = np.abs(table).max(axis=1)
        check_columns(sums, rows.spread, "losses", Axes((axes.along(0), axes.along(2))))
    given_weight = None if sample_weight is None else weight
    return WorstOf(rows, Names(losses), given_weight, offset, level, offset_size, mass)


def _read_offset(offset: Any, shape: tuple[int, ...], axes: Axes) -> Floats:
    table = as_numbers(aligned(offset, axes, "offset"), "offset")
    if table.shape not in ((), shape):
        raise ValueError(
            f"offset must be a number, or have a row for each scenario and a column for each "
            f"mode, shape {shape}; got {table.shape}"
        )
    table = np.full(shape, table, np.float64)
    check_columns(table, np.abs(table).max(axis=0), "offset", axes)
    return table
