"""A law cut into panels that are each easy to integrate or sum, with running totals from the top.

Only the density is trusted far out: for many laws scipy takes the survival function as one minus
the distribution function, which has seven digits left at level 1 - 1e-9.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe._core.types import Floats, Integers
from bpoe._measures.distributions.law import Analytic, Beyond, Source
from bpoe._measures.distributions.panels import Sums

BATCH = 8  # doublings of the distance from the median that are tried at a time
MOST_ROUNDS = 40
MOST_SPLIT = 20_000  # panels in one round; more mean that the density is noise
NOTHING = 1e-290
# A panel's allowed error: a share of the probability from there up, and an absolute amount.
STRICT, LENIENT = (1e-12, NOTHING), (2e-11, 1e-22)


class Remainder(NamedTuple):
    """What lies past the last panel, where each doubling holds `ratio` of the one before."""

    mass: float = 0.0
    part: float = 0.0
    ratio: float = 0.0


class Table(Analytic):
    """A law with no closed form."""

    mass_tolerance: float  # how far from 1 the total may be

    def __init__(self, source: Source) -> None:
        self.source = source
        first, median, third = source.ppf(np.array([0.25, 0.5, 0.75]))
        self.scale = max(third - first, float(np.diff(self.snap(median + np.array([0, 1e-9])))[0]))
        downwards, under = self._reach(median, -1)
        upwards, self._over = self._reach(median, 1)
        edges = np.unique(np.concatenate([downwards, upwards]))
        self.edges, sums = self._refine(edges, under.mass + self._over.mass)
        self.masses = _from_top(sums.mass, self._over.mass)
        self._total = self.masses[0] + under.mass
        self._check(sums)
        self.masses /= self._total
        parts = self.edges[:-1] * sums.mass + sums.moment
        self._parts = _from_top(parts, self._over.part) / self._total
        steps = np.diff(self.edges) * self.masses[1:] + sums.moment / self._total
        self._excesses = _from_top(steps, self._over.part - self.edges[-1] * self._over.mass)
        self.mean = np.inf if self._over.part == np.inf else self._parts[0] + under.part

    @abstractmethod
    def sums(self, start: Floats, stop: Floats) -> Sums:
        """The sums over each panel."""

    @abstractmethod
    def snap(self, points: Floats) -> Floats:
        """The nearest points at or above these that may be a panel's edge."""

    @property
    def floor(self) -> float:
        """The lowest edge."""
        return self.source.low

    def beyond(self, points: Floats) -> Beyond:
        inside, edge, mass, moment = self._up_to_edge(points)
        mass, part = self.masses[edge] + mass, self._parts[edge] + inside * mass + moment
        doublings = np.where(points > inside, np.log2(np.abs(points / inside)), 0.0)
        return mass * self._over.ratio**doublings, part * (2 * self._over.ratio) ** doublings

    def excess(self, points: Floats) -> Floats:
        """Summed from positive terms, so that it keeps its digits close to an upper end."""
        inside, edge, _, moment = self._up_to_edge(points)
        excess = self._excesses[edge] + (self.edges[edge] - inside) * self.masses[edge] + moment
        return np.where(points == inside, excess, super().excess(points))

    def _up_to_edge(self, points: Floats) -> tuple[Floats, Integers, Floats, Floats]:
        """The nearest points in the table, their next edges, and the mass and moment up to them."""
        inside = np.clip(points, self.edges[0], self.edges[-1])
        edge = np.searchsorted(self.edges, inside)
        is_cut, sums = inside < self.edges[edge], np.zeros((3, len(points)))
        sums[:, is_cut] = self.sums(inside[is_cut], self.edges[edge[is_cut]])
        return inside, edge, sums[0] / self._total, sums[1] / self._total

    def bracket(self, masses: Floats) -> tuple[Floats, Floats]:
        """The panel in which the probability beyond a point falls to each of `masses`."""
        edge = np.searchsorted(-self.masses, -masses).clip(1, len(self.edges) - 1)
        return self.edges[edge - 1], self.edges[edge]

    def _reach(self, median: float, side: int) -> tuple[Floats, Remainder]:
        """Edges that double outwards until the law ends, vanishes or settles into a power."""
        end = self.source.high if side > 0 else self.floor
        edges = np.array([median])
        while True:
            doublings = len(edges) - 1 + np.arange(BATCH)
            further = self.snap(median + side * self.scale * 2.0**doublings)
            edges = np.append(edges, further.clip(self.floor, self.source.high))
            if edges[-1] == end:
                return edges, Remainder()
            if np.isfinite(end):
                continue
            last = edges[-4:]
            start, stop = np.sort([last[:-1], last[1:]], axis=0)
            mass, moment, _ = self.sums(start, stop)
            if not mass[-1] > NOTHING and self._holds_little(edges[-1], side):
                return edges, Remainder()
            before, ratio = mass[1:] / mass[:-1]
            is_power = len(edges) > 60 and abs(ratio / before - 1) < 1e-12 and mass[-1] < 1e-20
            if is_power or not abs(edges[-1]) < 1e290:
                return edges, _remainder(mass[-1], start[-1] * mass[-1] + moment[-1], ratio)

    def _holds_little(self, edge: float, side: int) -> bool:
        """Whether a stretch with no density is the end of the law, and not a gap in it."""
        if abs(edge) > 1e12 * self.scale:
            return True
        beyond = float(self.source.sf(np.array(edge)))
        return not 1e-13 < (beyond if side > 0 else 1 - beyond) < 0.5

    def _refine(self, edges: Floats, outside: float) -> tuple[Floats, Sums]:
        """Split panels in four until each is accurate and no probability is missing."""
        sums = self.sums(edges[:-1], edges[1:])
        for done in range(MOST_ROUNDS):
            # What splitting has not soon made smooth is often the rounding in scipy's formula.
            is_bad = _is_inaccurate(sums, *(STRICT if done < 4 else LENIENT))
            missing = 1 - outside - sums.mass.sum()
            if not is_bad.any() and missing > 1e-11:  # a narrow peak fell between the nodes
                is_bad = -np.diff(self.source.sf(edges)) - sums.mass > missing / 100
            starts, widths = edges[:-1][is_bad, None], np.diff(edges)[is_bad, None]
            finer = np.union1d(edges, self.snap(starts + widths * np.array([0.25, 0.5, 0.75])))
            if not 0 < len(finer) - len(edges) <= 3 * MOST_SPLIT:
                break
            parent = np.searchsorted(edges, finer[:-1], "right") - 1
            table, is_new = np.array(sums)[:, parent], is_bad[parent]
            table[:, is_new] = self.sums(finer[:-1][is_new], finer[1:][is_new])
            edges, sums = finer, Sums(*table)
        return edges, sums

    def _check(self, sums: Sums) -> None:
        is_whole = abs(self._total - 1) < self.mass_tolerance
        if not is_whole or _is_inaccurate(sums, self.mass_tolerance, 1e-18).any():
            raise inexact(self.source.name)


def inexact(name: str) -> ValueError:
    """The error for a law that cannot be tabulated."""
    return ValueError(
        f"losses is a distribution ({name}) whose density, as scipy gives it, is too inexact to "
        "integrate or does not total 1; pass a sample drawn from it instead"
    )


def _from_top(terms: Floats, last: float) -> Floats:
    return np.cumsum(np.append(terms, last)[::-1])[::-1]


def _is_inaccurate(sums: Sums, relative: float, absolute: float) -> NDArray[np.bool_]:
    upwards = _from_top(np.nan_to_num(sums.mass, posinf=0.0), 0.0)[:-1]
    return ~(sums.error <= relative * upwards + absolute)


def _remainder(mass: float, part: float, ratio: float) -> Remainder:
    """Sum the geometric series that follow a last panel. The mean's diverges from ratio 1/2."""
    growth = 2 * ratio / (1 - 2 * ratio) if 2 * ratio < 1 - 1e-11 else np.inf
    return Remainder(mass * ratio / (1 - ratio), part * growth, ratio)
