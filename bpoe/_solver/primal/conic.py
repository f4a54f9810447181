"""Clarabel, for a curved subproblem so wide that only a sparse factorisation will do."""

from dataclasses import replace
from threading import Event

import clarabel
import numpy as np
from scipy import sparse

from bpoe._core.types import Floats
from bpoe._solver.primal.interrupt import interruptible
from bpoe._solver.primal.subproblem import Cone, Estimate, Subproblem
from bpoe._solver.result import Point

STEP_FRACTIONS = (0.95, 0.7)
"""Step lengths, in the order to try them."""
_TOLERANCE = 1e-12


def conic_estimate(subproblem: Subproblem, near: Floats, step_fraction: float) -> Estimate | None:
    """Solve the subproblem in variables scaled to the size of `near`; None if there is no optimum.

    `step_fraction` is the share of the way to the boundary that a step may go.
    """
    size = max(float(np.abs(near).max()), 1.0)
    stretch = np.append(np.full(len(near), size), 1.0)
    estimate = _solve(
        replace(
            subproblem,
            matrix=subproblem.matrix * size,
            linear=subproblem.linear * stretch,
            quadratic=subproblem.quadratic * size**2,
            equalities=subproblem.equalities * stretch,
        ),
        step_fraction,
    )
    return estimate and estimate._replace(
        point=estimate.point._replace(v=estimate.point.v * size), error=estimate.error * size
    )


def _solve(subproblem: Subproblem, step_fraction: float) -> Estimate | None:
    """Each hinge row gets a slack variable."""
    count, hinges, rows = len(subproblem.quadratic), len(subproblem.cap), len(subproblem.constant)
    powers = len(subproblem.cone.scale) if subproblem.cone and subproblem.cone.order != 2 else 0
    width = count + hinges + powers
    members = sparse.csr_array(
        (subproblem.cap, (subproblem.group, np.arange(hinges))),
        shape=(len(subproblem.linear), hinges),
    )
    groups = _beside(width, subproblem.linear[:, :-1], members)
    slacks = sparse.eye_array(hinges, width, k=count)
    blocks = [
        _beside(width, subproblem.matrix, -sparse.eye_array(rows, hinges)),
        -slacks,
        groups[1:],
        _beside(width, subproblem.equalities[:, :-1]),
    ]
    constants = [subproblem.constant, np.zeros(hinges), subproblem.linear[1:, -1]]
    signed = sum(map(len, constants))
    cones = [clarabel.NonnegativeConeT(signed), clarabel.ZeroConeT(len(subproblem.equalities))]
    if subproblem.cone:
        block, norm_cones = _norm_rows(subproblem.cone, width)
        blocks, cones = [*blocks, block], cones + norm_cones
    matrix = sparse.vstack(blocks, format="csc")
    right = np.zeros(matrix.shape[0])
    right[: signed + len(subproblem.equalities)] = -np.concatenate(
        [*constants, subproblem.equalities[:, -1]]
    )
    # Clarabel's tolerances are absolute, so the multipliers are brought to order one.
    unit = float(subproblem.cap.mean())
    quadratic = np.pad(subproblem.quadratic / unit, (0, width - count))
    solver = clarabel.DefaultSolver(
        sparse.diags_array(quadratic, format="csc"),
        groups[[0]].toarray()[0] / unit,
        matrix,
        right,
        cones,
        _settings(step_fraction),
    )
    is_over = Event()
    solver.set_termination_callback(lambda _: is_over.is_set())
    try:
        solution = interruptible(solver.solve, matrix.size)
    finally:
        is_over.set()
    x, slack, y = np.array(solution.x), np.array(solution.s), np.array(solution.z)
    if "Infeasible" in str(solution.status) or not np.isfinite(x).all():
        return None
    vanishing = slack[:signed] < y[:signed]
    beta, _, lam, nu, _ = np.split(
        y * unit, [rows, rows + hinges, signed, signed + len(subproblem.equalities)]
    )
    active = ~vanishing[rows : rows + hinges]
    on_kink = vanishing[:rows] & ~np.pad(active, (0, rows - hinges))
    point = Point(x[:count], beta, np.append(1.0, lam), nu)
    binding = np.append(False, vanishing[rows + hinges :])
    return Estimate(point, on_kink, active, binding, 1e-6 * (1 + np.abs(point.v).max()))


def _beside(width: int, *parts: object) -> sparse.csr_array:
    """The parts side by side, padded with zero columns to `width`."""
    joined = sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    joined.resize(joined.shape[0], width)
    return joined


def _norm_rows(cone: Cone, width: int) -> tuple[sparse.csr_array, list[object]]:
    """For p other than 2: ``|w_j| <= r_j**(1/p) * t**(1 - 1/p)`` and ``sum(r) <= t``."""
    order, scale = cone
    d = len(scale)
    select = sparse.diags_array(np.append(scale, np.ones(width - d)), format="csr")
    if order == 2:
        return -select[np.roll(np.arange(d + 1), 1)], [clarabel.SecondOrderConeT(d + 1)]
    r = np.arange(width - d, width)
    total = np.zeros((1, width))
    total[0, r], total[0, d] = 1.0, -1.0
    triples = np.column_stack([r, np.full(d, d), np.arange(d)]).ravel()
    cones = [clarabel.NonnegativeConeT(1), *[clarabel.PowerConeT(1 / order)] * d]
    return sparse.vstack([sparse.csr_array(total), -select[triples]], format="csr"), cones


def _settings(step_fraction: float) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.max_step_fraction = step_fraction
    settings.min_switch_step_length = 1e-3  # else it soon turns to a slower scaling, and stalls
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _TOLERANCE
    return settings
