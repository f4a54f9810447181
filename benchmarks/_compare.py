"""Run one problem: ours, then each peer and baseline."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

from benchmarks._timing import Timing, best_time, peak_bytes
from benchmarks.problem import Problem, Run

BUDGET_SECONDS = 0.3


@dataclass(frozen=True)
class Entry:
    """How one tool did."""

    name: str
    seconds: float
    error: float | None
    capped: bool


@dataclass(frozen=True)
class Result:
    """One problem's measurements. `rivals` holds its peers and baselines, fastest first."""

    problem: Problem
    ours: Entry
    rivals: list[Entry]
    peak_bytes: int
    input_bytes: int

    @property
    def ratio(self) -> float:
        """The fastest rival's time over ours: a lower bound if that rival was capped."""
        return self.rivals[0].seconds / self.ours.seconds

    @property
    def wrong(self) -> bool:
        """Whether our error is over the tolerance, or NaN."""
        return self.ours.error is not None and not self.ours.error <= self.problem.tolerance

    @property
    def missed(self) -> list[str]:
        """The targets that we are known to miss. A capped peer leaves the time undecided."""
        allowed = self.problem.memory
        misses = {
            "time": self.ratio < self.problem.target and not self.rivals[0].capped,
            "memory": allowed is not None and self.peak_bytes > allowed * self.input_bytes,
        }
        return [name for name, missed in misses.items() if missed]


def compare(problem: Problem, *, quick: bool, cap: float) -> Result:
    """Measure `problem`. In quick mode each tool runs once, so only the errors mean anything."""
    data = problem.data(min(problem.size, problem.quick_size) if quick else problem.size)
    budget = 0.0 if quick else BUDGET_SECONDS

    def score(name: str, timing: Timing) -> Entry:
        error = None
        if problem.error is not None and not timing.capped and name not in problem.baselines:
            error = float(problem.error(data, timing.answer))
        return Entry(name, timing.seconds, error, timing.capped)

    def rival(name: str, efforts: list[Run]) -> Entry:
        for run in efforts:
            entry = score(name, best_time(run, data, budget=budget, cap=cap))
            if entry.error is None or entry.error <= problem.within:
                break
        return entry

    ours = score("ours", best_time(problem.ours, data, budget=budget))
    peak = 0 if quick else peak_bytes(problem.ours, data)
    rivals = [
        rival(name, [runs] if callable(runs) else list(runs))
        for name, runs in {**problem.peers, **problem.baselines}.items()
    ]
    rivals.sort(key=lambda entry: entry.seconds)
    return Result(problem, ours, rivals, peak, _largest_array_bytes(data))


def _largest_array_bytes(data: Any) -> int:
    parts = data if isinstance(data, tuple) else (data,)
    arrays = (part.data if sparse.issparse(part) else part for part in parts)
    return max((int(getattr(array, "nbytes", 0)) for array in arrays), default=0)
