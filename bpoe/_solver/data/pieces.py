"""Rows whose loss is the largest of several linear pieces: series systems and drawdowns.

A hinge on them is convex if its gain is positive. The solver generates the pieces that it needs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import Self

import numpy as np

from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data.rows import Rows


@dataclass(frozen=True)
class PieceRows(Rows):
    def worst(self, w: Floats, shift: float) -> Floats:
        """Each row's largest piece: ``(piece - centre) @ w + shift * offset``."""
        raise NotImplementedError

    def project(self, w: Floats) -> Floats:
        return self.worst(w, 0.0)


@dataclass(frozen=True)
class SeriesRows(PieceRows):
    """`matrix` has the shape (scenarios, modes, variables), and `offset` (scenarios, modes)."""

    @classmethod
    def of_modes(cls, losses: Floats, weight: Floats, offset: Floats | None = None) -> Self:
        height, modes, width = losses.shape
        flat = Rows.of(losses.reshape(-1, width), np.repeat(weight, modes), centred=True)
        offset = np.zeros((height, modes)) if offset is None else offset
        statistics = flat.centre, flat.spread, flat.size, flat.sums / modes
        return cls(losses, weight, flat.sign[:height], offset, *statistics)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[::2]

    @property
    def probe(self) -> Matrix:
        return self.matrix.reshape(-1, self.shape[1])

    def pieces(self, w: Floats, shift: float) -> Floats:
        """Each mode's loss in each scenario."""
        flat = self.like(self.probe, self.weight, self.offset)
        return flat.project(w).reshape(self.offset.shape) + shift * self.offset

    def worst(self, w: Floats, shift: float) -> Floats:
        return self.pieces(w, shift).max(axis=1)

    def lengths(self, chosen: Indices | slice) -> Floats:
        """Of each mode of some scenarios, in the columns' usual sizes."""
        usual = np.where(self.size > 0, self.size, np.inf)
        return np.abs(self.matrix[chosen] - self.centre) @ (1 / usual)

    def like(self, matrix: Floats, weight: Floats, offset: Floats) -> Rows:
        """Plain rows with the same centre and statistics."""
        statistics = self.centre, self.spread, self.size, self.sums
        return Rows(matrix, weight, self.sign[: len(weight)], offset, *statistics)


@dataclass(frozen=True)
class DrawdownRows(PieceRows):
    """With c the running sums of the losses from ``c[0] = 0``, day t's pieces are ``c[t] - c[s]``.

    One huge loss or gain must not cost the later differences their digits.
    """

    @classmethod
    def of_path(cls, losses: Floats) -> Self:
        """The statistics are those of a fall over a typical drawdown's length."""
        own, days = Rows.of(losses, np.ones(len(losses))), np.arange(1, len(losses) + 1)
        rows = cls(losses, own.weight, own.sign, own.offset, *np.zeros((4, own.shape[1])))
        own = Rows.of(rows.falls(np.maximum(days - isqrt(len(days)), 0), days), own.weight)
        return replace(rows, spread=own.spread, size=own.size, sums=own.sums)

    def falls(self, starts: Indices, ends: Indices) -> Floats:
        """``c[ends] - c[starts]``."""
        sums, errors = self._sums
        return (sums[ends] - sums[starts]) + (errors[ends] - errors[starts])

    def path(self, w: Floats) -> Floats:
        """The running sums for `w`, with a gain cut short if it dwarfs every drawdown."""
        losses = self.matrix @ w
        path = np.cumsum(np.append(0.0, losses))
        deepest = (path - np.minimum.accumulate(path)).max() + 1e-15 * np.abs(path).max()
        usual = np.median(np.abs(losses[losses != 0])) if losses.any() else 0.0
        return np.cumsum(np.append(0.0, np.maximum(losses, -2 * deepest - usual)))

    def worst(self, w: Floats, shift: float) -> Floats:
        path = self.path(w)
        return (path - np.minimum.accumulate(path))[1:]

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        """The running sums, and those of their rounding errors (Knuth's two-sum)."""
        sums = np.cumsum(np.pad(self.matrix, ((1, 0), (0, 0))), axis=0)
        added = np.diff(sums, axis=0)
        errors = (sums[:-1] - (sums[1:] - added)) + (self.matrix - added)
        return sums, np.cumsum(np.pad(errors, ((1, 0), (0, 0))), axis=0)
