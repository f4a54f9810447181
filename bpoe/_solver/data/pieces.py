"""Rows whose loss is the largest of several linear pieces: series systems and drawdowns.

A hinge on them is convex if its gain is positive. The solver generates the pieces that it needs.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bpoe._core.types import Floats, Matrix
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

    def like(self, matrix: Floats, weight: Floats, offset: Floats) -> Rows:
        """Plain rows with the same centre and statistics."""
        statistics = self.centre, self.spread, self.size, self.sums
        return Rows(matrix, weight, self.sign[: len(weight)], offset, *statistics)


@dataclass(frozen=True)
class DrawdownRows(PieceRows):
    """`matrix` has the running sums c of the losses. Row t's pieces are ``c[t] - c[s]``, s <= t."""

    @classmethod
    def of_path(cls, losses: Floats) -> Self:
        """The statistics are those of a fall over a typical drawdown's length."""
        height, sums = len(losses), np.cumsum(losses, axis=0)
        lag = int(np.sqrt(height))
        falls = sums.copy()
        falls[lag:] -= sums[:-lag]
        own = Rows.of(falls, np.ones(height))
        return cls(
            sums, own.weight, own.sign, own.offset, own.centre, own.spread, own.size, own.sums
        )

    def path(self, w: Floats) -> Floats:
        """The running sum of the losses of `w`, from the 0 before the first."""
        return np.append(0.0, self.matrix @ w)

    def worst(self, w: Floats, shift: float) -> Floats:
        path = self.path(w)
        return (path - np.minimum.accumulate(path))[1:]
