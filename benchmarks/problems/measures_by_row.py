"""The tail measures of windows and groups, and through pandas and polars."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import bpoe
from benchmarks.peers import numpy as plain
from benchmarks.peers import pandas, polars
from benchmarks.problem import SEED, Problem, Run, relative_error
from benchmarks.problems.measures import ALPHA, LONG, sample

WINDOW = 1_000


class Rows(NamedTuple):
    """A column of losses and one of keys, in one library's containers."""

    losses: Any
    keys: Any


def rows(size: int, shape: str = "normal") -> dict[str, Rows]:
    """The same rows for each library, in groups of about 500."""
    losses, keys = (
        sample(size, shape).losses,
        np.random.default_rng(SEED + 1).integers(size // 500, size=size),
    )
    makers = {"numpy": np.asarray, "pandas": pd.Series, "polars": pl.Series}
    return {library: Rows(make(losses), make(keys)) for library, make in makers.items()}


def frames(size: int, length: int) -> dict[str, Rows]:
    """The same table for each library, with each column contiguous."""
    losses = sample((max(size // length, 2), length)).losses.T
    columns = {str(k): column.copy() for k, column in enumerate(losses.T)}
    tables = {"numpy": losses, "pandas": pd.DataFrame(columns), "polars": pl.DataFrame(columns)}
    return {library: Rows(frame, None) for library, frame in tables.items()}


WORK: dict[str, Callable[[Rows], Any]] = {
    "superquantile": lambda r: bpoe.superquantile(r.losses, ALPHA),
    "rolling superquantile": lambda r: bpoe.rolling(r.losses, WINDOW).superquantile(ALPHA),
    "rolling bPOE": lambda r: bpoe.rolling(r.losses, WINDOW).bpoe(2.0),
    "grouped superquantile": lambda r: bpoe.grouped(r.losses, r.keys).superquantile(ALPHA),
}


def through(library: str, work: Callable[[Rows], Any]) -> Run:
    """A run on one library's containers."""
    return lambda data: work(data[library])


def rolling_error(
    exact: Callable[[np.ndarray], Any], window: int, data: dict[str, Rows], answer: np.ndarray
) -> float:
    """Against a sort of some of the windows."""
    ends = np.linspace(window, len(answer), min(200, 10**6 // window)).astype(int)
    windows = [data["numpy"].losses[end - window : end] for end in ends]
    return relative_error(answer[ends - 1], list(map(exact, windows)))


def grouped_error(data: dict[str, Rows], answer: np.ndarray) -> float:
    """Against a sort of some of the groups."""
    (losses, keys), some = data["numpy"], range(0, len(answer), 500)
    exact = [plain.superquantile(losses[keys == key], ALPHA) for key in some]
    return relative_error(answer[some], exact)


def rolling_row(work: str, peer: str, run: Callable[..., Any], target: float) -> Problem:
    """A rolling measure against a library's rolling quantile, which has less to do."""
    measure = partial(plain.bpoe, threshold=2.0)
    exact = measure if "bPOE" in work else partial(plain.superquantile, alpha=ALPHA)
    return Problem(
        name=f"{work}, N = 1e6, window 1,000, against {peer}",
        data=rows,
        size=10**6,
        quick_size=2 * WINDOW,
        ours=through("numpy", WORK[work]),
        baselines={f"{peer}' quantile": through(peer, lambda r: run(r.losses, WINDOW, ALPHA))},
        target=target,
        error=partial(rolling_error, exact, WINDOW),
        tolerance=1e-12,
    )


def window_row(window: int, alpha: float, shape: str = "normal") -> Problem:
    """Another window, level or order of the losses, against polars' rolling quantile."""
    return Problem(
        name=f"rolling superquantile at {alpha}, N = 1e6 {shape}, window {window:,}",
        data=partial(rows, shape=shape),
        size=10**6,
        quick_size=window + WINDOW,
        ours=through("numpy", lambda r: bpoe.rolling(r.losses, window).superquantile(alpha)),
        baselines={
            "polars' quantile": through(
                "polars", lambda r: polars.rolling_quantile(r.losses, window, alpha)
            )
        },
        target=1,
        error=partial(rolling_error, partial(plain.superquantile, alpha=alpha), window),
        tolerance=1e-12,
    )


def keys_row(name: str, keys_of: Callable[[np.ndarray], pl.Series]) -> Problem:
    """Groups by keys that are made from random integers, against polars' grouped quantile."""

    def data(size: int) -> Rows:
        numbers = np.random.default_rng(SEED + 1).integers(size, size=size)
        return Rows(pl.Series(sample(size).losses), keys_of(numbers))

    return Problem(
        name=f"grouped superquantile, 1e6 rows, {name}",
        data=data,
        size=10**6,
        ours=WORK["grouped superquantile"],
        baselines={"polars' quantile": lambda r: polars.grouped_quantile(r.losses, r.keys, ALPHA)},
        target=2,
    )


def library_row(library: str, work: str, detail: str, data: Any, size: int) -> Problem:
    """The same work through pandas or polars, against ourselves on numpy."""
    return Problem(
        name=f"through {library}: {work}, {detail}",
        data=data,
        size=size,
        ours=through(library, WORK[work]),
        baselines={"ours on numpy": through("numpy", WORK[work])},
        target=1 / 1.2,
    )


PROBLEMS = [
    *(
        rolling_row(work, *peer)
        for work in ("rolling superquantile", "rolling bPOE")
        for peer in (("pandas", pandas.rolling_quantile, 4), ("polars", polars.rolling_quantile, 1))
    ),
    window_row(WINDOW, 0.5),
    window_row(100_000, ALPHA),
    window_row(WINDOW, ALPHA, "sorted"),
    keys_row("300 text keys", lambda numbers: "desk " + pl.Series(numbers % 300).cast(str)),
    keys_row("200,000 groups", lambda numbers: pl.Series(numbers // 5)),
    Problem(
        name="grouped superquantile, 5e6 rows, 10,000 groups",
        data=rows,
        size=5 * 10**6,
        ours=through("numpy", WORK["grouped superquantile"]),
        baselines={
            "polars' quantile": through("polars", lambda r: polars.grouped_quantile(*r, ALPHA))
        },
        target=2,
        error=grouped_error,
        tolerance=1e-12,
    ),
    *(
        library_row(library, *work)
        for library in ("pandas", "polars")
        for work in (
            ("superquantile", "N = 1e7", rows, LONG),
            ("superquantile", "2,500 x 2,000", partial(frames, length=2_500), 5 * 10**6),
            ("superquantile", "500,000 x 20", partial(frames, length=500_000), LONG),
            ("rolling superquantile", "N = 1e6", rows, 10**6),
            ("grouped superquantile", "5e6 rows", rows, 5 * 10**6),
        )
    ),
]
