"""Continuation in the level: to where the path meets an objective, as the multipliers converge.

Far from there the level jumps between rounds, by the model ``mass ~ level ** elasticity``
(a predictor step; Allgower and Georg, 1990). Close by, a penalty term holds the mass to what the
objective asks, and the level is its multiplier: ``level += stiffness * (wanted - mass)``, which is
the method of multipliers (Hestenes, 1969). While no multiplier is at its cap the path is a ray, and
scaling the state reaches the objective with neither.
"""

from dataclasses import dataclass
from math import copysign, exp, inf, log

from bpoe._solver.dual.objectives import Objective, Ridge, Shifted
from bpoe._solver.dual.state import State, Survey

_LONGEST = log(4.0)  # these three are in the level's logarithm
_SHORTEST = 0.04
_HELD_RANGE = 0.15
_DOUBT = 0.5  # a jump is cut short by this times the gap over the elasticity
_KICK = 0.1  # a penalty term adds at most this share of the level at a time
_STIFFEST = 1e12
_ROUGH = 0.03  # with a larger gap, the mass says little
_CLEARLY = 4.0  # a change of the mass is trusted if it is so many times the gaps
_OVERSHOOT = 1.6  # a jump is at most this times the one that the tangent gives
_HORIZON, _HALVINGS = 4.0, 11  # of the search for a jump


@dataclass
class PenaltyTerm:
    """Holds a sum of the multipliers to a target, as an augmented Lagrangian does.

    While the sum moves, the force on it falls by `stiffness` times the move.
    """

    stiffness: float = 0.0
    last: float = 0.0

    def force(self, shortfall: float, softest: float, level: float) -> float:
        """The force to add. The term stiffens while the sum will not budge."""
        is_stuck = shortfall != 0 and 0.9 < self.last / shortfall < 1.1
        changed = self.stiffness * (4.0 if is_stuck else 0.5)
        self.stiffness, self.last = min(max(changed, softest), _STIFFEST * softest), shortfall
        if self.stiffness * abs(shortfall) > _KICK * level:
            self.stiffness = _KICK * level / abs(shortfall)
        return self.stiffness * shortfall


class Continuation:
    def __init__(self, objective: Objective, most: float, tol: float) -> None:
        self.objective, self.most, self.tol = objective, most, tol
        self.penalty, self.is_held, self.origin, self.slack = PenaltyTerm(), False, 0.0, tol
        self.longest, self.last_jump = _LONGEST, 0.0
        self.last_point: tuple[float, Survey] | None = None
        self.wanted_mass = objective.mass if isinstance(objective, Shifted) else None
        self.strain = 0.0
        """The share by which the penalty term has to move the mass."""
        self.roughest, self.last_escape = inf, 0.0
        """The most that a round's error is taken to be for that, as a share of the level."""

    def plan(self, state: State, seen: Survey) -> float:
        """The level for the next round."""
        level = state.level
        self.penalty, self.is_held, self.strain = PenaltyTerm(), False, 0.0
        if mass := self.wanted_mass:
            near = _ROUGH if abs(seen.mass / mass - 1) < _ROUGH else _ROUGH**2
            is_far = seen.off_path > near and seen.violation > _ROUGH**2 * level
            if is_far and not self.origin:  # once held, it stays so, or the two rules could cycle
                return max(state.best_level(mass), level / exp(_LONGEST))
            self.is_held, self.origin = True, level
            self.strain = abs(self._shortfall(level, seen.mass, 0.0)) / mass
        if self.is_held or self.objective.has_fixed_level or not seen.is_capped:
            return level
        if self.objective.takes_all(self.most):
            space = state.space  # an outlier may stay out of reach, with the level above any score
            is_above = space.units is not None and level > 4 * self.most * space.squares.max()
            return level if seen.off_path > _ROUGH or is_above or state.is_full() else 2 * level
        if not (aim := self._aim(level, state.balanced_square(seen), seen)):
            return level
        jump, strain = aim
        if abs(jump) > _SHORTEST:
            self.longest *= 0.5 if jump * self.last_jump < 0 else 1.3
            self.longest = min(max(self.longest, _SHORTEST / 2), _LONGEST)
            self.last_jump, self.last_point = jump, (level, seen)
            if self.longest > _SHORTEST:
                return level * exp(min(max(jump, -self.longest), self.longest))
        self.is_held, self.origin, self.strain = True, level, abs(strain)
        return level

    def _aim(self, level: float, square: float, seen: Survey) -> tuple[float, float] | None:
        """The jump and the share of the mass that is lacking; None if it is too early to tell."""
        mass, off_path = seen.mass, seen.off_path
        elasticity = min(1.5 * (1 - seen.capped_mass / mass) + 0.01, 1.0)
        sharpness = abs(self.objective.sharpness(level, mass, square))
        if off_path > 0.3 * min(elasticity, max(sharpness, 1e-12), 0.2):
            return None
        self.slack = max(self.tol, 1e-3 * off_path)
        strain = self._shortfall(level, mass, square) / mass
        elasticity = self._measured(elasticity, level, seen)
        doubt = min(_DOUBT * off_path / max(min(elasticity, square / (level * mass)), 1e-9), 1.0)
        by_tangent = _OVERSHOOT * log(1 + strain) / elasticity
        jump = min(by_tangent, self._distance(level, mass, square, elasticity), key=abs)
        jump = copysign(max(abs(jump) - doubt, 0.0), jump)
        return None if abs(jump) <= _SHORTEST and doubt > _HELD_RANGE else (jump, strain)

    def rescale(self, state: State, seen: Survey) -> bool:
        """After a round: go along the ray, as far as the first cap. Returns whether it was one."""
        if isinstance(self.objective, Ridge) or seen.is_capped or not seen.mass:
            return False
        growth = self.objective.growth(seen.mass, state.balanced_square(seen))
        state.scale(min(growth, (1 + 1e-15) / float(state.box.shares(state.box.a).max())))
        return True

    def _measured(self, guess: float, level: float, seen: Survey) -> float:
        """The mass's elasticity in the level since the last jump, if that stands out from error."""
        if not self.last_point:
            return guess
        run, last = log(level / self.last_point[0]), self.last_point[1]
        if abs(run) <= max(_SHORTEST, _CLEARLY * (seen.off_path + last.off_path) / guess):
            return guess
        return min(max(log(seen.mass / last.mass) / run, 1e-3), 1.0)

    def _distance(self, level: float, mass: float, square: float, elasticity: float) -> float:
        """The jump to the objective, if the mass goes as that power of the level."""
        low, high, power = -_HORIZON, _HORIZON, 1 + elasticity
        for _ in range(_HALVINGS):
            jump = (low + high) / 2
            moved = mass * exp(elasticity * jump)
            grown = square + 2 * level * mass * elasticity / power * (exp(power * jump) - 1)
            is_beyond = moved > self.most or self.objective.is_beyond(moved, grown)
            low, high = (low, jump) if is_beyond else (jump, high)
        return (low + high) / 2

    def _shortfall(self, level: float, mass: float, square: float) -> float:
        low, high = self.objective.window(level, mass, max(square, 0.0), self.slack)
        if min(low, self.most * (1 - 1e-14)) <= mass <= high:
            return 0.0
        return min((low + high) / 2, self.most) - mass

    def adjust(
        self, level: float, mass: float, square: float, softest: float
    ) -> tuple[float, bool]:
        """Within a round: the level to go on from, and whether that is the one given."""
        if not self.is_held:
            return level, True
        if (clipped := self.clipped(level)) != level:
            if (level - clipped) * self.last_escape < 0:  # rough rounds have missed it both ways
                self.roughest = min(self.roughest, 1.0) / 10
            self.is_held, self.penalty, self.last_escape = False, PenaltyTerm(), level - clipped
            return clipped, False
        shortfall = self._shortfall(level, mass, square)
        return level + self.penalty.force(shortfall, softest, level), not shortfall

    def clipped(self, level: float) -> float:
        """Farther than this, the rows that the round leaves out would have a say."""
        if not self.is_held:
            return level
        return min(max(level, self.origin / exp(_HELD_RANGE)), self.origin * exp(_HELD_RANGE))
