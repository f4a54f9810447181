"""The data of a problem, and the only ways in which the solver touches it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dnrm2

from bpoe._core.capacity import check_square
from bpoe._core.matrix import gram, is_dense, standardized, storage
from bpoe._core.norms import vector_norm
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Indices, Mask, Matrix
from bpoe._solver.data import scan_loops as loops

_BLOCK_ENTRIES = 1 << 19
_COLUMN_STATISTICS = "centre", "spread", "size", "sums"
_PROBE = 48
_KEYS_PROBED = 300
_TIED = 1e-13  # a median distance below this share of the spread is that of ties, up to rounding
_OUTLYING = 20.0  # a spread of more than so many median distances is owed to outliers


class Draw(NamedTuple):
    """Which rows a scan is to draw."""

    size: int
    reach: float = np.inf
    """How far a typical row's residual may yet move."""
    seed: int = 0


class Sample(NamedTuple):
    """Rows drawn from the data. `chance` is the probability with which each was drawn."""

    position: Indices
    matrix: Matrix
    weight: Floats
    sign: NDArray[np.int8]
    offset: Floats
    chance: Floats


class Scan(NamedTuple):
    """What one pass finds at one point."""

    value: float
    """The weighted sum of the positive residuals."""
    gradient: Floats
    """The weighted sum of the active extended rows."""
    active: Mask
    sample: Sample


@dataclass(eq=False)
class Cache:
    """What one solve leaves for the next on the same matrix. It changes only the time."""

    size: float = 200.0
    """Megabytes for a block of the Gram matrix and its factor."""
    shares: Floats | None = None
    """A guess at each row's multiplier over its cap, hinge by hinge, for the next dual solve."""
    space: Any = None
    last: Any = None
    row_space: Any = None


@dataclass(frozen=True)
class Rows:
    """Weighted rows, each extended to ``[sign * (x - centre), sign, offset, 1]``.

    A row's residual is its extended row times a vector of coefficients.
    """

    matrix: Matrix
    weight: Floats
    sign: NDArray[np.int8]
    offset: Floats
    centre: Floats
    spread: Floats
    """Each column's root mean square about `centre`; not finite if an entry is not."""
    size: Floats
    """The same, or less where it is owed to a few outliers."""
    sums: Floats
    """The weighted sums of the centred rows: of those with a negative, then a positive sign."""
    cache: Cache = field(default_factory=Cache, kw_only=True)

    @classmethod
    def of(
        cls,
        matrix: Matrix,
        weight: Floats,
        *,
        sign: NDArray[np.int8] | None = None,
        offset: Floats | None = None,
        centred: bool = False,
        cache_size: float = Cache.size,
    ) -> Self:
        """Measure the columns in one pass."""
        height, width = matrix.shape
        sign = cls.filled(height, np.int8(1)) if sign is None else sign
        offset = cls.filled(height, np.float64(0)) if offset is None else offset
        unknown = np.zeros(width)
        rows = cls(matrix, weight, sign, offset, unknown, unknown, unknown, unknown)
        centre, typical, sums = rows.measure(centred)
        spread = np.sqrt(sums[2] / weight.sum())
        size = np.where(typical > _TIED * spread, np.minimum(spread, _OUTLYING * typical), spread)
        cache = Cache(cache_size)
        return replace(rows, centre=centre, spread=spread, size=size, sums=sums[:2], cache=cache)

    @staticmethod
    def filled(height: int, value: np.generic) -> NDArray[Any]:
        """A vector with the same value for every row."""
        return np.full(height, value)

    @property
    def most_drawn(self) -> int:
        """The largest sample that may be asked for."""
        return self.shape[0]

    def measure(self, centred: bool) -> tuple[Floats, Floats, Floats]:
        """The columns' `bulk`, and their `column_sums` about its centre."""
        centre, typical = bulk(self.matrix, self.weight, centred)
        return centre, typical, column_sums(self.matrix, self.weight, self.sign, centre)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def stored(self) -> int:
        """How many entries the matrix holds."""
        return self.matrix.size

    @property
    def is_dense(self) -> bool:
        return is_dense(self.matrix)

    @property
    def probe(self) -> Matrix:
        """The matrix in memory; or some of its rows, the outlying ones among them."""
        return self.matrix

    @cached_property
    def totals(self) -> Floats:
        """The weight of the rows with a negative, then a positive sign."""
        return loops.totals(self.weight, self.sign)

    def reweighted(self, weight: Floats) -> Self:
        """The same rows under other weights. The column statistics stay as they were."""
        return replace(self, weight=weight)

    def columns(self, kept: Indices) -> Self:
        """The same rows with only some columns, given in rising order. The last are remembered."""
        if (key := kept.tobytes()) not in self._narrowed:
            self._narrowed.clear()
            matrix = self.matrix.take(kept, axis=1) if self.is_dense else self.matrix[:, kept]
            self._narrowed[key] = replace(
                self, matrix=matrix, cache=Cache(), **self._statistics(kept)
            )
        return self._narrowed[key]

    @cached_property
    def _narrowed(self) -> dict[bytes, Self]:
        return {}

    def take(self, position: Indices) -> Matrix:
        """Some rows of the matrix, in memory."""
        return self.matrix[position]

    def pull(self, shares: Floats) -> Floats:
        """The sum of the centred rows, each times its sign, its weight and its share."""
        return self.pull_and_terms(shares)[0]

    def pull_and_terms(self, shares: Floats) -> Floats:
        """`pull`, and below it the same sum of sizes."""
        parts = over_blocks(loops.pull, self.matrix, self.weight * shares, self.sign, self.centre)
        return reduce(np.add, parts)

    def sum_of_undrawn(self, scan: Scan) -> Floats:
        """A scan's gradient without the rows that it drew, in one more pass."""
        shares = scan.active.copy()
        shares[scan.sample.position] = False
        weight = self.weight * shares
        return np.append(
            self.pull(shares), [weight @ self.sign, weight @ self.offset, weight.sum()]
        )

    def project(self, w: Floats) -> Floats:
        """The centred rows times `w`."""
        for key, narrow in self._narrowed.items():
            if np.count_nonzero(part := w[np.frombuffer(key, np.intp)]) == np.count_nonzero(w):
                return narrow.project(part)
        scores = np.empty(self.shape[0])
        over_blocks(loops.project, self.matrix, self.centre, w, scores)
        return scores

    def norm(self, w: Floats, order: float) -> float:
        return float(dnrm2(w)) if order == 2 else vector_norm(w, order)

    def gram(self, units: Floats, weight: Floats) -> Floats:
        """The weighted Gram matrix of the rows ``[(x - centre) * units, 1]``."""
        height, width = self.shape
        step = max(_BLOCK_ENTRIES * height // max(self.matrix.size, 1), width)
        check_square(width + 1)
        total = np.zeros((width + 1, width + 1))
        for start in range(0, height, step):
            part = weight[start : start + step]
            ones = np.ones(len(part))
            block = self.matrix[start : start + step]
            total += gram(standardized(block, self.centre, units, ones, ones[:, None]), part)
        return total

    def scan(self, coefficients: Floats, draw: Draw) -> Scan:
        """Evaluate the hinge sum, and draw rows by priority sampling.

        A row's chance grows with its weight and leverage and falls with its distance from the kink
        beyond the reach. So the nearest are certain to be drawn, and farther ones stand for many.
        """
        height, (size, reach, seed) = self.shape[0], draw
        key, importance = np.empty((2, height))  # first the residuals and the leverages
        data: tuple[Any, ...] = self.weight, self.sign, self.offset, self.centre, self._precision
        data += coefficients, key, importance
        active, emphasis = np.empty(height, bool), self._emphasis

        def block(*place: Any) -> Floats:
            sums, rows = loops.scan(*place, *data), slice(*place[-2:])
            own = self.weight[rows], self.sign[rows], key[rows], importance[rows], active[rows]
            loops.prioritize(*own, emphasis, reach, seed, rows.start)
            return sums

        sums = reduce(np.add, over_blocks(block, self.matrix))
        drawn, cut = _smallest(key, size)
        sample = self._take(drawn, np.minimum(importance[drawn] * cut, 1.0))
        return Scan(float(sums[-1]), sums[:-1], active, sample)

    def pilot(self, size: int) -> Scan:
        """A scan that knows no point: no row is active, and each sign keeps its total weight."""
        height, width = self.shape
        if size >= height:
            everything = np.flatnonzero(self.weight)
            sample = self._take(everything, np.ones(len(everything)))
            return Scan(0.0, np.zeros(width + 3), np.zeros(height, bool), sample)
        scan = self.scan(np.append(np.zeros(width + 2), -1.0), Draw(size))
        _, _, weight, sign, _, chance = scan.sample
        side, sure = (sign > 0).astype(np.intp), chance == 1
        known = loops.totals(weight * sure, sign)
        estimated = loops.totals(weight / chance * ~sure, sign)
        chance[~sure] *= estimated[side[~sure]] / (self.totals - known)[side[~sure]]
        return scan

    @cached_property
    def _emphasis(self) -> Floats:
        """Of a negative and a positive row, so that a rare class is drawn more."""
        return 1 / np.sqrt(np.where(self.totals > 0, self.totals, 1.0))

    @cached_property
    def _precision(self) -> Floats:
        """Weights on the squared entries of a row under which a usual leverage is about 1."""
        return 1 / (self.shape[1] * np.where(self.size > 0, self.size, np.inf) ** 2)

    def _statistics(self, kept: Indices) -> dict[str, Any]:
        return {name: getattr(self, name)[..., kept] for name in _COLUMN_STATISTICS}

    def _take(self, position: Indices, chance: Floats) -> Sample:
        parts = self.matrix, self.weight, self.sign, self.offset
        if len(position) < self.shape[0]:
            parts = tuple(part[position] for part in parts)  # type: ignore[assignment]
        return Sample(position, *parts, chance)


def _smallest(key: Floats, size: int) -> tuple[Indices, float]:
    """Where about so many of the smallest keys are, and the value below which they lie."""
    for stride in (1 + size // _KEYS_PROBED, 1):
        probe = key[::stride]
        cut = (
            np.partition(probe, size // stride)[size // stride]
            if size < len(key) - stride
            else np.inf
        )
        drawn = loops.below(key, cut)
        if 0.8 * size <= len(drawn) <= 1.25 * size:
            break
    return drawn, cut


def over_blocks(loop: Callable[..., Any], matrix: Matrix, *arguments: Any) -> list[Any]:
    """Run a row loop on threads, over blocks that do not depend on how many there are."""
    height, parts = matrix.shape[0], storage(matrix)
    step = -(-height // (1 + (matrix.size + 8 * height) // _BLOCK_ENTRIES))
    return thread_map(
        lambda start: loop(*parts, start, min(start + step, height), *arguments),
        range(0, height, step),
    )


def column_sums(matrix: Matrix, weight: Floats, sign: NDArray[np.int8], centre: Floats) -> Floats:
    """Weighted sums about `centre`: of the negative rows, the positive rows, and the squares."""
    return reduce(np.add, over_blocks(loops.moments, matrix, weight, sign, centre))


def bulk(matrix: Matrix, weight: Floats, centred: bool) -> tuple[Floats, Floats]:
    """From a few rows: each column's median if `centred`, and its median distance from that.

    Both are 0 for a sparse column with gaps, which cannot be shifted without filling them.
    """
    centre, typical = np.zeros((2, matrix.shape[1]))
    full: Any = (
        slice(None) if is_dense(matrix) else loops.full_columns(matrix.indices, matrix.indptr)
    )
    if not len(centre[full]):
        return centre, typical
    counted = np.flatnonzero(weight)
    rows = counted[:: 1 + len(counted) // _PROBE].copy()
    parts: tuple[Any, ...] = *storage(matrix), rows, full
    probe = matrix[rows] if is_dense(matrix) else loops.full_entries(*parts)
    if centred:
        centre[full] = np.sort(probe, axis=0)[len(probe) // 2]
    with np.errstate(invalid="ignore"):  # the spread reports entries that are not finite
        typical[full] = np.sort(np.abs(probe - centre[full]), axis=0)[len(probe) // 2]
    return centre, typical
