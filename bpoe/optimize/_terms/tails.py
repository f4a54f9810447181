"""The terms on scenarios. They do not copy them, and read them each time they are used."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.frames import is_lazy_table
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.options import read_number, read_probability
from bpoe._inputs.ratios import normalised_level
from bpoe._measures.functions import tail
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.scenarios import Scenarios, read_scenarios
from bpoe.optimize._inputs.variables import Variables
from bpoe.optimize._inputs.worst_of import read_drawdowns, read_series_system
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._terms.algebra import Constraint, Sum, Term
from bpoe.optimize._terms.reading import Limit, Measured, Reading, no_limit

_WHOLE = 1 - 1e-9  # of a scenario; the rest is the rounding of 1 - alpha

_FAR = 1e3  # times the losses' range


@documented
@dataclass(frozen=True, eq=False, repr=False)
class Mean(Term):
    """The mean of ``losses @ x + offset``. The mean gain is ``-Mean(losses)``.

    Parameters
    ----------
    %(losses)s
    %(offset)s
    %(sample_weight)s

    Examples
    --------
    >>> Mean([[4, -2], [-2, 2]])([1, 1])
    1.0
    """

    __module__ = "bpoe.optimize"
    _is_linear = True

    losses: Any
    _: KW_ONLY
    offset: Any = None
    sample_weight: Any = None

    def _tables(self) -> tuple[Any, ...]:
        return (self.losses,)

    def _read(self, variables: Variables) -> Reading:
        found = variables.scenarios(read_scenarios, self.losses, self.sample_weight, self.offset)

        def measure(x: Floats) -> Measured:
            mean = found.mass * found.mean_loss(x)
            return Measured(mean, mean_loss=mean)

        return Reading(Risk(found.mass * found.means, found.mass * found.level), measure)

    def __repr__(self) -> str:
        return "Mean(...)"


@documented
@dataclass(frozen=True, eq=False, repr=False)
class Superquantile(Term):
    """The superquantile (CVaR) of ``losses @ x + offset``.

    Parameters
    ----------
    %(losses)s
        %(modes)s
    %(alpha)s
    %(offset)s
    %(sample_weight)s

    Examples
    --------
    >>> Superquantile([[4, -2], [-2, 2], [-1, -1], [-3, -1]], 0.5)([1, 0])
    1.5
    """

    __module__ = "bpoe.optimize"

    losses: Any
    alpha: float
    _: KW_ONLY
    offset: Any = None
    sample_weight: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", read_probability("alpha", self.alpha))

    def _tables(self) -> tuple[Any, ...]:
        return (self.losses,)

    def _read(self, variables: Variables) -> Reading:
        return _superquantile(self, _scenarios(self, variables))

    def __repr__(self) -> str:
        return f"Superquantile(..., {self.alpha:.12g})"


@documented
@dataclass(frozen=True, eq=False, repr=False)
class Drawdown(Term):
    """The superquantile of the drawdowns (CDaR). Level 1 is the greatest drawdown.

    A drawdown is how far the running sum of ``losses @ x``, which starts at 0, has risen above its
    least value so far. Returns are added, not compounded.

    Parameters
    ----------
    losses : array-like of shape (periods, variables)
        The loss of one unit of each variable in each period, the earliest first. A time index
        must not run backwards.
    %(alpha)s

    Examples
    --------
    >>> Drawdown([[1], [-3], [2], [2], [-1]], 1)([1])
    4.0
    """

    __module__ = "bpoe.optimize"

    losses: Any
    alpha: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", read_probability("alpha", self.alpha))

    def _tables(self) -> tuple[Any, ...]:
        return (self.losses,)

    def _read(self, variables: Variables) -> Reading:
        risk, measure, _ = _superquantile(self, variables.scenarios(read_drawdowns, self.losses))
        return Reading(risk, lambda x: measure(x)._replace(mean_loss=None))

    def __repr__(self) -> str:
        return f"Drawdown(..., {self.alpha:.12g})"


@documented
@dataclass(frozen=True, eq=False, repr=False)
class Bpoe(Term):
    """The upper bPOE of ``losses @ x + offset`` at a threshold.

    It is not convex, so it stands alone: as the whole objective, or in ``Bpoe(...) <= p``. That
    constraint is on the lower bPOE, which is 0 where the worst loss equals the threshold.

    Parameters
    ----------
    %(losses)s
        %(modes)s
    threshold : float
        The loss that counts as failure.
    %(offset)s
    %(sample_weight)s

    Examples
    --------
    >>> Bpoe([[4, -2], [-2, 2], [-1, -1], [-3, -1]], 1.5)([1, 0])
    0.5
    """

    __module__ = "bpoe.optimize"

    losses: Any
    threshold: float
    _: KW_ONLY
    offset: Any = None
    sample_weight: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", read_number("threshold", self.threshold))

    def _tables(self) -> tuple[Any, ...]:
        return (self.losses,)

    def _as_sum(self) -> Sum:
        raise ValueError(
            f"{self!r} is not convex, so it stands alone: as the whole objective, or in <= p. "
            "Keep the other terms as constraints, or add a Superquantile to them in its place."
        )

    def __le__(self, bound: Any) -> Constraint:
        if not isinstance(bound, Term):
            bound = read_probability(f"the bound on {self!r}", bound)
        return Constraint(self, "<=", bound)

    def _read(self, variables: Variables, budget: float | None = None) -> Reading:
        """No risk stands for it."""
        measure = partial(_bpoe, _scenarios(self, variables), self.threshold, budget)
        return Reading(no_limit(variables.width), measure)

    def _limit(self, variables: Variables, bound: float) -> Limit:
        scenarios, (nothing, bpoe, _) = _scenarios(self, variables), self._read(variables)
        if bound >= min(scenarios.mass, 1):
            return Limit(nothing, bpoe)
        probability = bound / scenarios.mass

        def measure(x: Floats) -> Measured:
            doubts = _doubts(f"{self!r} <= {bound:g}", scenarios, probability, x)
            return bpoe(x)._replace(doubts=doubts)

        def slope(found: Measured) -> float:
            assert found.tail
            return float((found.tail.superquantile - found.tail.quantile) / (bound or np.inf))

        def clearance(x: Floats) -> float:
            return scenarios.rounding_at(self.threshold, scenarios.losses(x), x)

        risk = Risk.superquantile(scenarios, probability).less(self.threshold)
        return Limit(risk, measure, slope, clearance)

    def _scenarios(self, variables: Variables) -> Scenarios:
        return _scenarios(self, variables)

    def __repr__(self) -> str:
        return f"Bpoe(..., {self.threshold:g})"


def _scenarios(term: Superquantile | Bpoe, variables: Variables) -> Scenarios:
    losses = term.losses
    is_shaped = hasattr(losses, "shape") and not is_lazy_table(losses)
    has_modes = len(losses.shape) == 3 if is_shaped else _are_nested_thrice(losses)
    read = read_series_system if has_modes else read_scenarios
    return variables.scenarios(read, losses, term.sample_weight, term.offset)


def _are_nested_thrice(losses: Any) -> bool:
    return isinstance(losses, list | tuple) and as_numbers(losses[:1], "losses").ndim == 3


def _superquantile(term: Superquantile | Drawdown, scenarios: Scenarios) -> Reading:
    level = float(normalised_level(term.alpha, scenarios.mass))

    def measure(x: Floats) -> Measured:
        found = tail(scenarios.losses(x), alpha=level, sample_weight=scenarios.sample_weight)
        if level != term.alpha:
            found = replace(found, probability=1 - term.alpha)
        doubts = _doubts(term, scenarios, 1 - level, x)
        return Measured(found.superquantile, found, scenarios.mass * scenarios.mean_loss(x), doubts)

    return Reading(Risk.superquantile(scenarios, 1 - level), measure)


def _bpoe(scenarios: Scenarios, threshold: float, budget: float | None, x: Floats) -> Measured:
    """What the columns share under a budget is left out of the sums, whose digits it would take."""
    common = 0.0 if budget is None else Risk(scenarios.rows.centre).common
    shift, losses = common * (budget or 0.0), scenarios.losses(x, common)
    room = threshold - shift
    if not shift and scenarios.rounding_at(threshold, losses, x):
        losses = scenarios.plain_losses(x)
    elif not shift and abs(threshold) > _FAR * np.ptp(losses):  # and so is what the rows share
        losses, room = scenarios.centred_losses(x), scenarios.room(threshold, x)
        shift = threshold - room
    found = tail(losses, threshold=room, sample_weight=scenarios.sample_weight)
    fields = "quantile", "upper_quantile", "superquantile"
    moved = {name: getattr(found, name) + shift for name in fields}
    found = replace(found, probability=min(scenarios.mass * found.probability, 1.0), **moved)
    return Measured(found.probability, found, scenarios.mass * scenarios.mean_loss(x))


def _doubts(name: object, scenarios: Scenarios, probability: float, x: Floats) -> tuple[str, ...]:
    """A tail of probability 0 asks for the worst scenario, and gets it."""
    weight, mass = scenarios.rows.weight, probability * scenarios.total
    if not 0 < mass < _WHOLE * weight.max():
        return ()
    losses = scenarios.losses(x)
    worst = weight[losses == losses.max(where=weight > 0, initial=-np.inf)].max()
    if mass >= _WHOLE * worst:
        return ()
    return (
        f"The tail of {name} holds less than one scenario: {mass / worst:.2g} of the worst of "
        f"{len(weight):,}. So only that scenario counts, and the true risk may be many times "
        "larger. Use more scenarios, importance sampling with LikelihoodRatios, or a wider tail.",
    )
