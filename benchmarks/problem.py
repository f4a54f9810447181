"""One row of the benchmark table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Run = Callable[[Any], Any]
SEED = 30
"""Of the generated data. Change it before publishing a run, so that it has not been tuned to."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A piece of work, what we are timed against on it, and how much faster we aim to be.

    Attributes
    ----------
    name : str
        Unique; the command line filters on it.
    data : callable
        Builds the input from a size, untimed. Every run takes that input as its one argument.
    size, quick_size : int
        The size in a full run and in quick mode.
    ours : callable
        Our run. It returns an answer for `error`.
    peers : mapping
        Other tools' runs, by name. A list holds one tool's runs in order of rising effort: the
        first whose error is at most `within` counts, or else the last.
    baselines : mapping
        Runs that only set a time, such as ``x.sum()`` or ours on another input. They are not
        scored.
    target : float
        The least wanted ratio of the fastest peer's or baseline's time to ours. "At most twice its
        time" is ``1 / 2``.
    error : callable or None
        ``error(data, answer)``, the answer's relative error, untimed.
    tolerance : float
        The largest error of ours that does not fail the run.
    within : float
        See `peers`.
    memory : float or None
        The most extra memory wanted, as a multiple of the input's largest array.
    large : bool
        Whether the row runs only under ``--large``.
    area : str
        Under which heading it is published; `all_problems` fills it in.
    """

    name: str
    data: Callable[[int], Any]
    size: int
    quick_size: int = 1_000
    ours: Run
    peers: Mapping[str, Run | Sequence[Run]] = field(default_factory=dict)
    baselines: Mapping[str, Run] = field(default_factory=dict)
    target: float
    error: Callable[[Any, Any], float] | None = None
    tolerance: float = 1e-8
    within: float = 0.0
    memory: float | None = None
    large: bool = False
    area: str = ""


def relative_error(answer: Any, exact: Any) -> float:
    """The largest difference from `exact`, relative to its largest entry where that is not 0."""
    return float(np.max(np.abs(np.subtract(answer, exact))) / (np.max(np.abs(exact)) or 1.0))
