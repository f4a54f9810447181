"""Which methods turn a guess into the exact optimum, and in what order."""

from collections.abc import Iterator

import numpy as np

from bpoe.optimize._solver.finish.polish import polish
from bpoe.optimize._solver.finish.vertex import simplex
from bpoe.optimize._solver.program import Guess, Point, Program

_FEW_ROWS = 500  # in a simplex finish; thousands on the kink would take it seconds


def finishes(program: Program, guess: Guess) -> Iterator[Point]:
    """Candidates for the exact optimum, the likeliest first."""
    point, size = guess.point, 1 + np.abs(guess.point.v).max()
    radius, most = 3 * guess.error + 1e-9 * size, max(8 * len(point.v), _FEW_ROWS)
    if guess.is_exact:
        yield point
        if guess.is_first:
            return
    if guess.is_first:
        most = min(most, int(1.5 * guess.on_kink[: len(program.cap)].sum()) + 8)
    if program.is_linear and (vertex := simplex(program, point, radius, most, guess.on_kink)):
        yield vertex
    polished = polish(program, guess)
    if polished and np.abs(polished.v).max() < 10 * size:
        yield polished
    if program.is_linear and guess.is_last and (vertex := simplex(program, point, radius)):
        yield vertex
