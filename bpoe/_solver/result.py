"""What a solve returns, and what a later solve can start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bpoe._core.types import Floats, Indices, Mask
from bpoe._solver.certificate import Lagrangian
from bpoe._stored import StoredError


class NormalizedDuals(NamedTuple):
    """Each row's multiplier as a share of its largest: `active`, amended at some positions."""

    active: Mask
    position: Indices
    amended: Floats

    def dense(self) -> Floats:
        shares = self.active.astype(float)
        shares[self.position] = self.amended
        return shares


class Point(NamedTuple):
    """Variables with their multipliers."""

    v: Floats
    beta: Floats
    """One for each row."""
    lam: Floats
    """One for each group; the objective's is 1."""
    nu: Floats
    """One for each equality."""
    deviations: Sequence[Floats] = ()
    """Where the Lagrangian's tangent planes touch the quadratic forms, if that is not at `v`."""


class SolverError(StoredError, RuntimeError):
    """The solver found no optimum of a problem that should have one."""

    __module__ = "bpoe"


@dataclass(frozen=True)
class Result:
    v: Floats
    value: float
    bound: float
    """Proved by the multipliers to be no more than the optimum."""
    gap: float
    """Infinite unless `v` `is_feasible`."""
    shares: Sequence[NormalizedDuals]
    """The multipliers of each hinge's rows."""
    group_multipliers: Floats
    inequality_multipliers: Floats
    equality_multipliers: Floats
    slopes: Floats
    """The bounds' multipliers: positive at a lower bound, negative at an upper one."""
    n_iter: int
    point: Point | None
    """The primal engine's own view of the solution, for a later solve to start from."""
    scale: float
    """What the gap is relative to, if the value is nearer to 0."""
    lagrangian: Lagrangian | None
    group_terms: Floats
    """The sum of the sizes of what makes up the objective, and each limit."""
    is_boxed: bool
    """Whether the bound, and so the gap, holds only in the problem's box."""
    held: Mask | None = None
    """The variables that the box holds back, if there are any."""
    is_feasible: bool = True
    limits: Floats | float = 0.0
    """The value of each at `v`."""
    method: str = ""
    """The one that found this result; see `solve`."""
    deviations: Sequence[Floats] = ()
    """Where the Lagrangian's tangent planes touch the quadratic forms."""


class Warm(NamedTuple):
    """What is known of a start that is near the optimum."""

    reach: float = 0.05
    """How far a typical residual is from its value at the optimum."""
    previous: Result | None = None
    """The result of a problem with the same constraints, whose multipliers are near too."""
    columns: Mask | None = None
    """Those that are likely to be in use. Alone they can meet the constraints."""
