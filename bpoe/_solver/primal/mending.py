"""Small changes to multipliers whose slopes are nearly forgiven. The certificate judges each."""

import numpy as np

from bpoe._solver.certificate import Lagrangian, minima
from bpoe._solver.cholesky import PivotedCholesky
from bpoe._solver.primal.sampled import SampledProblem
from bpoe._solver.result import Point

_TRACE = 1e-14  # of the largest slope's terms


def without_traces(sampled: SampledProblem, point: Point, lagrangian: Lagrangian) -> Point | None:
    """A slope whose only term is a multiplier that should be 0 is never forgiven."""
    least = _TRACE * np.abs(lagrangian.terms * sampled.scaling.units)[:-1].max()
    beta, lam, nu = point.beta.copy(), point.lam.copy(), point.nu.copy()
    constraints = beta[len(sampled.subproblem.cap) :], lam[1:], nu
    traces = [(each != 0) & (np.abs(each) < least) for each in constraints]
    for multipliers, is_trace in zip(constraints, traces, strict=True):
        multipliers[is_trace] = 0.0
    return point._replace(beta=beta, lam=lam, nu=nu) if any(map(np.any, traces)) else None


def with_turned_tangent(
    sampled: SampledProblem, point: Point, lagrangian: Lagrangian
) -> Point | None:
    """Any tangent plane lies below a quadratic form, so choose one that cancels the slopes."""
    scaling = sampled.scaling
    if not scaling.forms or (minima(scaling.problem, lagrangian) > -np.inf).all():
        return None
    k = int(np.argmax([point.lam[form.group] * form.matrix.trace() for form in scaling.forms]))
    form, deviations = scaling.forms[k], [r.copy() for r in point.deviations]
    is_inside = (scaling.lower < point.v) & (point.v < scaling.upper)
    free = np.flatnonzero(is_inside[: len(form.matrix)])
    if not (len(free) and point.lam[form.group]):
        return None
    slopes = (lagrangian.slope * scaling.units)[free] / (2 * point.lam[form.group])
    deviations[k][free] -= PivotedCholesky(form.matrix[np.ix_(free, free)]).solve(slopes)
    return point._replace(deviations=deviations)
