"""The inner solve: which method estimates a subproblem's optimum, and how far it is followed."""

from collections.abc import Iterator

import numpy as np

from bpoe._core.capacity import check_square
from bpoe._solver.primal import augmented_lagrangian
from bpoe._solver.primal.interior_point import InteriorPoint
from bpoe._solver.primal.qr_interior_point import QrInteriorPoint
from bpoe._solver.primal.sampled import SampledProblem
from bpoe._solver.primal.step import InnerStart, Settings, Step, certified
from bpoe._solver.primal.subproblem import Estimate, Progress
from bpoe._solver.result import Point

_GAPS = (1e-6, 1e-9, 1e-11, 1e-14)  # relative gaps at which to try the finish
_EXACT = 1e-13  # a relative gap that is all but rounding error
_BOOSTS = (1.0, 1e7, 1e14)  # of the first multipliers
_SETTLED = 1e-4  # with a larger relative gap, an iterate still shows its generous start
_TRIES = 12  # steps at the end of the central path


def estimates(
    sampled: SampledProblem, starts: list[InnerStart], settings: Settings, is_careful: bool
) -> Iterator[Estimate | Step]:
    """Ever closer estimates to finish, or a step that needs no finish."""
    subproblem = sampled.subproblem
    check_square(subproblem.matrix.shape[1])
    if augmented_lagrangian.suits(subproblem) and settings.allows("augmented lagrangian"):
        yield from _lagrangian_estimates(sampled, starts[0], settings)
    if subproblem.cone is None and settings.allows("interior point"):
        for start in starts:
            yield from _interior_estimates(sampled, start, settings)
    if settings.allows("qr interior point", is_careful or not len(sampled.weighted_rows)):
        yield from qr_estimates(sampled, starts[-1].point, settings)


def qr_estimates(
    sampled: SampledProblem, start: Point, settings: Settings
) -> Iterator[Estimate | Step]:
    """A run that stalls has started too small, so the next starts larger."""
    for boost in _BOOSTS:
        iterate, tries = QrInteriorPoint(sampled.subproblem, start, sampled.far_sides(), boost), 0
        for progress in iterate.steps():
            if (
                progress.gap < _SETTLED * settings.size(progress.value)
                or progress.value <= settings.floor
            ):
                yield from _early_ends(sampled, iterate, progress, settings)
            is_at_end = progress.complementarity <= 1e-14 * iterate.size
            if is_at_end or progress.complementarity <= 1e-11 * settings.size(progress.value):
                yield _as_it_is(iterate.ahead)
            if (tries := tries + is_at_end) > 1:
                yield _as_it_is(iterate.point)
            if tries == _TRIES:
                return
        start = iterate.point
        if not np.isfinite(np.concatenate(start[:4])).all():
            return
        yield _as_it_is(start)


def _as_it_is(point: Point) -> Estimate:
    """An estimate that no finish would improve."""
    none = np.zeros(len(point.beta), bool)
    return Estimate(
        point, none, none, point.lam > 0, 0.0, is_first=True, is_last=False, is_exact=True
    )


def _lagrangian_estimates(
    sampled: SampledProblem, start: InnerStart, settings: Settings
) -> Iterator[Estimate | Step]:
    iterate = augmented_lagrangian.AugmentedLagrangian(
        sampled.subproblem, start.point, start.width, sampled.far_sides()
    )
    last = np.inf
    for progress in iterate.steps():
        relative = progress.gap / settings.size(progress.value)
        yield from _early_ends(sampled, iterate, progress, settings)
        is_slow = last / 10 < relative <= min(settings.tol / 1000, _GAPS[1])
        if relative <= _EXACT or is_slow or last <= relative <= _GAPS[1]:
            yield iterate.estimate()._replace(is_first=True, is_last=False)
            iterate.settle()
            yield iterate.estimate()
            return
        last = relative


def _interior_estimates(
    sampled: SampledProblem, start: InnerStart, settings: Settings
) -> Iterator[Estimate | Step]:
    subproblem, gaps = sampled.subproblem, list(_GAPS)
    iterate = InteriorPoint(subproblem, start.point, start.mu, sampled.far_sides())
    for progress in iterate.steps():
        value, relative = progress.value, progress.gap / settings.size(progress.value)
        yield from _early_ends(sampled, iterate, progress, settings)
        if relative <= gaps[0]:
            estimate = iterate.estimate()._replace(
                is_first=len(gaps) == len(_GAPS), is_last=relative <= gaps[-1]
            )
            # More rows on the kink than variables is either degeneracy or too early an estimate.
            is_early = relative > _GAPS[1] and estimate.on_kink.sum() > len(estimate.point.v)
            if estimate.is_last or not (is_early or value >= settings.cutoff):
                gaps = [gap for gap in gaps if gap < relative]
                yield estimate
            if not gaps:
                break
    if gaps and (len(gaps) < len(_GAPS) or not len(sampled.weighted_rows)):
        yield iterate.estimate()


def _early_ends(
    sampled: SampledProblem,
    iterate: InteriorPoint | augmented_lagrangian.AugmentedLagrangian | QrInteriorPoint,
    progress: Progress,
    settings: Settings,
) -> Iterator[Step]:
    """The iterate itself, where it is on the floor or a closer one would be of no use."""
    value, relative = progress.value, abs(progress.gap) / settings.size(progress.value)
    if value <= settings.floor:
        step = certified(sampled, iterate.point, settings)
        if step.settled and step.value <= settings.floor:
            yield step
    # Past this gap, an estimate would only fit the noise of its sample more closely.
    is_enough = relative < (1e-9 if value >= settings.cutoff else settings.rough)
    is_enough |= value - 2 * abs(progress.gap) > settings.cutoff and relative < 1e-3
    if max(progress.gap, _EXACT * abs(value)) < progress.crossed or is_enough:
        yield Step(iterate.point, value, 2 * progress.infeasibility)
