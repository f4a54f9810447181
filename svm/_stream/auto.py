"""``C="auto"`` for a stream: `ECSVM`'s rule, applied again each time the stream doubles.

Uneven classes are balanced by their weights so far. C is the rule's own choice on the kept rows
while those are the whole stream, and stays there afterwards. The cut comes from a histogram of
scores, each taken under the plane of the last revision. If the rows are not in random order, both
come from a sample of the whole stream.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bpoe._core import Floats, Indices, Matrix
from svm._data import one_vs_one
from svm._fits.auto import least_disturbance
from svm._fits.cut import even_score, score_counts
from svm._stream.learner import Budget, Learner
from svm._stream.objective import SignedRows
from svm._stream.visits import signed_weights

_FIRST_REVISION = 16  # rows
_UNEVEN = 2 / 3  # the lightest class's weight over the heaviest's
_FADING = 0.25  # what a revision keeps of the scores under earlier planes


@dataclass
class Auto:
    """What the rule has seen and chosen. The last three arrays have an entry for each pair."""

    rows: int
    totals: Floats
    """Each class's weight, as the caller gave it."""
    boosts: Floats
    """The factor that the learners put on that weight."""
    Cs: Floats
    guides: Floats
    """The planes of the last revision, over their levels."""
    counts: Floats
    """The two classes' weights, by their score under the guide."""

    @classmethod
    def new(cls, n_classes: int, width: int) -> Self:
        n_pairs, nothing = len(one_vs_one.sides(n_classes)), np.empty(0)
        counts = np.zeros((n_pairs, *score_counts(nothing, nothing.astype(np.int8), nothing).shape))
        guides = np.zeros((n_pairs, width + 1))
        return cls(0, np.zeros(n_classes), np.ones(n_classes), np.zeros(n_pairs), guides, counts)

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        """A copy of what ``vars`` gave."""
        arrays = {name: np.array(part) for name, part in state.items() if name != "rows"}
        return cls(int(state["rows"]), **arrays)

    @property
    def _sides(self) -> list[list[int]]:
        return [list(side) for side in one_vs_one.sides(len(self.totals))]

    def learn(
        self, learners: list[Learner], X: Matrix, labels: Indices, weight: Floats, budget: Budget
    ) -> None:
        """Give the learners these rows, with a revision wherever the stream has doubled."""
        rows = np.flatnonzero(weight)
        while len(rows):
            due = max(1 << self.rows.bit_length(), _FIRST_REVISION)
            part, rows = np.split(rows, [due - self.rows])
            self._count(labels[part], weight[part])
            boosted = weight * self.boosts[labels]
            for index, side in enumerate(self._sides):
                signed = signed_weights(labels, boosted, *side)
                order = part[signed[part] != 0]
                learners[index].learn(X, signed, order, budget)
                self._score(index, X[order], signed[order])
            if self.rows == due:
                self.revise(learners)

    def revise(self, learners: list[Learner]) -> list[tuple[Floats, float]]:
        """Choose again, and return each learner's result. The learners' arrays are not changed."""
        self._balance(learners)
        results = []
        for index, learner in enumerate(learners):
            whole = learner.stand_in()
            if whole is not None or not (learner.is_long and self.Cs[index]):
                self._choose(index, learner, whole)
            results.append(learner.result())
            self.aim(index, learner, results[-1][0], whole)
        return results

    def prepare(
        self, learners: list[Learner], X: Matrix, labels: Indices, weight: Floats
    ) -> Floats:
        """Choose for passes over data that is all at hand. Return its balanced weights."""
        self._count(labels, weight)
        self._balance(learners)
        weight = weight * self.boosts[labels]
        for index, learner in enumerate(learners):
            data = SignedRows.whole(X, signed_weights(labels, weight, *self._sides[index]))
            self._choose(index, learner, data.thinned(learner.enough))
        return weight

    def aim(self, index: int, learner: Learner, plane: Floats, whole: SignedRows | None) -> None:
        """Make `plane` a pair's guide. If rows stand for its whole stream, score them afresh."""
        self.guides[index] = plane / learner.objective.level(plane)
        self.counts[index] *= _FADING * (whole is None)
        if whole is not None:
            self._score(index, whole.X, whole.signed)

    def cuts(self) -> Floats:
        """For each pair, the score in levels at which the caller's weights give even odds."""
        cuts = np.zeros(len(self.Cs))
        for index, side in enumerate(self._sides):
            if not np.isclose(*self.boosts[side]) and self.counts[index].any(axis=1).all():
                counts = self.counts[index] / self.counts[index].sum(axis=1, keepdims=True)
                cuts[index] = even_score(counts * self.totals[side, None])
        return cuts

    def set_boosts(self, learners: list[Learner], boosts: Floats) -> None:
        """Re-weight all that the learners have seen."""
        for index, side in enumerate(self._sides):
            learners[index] = learners[index].reweighed(self.boosts[side], boosts[side])
        self.boosts = boosts

    def _count(self, labels: Indices, weight: Floats) -> None:
        self.rows += int(np.count_nonzero(weight))
        self.totals += np.bincount(labels, weight, len(self.totals))

    def _balance(self, learners: list[Learner]) -> None:
        boosts, seen = np.ones(len(self.totals)), self.totals[self.totals > 0]
        if learners[0].objective.fit_intercept and len(seen) and min(seen) < _UNEVEN * max(seen):
            boosts[self.totals > 0] = seen.mean() / seen
        self.set_boosts(learners, boosts)

    def _choose(self, index: int, learner: Learner, sample: SignedRows | None) -> None:
        """With no rows to go by, C is the least that the rule takes."""
        objective = learner.objective
        C = None if sample is None else objective.auto_C(sample)
        if C is None:
            C = least_disturbance(learner.origin.spreads(objective.fit_intercept), objective.norm)
        self.Cs[index], learner.objective = C, objective._replace(C=C)

    def _score(self, index: int, X: Matrix, signed: Floats) -> None:
        scores = X @ self.guides[index, :-1] + self.guides[index, -1]
        weight = np.abs(signed) / self.boosts[self._sides[index]][(signed > 0).astype(np.intp)]
        self.counts[index] += score_counts(scores, np.sign(signed).astype(np.int8), weight)
