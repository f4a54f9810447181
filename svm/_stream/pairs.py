"""A stream's learners, one for each pair of classes, and the rule that may steer them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bpoe._core import Floats, Indices, Matrix, single_threaded_blas, thread_map
from svm._data import one_vs_one
from svm._data.dataset import Dataset
from svm._stream.auto import Auto
from svm._stream.learner import Budget, Learner
from svm._stream.objective import MeanHinge, SignedRows
from svm._stream.visits import signed_weights


class Estimate(NamedTuple):
    """A pair's plane before any cut, its mean hinge, and the weight that the mean is over."""

    plane: Floats
    mean: float
    weight: float


@dataclass
class Pairs:
    n_classes: int
    learners: list[Learner]
    auto: Auto | None = None

    @classmethod
    def new(cls, objective: MeanHinge, n_classes: int, width: int) -> Self:
        return cls(n_classes, [Learner.new(objective, width) for _ in one_vs_one.sides(n_classes)])

    @classmethod
    def restored(
        cls, objective: MeanHinge, n_classes: int, streams: list[Any], auto: dict[str, Any] | None
    ) -> Self:
        """From what `state` returned."""
        learners = [Learner.restored(objective, stream) for stream in streams]
        return cls(n_classes, learners, Auto.restored(auto) if auto else None)

    def state(self) -> tuple[list[Any], dict[str, Any] | None]:
        """The learners' and the rule's, as plain arrays by name."""
        return [each.state() for each in self.learners], vars(self.auto) if self.auto else None

    def steered(self, is_auto: bool) -> Self:
        """With the rule switched on, and each learner at its C; or with its weights undone."""
        if is_auto:
            self.auto = self.auto or Auto.new(self.n_classes, len(self.learners[0].origin.centre))
            for learner, C in zip(self.learners, self.auto.Cs.tolist(), strict=True):
                learner.objective = learner.objective._replace(C=C)
        elif self.auto:
            self.auto.set_boosts(self.learners, np.ones(self.n_classes))
            self.auto = None
        return self

    def learn(self, X: Matrix, labels: Indices, weight: Floats, budget: Budget) -> None:
        """Take in these rows once, in their order."""
        if self.auto:
            self.auto.learn(self.learners, X, labels, weight, budget)
            return
        for learner, side in zip(self.learners, one_vs_one.sides(self.n_classes), strict=True):
            signed = signed_weights(labels, weight, *side)
            learner.learn(X, signed, np.flatnonzero(signed), budget)

    def make_passes(self, data: Dataset, count: int, seed: int, budget: Budget) -> list[Estimate]:
        """Take in the data `count` times, shuffled. The results are measured on it."""
        shufflers = np.random.default_rng(seed).spawn(len(self.learners))
        auto, weight = self.auto, data.weight

        def fit_pair(index: int) -> Estimate:
            learner = self.learners[index]
            may_correct = bool(budget.most) and not learner.weight
            sample = SignedRows.whole(
                data.X, signed_weights(data.labels, weight, *data.sides[index])
            )
            learner.make_passes(sample, count, shufflers[index], budget)
            plane, mean = learner.result_on(sample, may_correct)
            if auto:
                auto.aim(index, learner, plane, sample)
            return Estimate(plane, mean, sample.weight)

        with single_threaded_blas():
            if auto:
                weight = auto.prepare(self.learners, data.X, data.labels, weight)
            return list(thread_map(fit_pair, list(range(len(self.learners)))))

    def results(self) -> list[Estimate]:
        """The best planes known, with estimates. The arrays that were restored are not changed."""
        with single_threaded_blas():
            found = self.auto.revise(self.learners) if self.auto else None
            found = found or [learner.result() for learner in self.learners]
        return [
            Estimate(*pair, each.weight) for pair, each in zip(found, self.learners, strict=True)
        ]

    def without_rows(self, planes: Floats) -> Self:
        """A copy that holds no row, and goes on from these planes, which were its results."""
        if self.auto:
            self.results()  # the last choice that the rows can inform
        learners = list(map(Learner.without_rows, self.learners, planes))
        return type(self)(self.n_classes, learners, self.auto)
