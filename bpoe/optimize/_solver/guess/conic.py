"""A guess by Clarabel: for any p-norm, and as a second opinion where the first method stalls."""

from dataclasses import replace
from threading import Event

import clarabel
import numpy as np
from scipy import sparse

from bpoe.optimize._solver.interrupt import interruptible
from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.program import Cone, Guess, Point, Program

BOLDNESS = (0.95, 0.7)
"""Step lengths, in the order to try them."""
_TOLERANCE = 1e-12


def conic_guess(program: Program, near: Floats, boldness: float) -> Guess | None:
    """Solve the program in variables scaled to the size of `near`; None if there is no optimum.

    `boldness` is the share of the way to the boundary that a step may go.
    """
    size = max(float(np.abs(near).max()), 1.0)
    stretch = np.append(np.full(len(near), size), 1.0)
    guess = _solve(
        replace(
            program,
            matrix=program.matrix * size,
            linear=program.linear * stretch,
            quadratic=program.quadratic * size**2,
            equalities=program.equalities * stretch,
        ),
        boldness,
    )
    return guess and guess._replace(
        point=guess.point._replace(v=guess.point.v * size), error=guess.error * size
    )


def _solve(program: Program, boldness: float) -> Guess | None:
    """Each hinge row gets a slack variable."""
    count, hinges, rows = len(program.quadratic), len(program.cap), len(program.constant)
    powers = len(program.cone.scale) if program.cone and program.cone.order != 2 else 0
    width = count + hinges + powers
    members = sparse.csr_array(
        (program.cap, (program.group, np.arange(hinges))), shape=(len(program.linear), hinges)
    )
    groups = _beside(width, program.linear[:, :-1], members)
    slacks = sparse.eye_array(hinges, width, k=count)
    blocks = [
        _beside(width, program.matrix, -sparse.eye_array(rows, hinges)),
        -slacks,
        groups[1:],
        _beside(width, program.equalities[:, :-1]),
    ]
    constants = [program.constant, np.zeros(hinges), program.linear[1:, -1]]
    signed = sum(map(len, constants))
    cones = [clarabel.NonnegativeConeT(signed), clarabel.ZeroConeT(len(program.equalities))]
    if program.cone:
        block, norm_cones = _norm_rows(program.cone, width)
        blocks, cones = [*blocks, block], cones + norm_cones
    matrix = sparse.vstack(blocks, format="csc")
    right = np.zeros(matrix.shape[0])
    right[: signed + len(program.equalities)] = -np.concatenate(
        [*constants, program.equalities[:, -1]]
    )
    # Clarabel's tolerances are absolute, so the multipliers are brought to order one.
    unit = float(program.cap.mean())
    quadratic = np.pad(program.quadratic / unit, (0, width - count))
    solver = clarabel.DefaultSolver(
        sparse.diags_array(quadratic, format="csc"),
        groups[[0]].toarray()[0] / unit,
        matrix,
        right,
        cones,
        _settings(boldness),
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
        y * unit, [rows, rows + hinges, signed, signed + len(program.equalities)]
    )
    active = ~vanishing[rows : rows + hinges]
    on_kink = vanishing[:rows] & ~np.pad(active, (0, rows - hinges))
    point = Point(x[:count], beta, np.append(1.0, lam), nu)
    binding = np.append(False, vanishing[rows + hinges :])
    return Guess(point, on_kink, active, binding, 1e-6 * (1 + np.abs(point.v).max()))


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


def _settings(boldness: float) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.max_step_fraction = boldness
    settings.min_switch_step_length = 1e-3  # else it soon turns to a slower scaling, and stalls
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _TOLERANCE
    return settings
