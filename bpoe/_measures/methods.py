"""The four measures as methods of an object that holds losses."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from bpoe._inputs.goals import Goals
from bpoe._inputs.samples import Samples
from bpoe._measures.goals import (
    Found,
    Kind,
    bpoe_goals,
    poe_goals,
    quantile_goals,
    superquantile_goals,
)
from bpoe._measures.search.scaling import search_samples
from bpoe._measures.stored import StoredLosses


class Measures(StoredLosses, ABC):
    """Losses that answer for each measure as the function of the same name does."""

    @abstractmethod
    def _measure(self, goals: Goals) -> list[Any]:
        """One result for each of the goals' measures."""

    def quantile(self, alpha: ArrayLike, *, kind: Kind = "lower") -> Any:
        """The value at risk at each level; see `bpoe.quantile`."""
        return self._measure(quantile_goals(alpha, kind))[0]

    def superquantile(self, alpha: ArrayLike) -> Any:
        """The mean of the worst ``1 - alpha`` at each level; see `bpoe.superquantile`."""
        return self._measure(superquantile_goals(alpha))[0]

    cvar = superquantile

    def poe(self, threshold: ArrayLike) -> Any:
        """The probability of exceeding each threshold; see `bpoe.poe`."""
        return self._measure(poe_goals(threshold))[0]

    def bpoe(self, threshold: ArrayLike, *, kind: Kind = "upper") -> Any:
        """The buffered probability of exceeding each threshold; see `bpoe.bpoe`."""
        return self._measure(bpoe_goals(threshold, kind))[0]


class RowMeasures(Measures):
    """Measures with a row of results for each window or group."""

    _samples: Samples

    @abstractmethod
    def _search(self, samples: Samples, goals: Goals) -> Found:
        """Answers with the axes (rows, samples, goals)."""

    def _measure(self, goals: Goals) -> list[Any]:
        answers, _ = search_samples(self._search, self._samples, goals)
        (result,), labels = goals.split(answers), self._samples.labels
        return [result if labels is None else labels.by_row(result, goals)]
