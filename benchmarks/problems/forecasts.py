"""Rolling windows of a span of time, and windows that decay."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

import bpoe
from benchmarks.peers import polars
from benchmarks.problem import SEED, Problem, Run, relative_error

ALPHA, WINDOW, SPAN = 0.95, 1_000, "1000s"


class Ticks(NamedTuple):
    """Losses that arrive about once a second, for numpy and for polars."""

    losses: np.ndarray
    times: np.ndarray
    frame: pl.DataFrame


def ticks(size: int) -> Ticks:
    """Seeded normal losses at the times of a Poisson process."""
    rng = np.random.default_rng(SEED)
    losses, waits = rng.normal(size=size), rng.exponential(1000, size).astype(np.int64) + 1
    times = np.datetime64("2024-01-01", "ms") + waits.cumsum()
    return Ticks(losses, times, pl.DataFrame({"loss": losses, "time": times}))


def ours(window: int | str, decay: float, data: Ticks) -> np.ndarray:
    """The superquantile of each window."""
    times = data.times if window == SPAN else None
    return np.asarray(bpoe.rolling(data.losses, window, decay=decay, times=times).cvar(ALPHA))


def error(window: int | str, decay: float, data: Ticks, answer: np.ndarray) -> float:
    """Against the function on some of the windows."""
    ends = np.linspace(WINDOW, len(answer) - 1, 100).astype(int)
    starts = ends - WINDOW + 1
    if window == SPAN:
        starts = data.times.searchsorted(data.times[ends] - np.timedelta64(WINDOW, "s"), "right")
    windows = (data.losses[start : end + 1][::-1] for start, end in zip(starts, ends, strict=True))
    exact = [bpoe.cvar(x, ALPHA, sample_weight=decay ** np.arange(len(x))) for x in windows]
    return relative_error(answer[ends], exact)


BASELINES: dict[str, tuple[Run, float]] = {
    "our plain window": (partial(ours, WINDOW, 1.0), 1 / 2),
    "polars' quantile by time": (
        lambda data: polars.rolling_quantile_by(
            data.frame["loss"], data.frame["time"], SPAN, ALPHA
        ),
        2,
    ),
}

KINDS: dict[str, tuple[int | str, float]] = {
    "a span of time": (SPAN, 1.0),
    "decay 0.99": (WINDOW, 0.99),
}
SIZES = {"2,500": 2_500, "1e5": 10**5, "1e6": 10**6}


def polars_poe(data: Ticks) -> np.ndarray:
    """The rolling mean of an indicator."""
    return (data.frame["loss"] > 2).cast(float).rolling_mean(WINDOW).to_numpy()


PROBLEMS = [
    *(
        Problem(
            name=f"rolling superquantile, N = {length}, {name}, against {baseline}",
            data=ticks,
            size=size,
            quick_size=2 * WINDOW,
            ours=partial(ours, *kind),
            baselines={baseline: run},
            target=target,
            error=partial(error, *kind),
            tolerance=1e-12,
        )
        for length, size in SIZES.items()
        for name, kind in KINDS.items()
        for baseline, (run, target) in BASELINES.items()
        if size == 10**6 or "polars" in baseline
    ),
    Problem(
        name="rolling POE, N = 1e6",
        data=ticks,
        size=10**6,
        quick_size=2 * WINDOW,
        ours=lambda data: bpoe.rolling(data.losses, WINDOW).poe(2),
        peers={"polars": polars_poe},
        target=2,
        error=lambda data, answer: relative_error(answer[WINDOW:], polars_poe(data)[WINDOW:]),
    ),
]
