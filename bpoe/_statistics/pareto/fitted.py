"""A sample with a fitted tail."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core import cuts
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._inputs.options import read_number
from bpoe._measures.empirical import Empirical
from bpoe._measures.goals import tail_goals
from bpoe._measures.methods import Measures
from bpoe._measures.one_sample import read_sample
from bpoe._measures.tail import Tail
from bpoe._statistics.pareto.intervals import interval
from bpoe._statistics.pareto.law import Pareto
from bpoe._statistics.pareto.likelihood import Likelihood
from bpoe._statistics.pareto.threshold import FEWEST, FEWEST_DISTINCT, automatic_threshold
from bpoe._stored import State


class ParetoTail(Measures):
    """A sample up to a threshold, and a fitted generalised Pareto law above it; see `fit_tail`.

    The four measures, `tail`, `confidence_interval` and the plots take it in place of losses. It
    keeps its own copy of the sample.

    Attributes
    ----------
    threshold : float
        Where the fitted law starts.
    shape, scale : float
        Those of ``scipy.stats.genpareto``. A positive shape is a tail that falls like the power
        ``-1 / shape``, with an infinite mean from 1 up. A negative one has a greatest loss.
    count, size : int
        The number of losses above the threshold, and in the whole sample.
    """

    __module__ = "bpoe"

    def __init__(
        self,
        losses: Any,
        *,
        threshold: float | None = None,
        nan_policy: Literal["raise", "omit"] = "raise",
    ) -> None:
        self._losses = read_sample(losses, None, nan_policy, "fit a tail")[0]
        if (farthest := max(self._losses.max(), -self._losses.min())) > 1e300:
            raise ValueError(f"losses must be at most 1e300 in size to fit a tail, got {farthest}")
        if threshold is None:
            threshold = automatic_threshold(np.sort(self._losses)[::-1])
        self.threshold = read_number("threshold", threshold)
        excesses = np.sort(self._losses[self._losses > self.threshold]) - self.threshold
        self.count, self.size = len(excesses), len(self._losses)
        if (distinct := len(np.unique(excesses))) < FEWEST_DISTINCT or self.count < FEWEST:
            raise ValueError(
                f"threshold {self.threshold} leaves too few excesses: a fit takes {FEWEST} of "
                f"{FEWEST_DISTINCT} different sizes, got {self.count:,} of {distinct}. Lower it, "
                "or pass None to have it chosen"
            )
        fit = Likelihood(excesses)
        self.shape, self.scale = fit.shape, fit.scale

    def __repr__(self) -> str:
        return (
            f"ParetoTail(threshold={self.threshold:.6g}, shape={self.shape:.4g}, "
            f"scale={self.scale:.4g}, count={self.count}, size={self.size})"
        )

    def tail(self, *, alpha: ArrayLike | None = None, threshold: ArrayLike | None = None) -> Tail:
        """The tail at each level or threshold; see `bpoe.tail`."""
        return Tail(*self._measure(tail_goals(alpha, threshold)))

    def _to_state(self) -> State:
        return {name: value for name, value in super()._to_state().items() if name != "_body"}

    def _as_losses(self, sample_weight: Any, max_loss: Any = None) -> "ParetoTail":
        """Itself, for a function of losses, once the options that only a sample has are refused."""
        for name, value in ("sample_weight", sample_weight), ("max_loss", max_loss):
            if value is not None:
                raise ValueError(f"{name} must be None when losses is a ParetoTail")
        return self

    @property
    def _law(self) -> Pareto:
        return Pareto(self.threshold, self.count / self.size, self.shape, self.scale)

    @cached_property
    def _body(self) -> Empirical:
        return Empirical(self._law.collapse(self._losses))

    def _measure(self, goals: Goals) -> list[Any]:
        answers, law = np.empty(len(goals.targets)), self._law
        targets = goals.given.ravel()
        for k, measure in enumerate(goals.measures[: goals.width].tolist()):
            out, is_fitted = answers[k :: goals.width], law.holds(measure, targets)
            out[is_fitted] = law.measure(measure, targets[is_fitted])
            if not is_fitted.all():
                (found,) = self._body._measure(Goals.of(goals.name, targets[~is_fitted], measure))
                out[~is_fitted] = np.minimum(found, law.threshold) if measure in _STARTS else found
        return results_of(goals, answers)

    def _interval(self, goals: Goals, confidence: float, independent: bool) -> tuple[Any, Any]:
        low, high = interval(self._losses, self._law, goals, confidence, independent)
        return results_of(goals, low)[0], results_of(goals, high)[0]


# Where a tail starts. If it holds the whole fitted law, that is at the threshold or below.
_STARTS = cuts.LOWER_QUANTILE, cuts.UPPER_QUANTILE, cuts.LOWER_MINIMISER, cuts.UPPER_MINIMISER


def fit_tail(
    losses: Any, *, threshold: float | None = None, nan_policy: Literal["raise", "omit"] = "raise"
) -> ParetoTail:
    """Fit a generalised Pareto law to the largest losses, to reach levels beyond the sample.

    The fit is by maximum likelihood, with a shape of at least -1.

    Parameters
    ----------
    losses : array-like of shape (n_samples,)
        Finite real numbers, of which larger is worse.
    threshold : float, optional
        The law is fitted to the losses above it, of which there must be 10. By default it leaves
        the worst ``4 * sqrt(n_samples)``, at most a quarter, and rises while they fit badly.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a NaN is an error or is left out.

    Returns
    -------
    ParetoTail

    Examples
    --------
    >>> fit = fit_tail((np.arange(0.5, 1000) / 1000) ** -0.5)  # P(loss > z) is 1 / z ** 2
    >>> round(fit.shape, 1), round(fit.quantile(0.9999), -2)
    (0.5, 100.0)
    """
    return ParetoTail(losses, threshold=threshold, nan_policy=nan_policy)
