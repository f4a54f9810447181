"""The tail measures."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import bpoe
from benchmarks.peers import numpy as plain
from benchmarks.peers import pandas, polars, skfolio
from benchmarks.problem import Problem, Run, relative_error

ALPHA = 0.95
LONG = 10**7
WINDOW = 1_000
ORDERS: tuple[Literal["C", "F"], ...] = "C", "F"
THRESHOLDS = np.linspace(0.1, 2.5, 1_000)


class Sample(NamedTuple):
    """Losses, with what the runs need beside them made in advance."""

    losses: Any
    returns: np.ndarray
    threshold: float  # at which bPOE is about 1 - ALPHA
    weights: np.ndarray | None = None


SHAPES: dict[str, Callable[[np.random.Generator, Any], np.ndarray]] = {
    "normal": lambda rng, size: rng.normal(size=size),
    "sorted": lambda rng, size: np.sort(rng.normal(size=size)),
    "constant": lambda rng, size: np.ones(size),
    "tied": lambda rng, size: np.round(rng.normal(size=size)),
    "Pareto(1.5)": lambda rng, size: rng.pareto(1.5, size),
}


def sample(size: Any, shape: str = "normal") -> Sample:
    """Seeded losses of one of the shapes."""
    losses = SHAPES[shape](np.random.default_rng(0), size)
    return Sample(losses, -losses, float(plain.superquantile(losses.ravel(), ALPHA)))


def weighted_sample(size: int) -> Sample:
    """Normal losses with uniform weights."""
    return sample(size)._replace(weights=np.random.default_rng(1).random(size))


OURS: dict[str, Callable[[Sample], Any]] = {
    "quantile": lambda s: bpoe.quantile(s.losses, ALPHA),
    "superquantile": lambda s: bpoe.superquantile(s.losses, ALPHA, sample_weight=s.weights),
    "bPOE": lambda s: bpoe.bpoe(s.losses, s.threshold),
}
EXACT: dict[str, Callable[[Sample], Any]] = {
    "quantile": lambda s: plain.quantile(s.losses, ALPHA),
    "superquantile": lambda s: plain.superquantile(s.losses, ALPHA, s.weights),
    "bPOE": lambda s: plain.bpoe(s.losses, s.threshold) if np.ptp(s.losses) else 1.0,
}
SKFOLIO = {"skfolio": lambda s: skfolio.superquantile(s.returns, ALPHA, s.weights)}


def row(measure: str, detail: str, **fields: Any) -> Problem:
    """One measure of a `Sample`, by default a long normal one."""
    defaults: dict[str, Any] = {
        "data": sample,
        "size": LONG,
        "ours": OURS[measure],
        "error": lambda s, answer: relative_error(answer, EXACT[measure](s)),
        "tolerance": 1e-12,
    }
    return Problem(name=f"{measure}, {detail}", **(defaults | fields))


def shape_row(measure: str, shape: str) -> Problem:
    """A sample of an awkward shape, against ourselves on a normal one."""
    return row(
        measure,
        f"N = 1e7, {shape}",
        data=lambda size: (sample(size, shape), sample(size)),
        ours=lambda pair: OURS[measure](pair[0]),
        baselines={"ours on a normal sample": lambda pair: OURS[measure](pair[1])},
        error=lambda pair, answer: relative_error(answer, EXACT[measure](pair[0])),
        target=1 / 2,
    )


def table(size: int, order: Literal["C", "F"]) -> Sample:
    """2,500 rows of normal losses, and as many columns as make up `size`."""
    losses = sample((2_500, max(size // 2_500, 2))).losses.copy(order)
    return Sample(losses, -losses, np.nan)


class Rows(NamedTuple):
    """A column of losses and one of keys, in one library's containers."""

    losses: Any
    keys: Any


def rows(size: int) -> dict[str, Rows]:
    """The same rows for each library, in groups of about 500."""
    losses, keys = sample(size).losses, np.random.default_rng(1).integers(size // 500, size=size)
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


def rolling_error(work: str, data: dict[str, Rows], answer: np.ndarray) -> float:
    """Against a sort of some of the windows."""
    ends = np.linspace(WINDOW, len(answer), 200).astype(int)
    measure = partial(plain.bpoe, threshold=2.0)
    exact = measure if "bPOE" in work else partial(plain.superquantile, alpha=ALPHA)
    windows = [data["numpy"].losses[end - WINDOW : end] for end in ends]
    return relative_error(answer[ends - 1], list(map(exact, windows)))


def grouped_error(data: dict[str, Rows], answer: np.ndarray) -> float:
    """Against a sort of some of the groups."""
    (losses, keys), some = data["numpy"], range(0, len(answer), 500)
    exact = [plain.superquantile(losses[keys == key], ALPHA) for key in some]
    return relative_error(answer[some], exact)


def rolling_row(work: str, peer: str, run: Callable[..., Any], target: float) -> Problem:
    """A rolling measure against a library's rolling quantile, which has less to do."""
    return Problem(
        name=f"{work}, N = 1e6, window 1,000, against {peer}",
        data=rows,
        size=10**6,
        quick_size=2 * WINDOW,
        ours=through("numpy", WORK[work]),
        baselines={f"{peer}' quantile": through(peer, lambda r: run(r.losses, WINDOW, ALPHA))},
        target=target,
        error=partial(rolling_error, work),
        tolerance=1e-12,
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


def new_process(code: str, _: Any) -> None:
    """Run Python code in a new interpreter."""
    subprocess.run([sys.executable, "-c", code], check=True)


PROBLEMS = [
    *(
        row(
            measure,
            "N = 1e7, against a sum",
            baselines={"x.sum()": lambda s: s.losses.sum()},
            target=1 / 1.5,
            memory=0.1,
        )
        for measure in OURS
    ),
    row("superquantile", "N = 1e7", peers=SKFOLIO, target=3),
    row("bPOE", "N = 1e7", peers={"numpy sort and cumsum": EXACT["bPOE"]}, target=15),
    row("superquantile", "N = 1e7, weighted", data=weighted_sample, peers=SKFOLIO, target=40),
    row("superquantile", "N = 1,000", size=1_000, peers=SKFOLIO, target=1.5),
    *(
        shape_row(measure, shape)
        for shape in SHAPES
        for measure in ("superquantile", "bPOE")
        if shape != "normal"
    ),
    *(
        row(
            "superquantile",
            f"2,500 x 2,000 in {order} order",
            data=partial(table, order=order),
            size=5 * 10**6,
            peers=SKFOLIO,
            target=3,
        )
        for order in ORDERS
    ),
    row(
        "bPOE",
        "1,000 thresholds, N = 1e6",
        size=10**6,
        ours=lambda s: bpoe.bpoe(s.losses, THRESHOLDS),
        baselines={"numpy.sort": lambda s: np.sort(s.losses)},
        error=lambda s, found: relative_error(
            found[::100], [plain.bpoe(s.losses, z) for z in THRESHOLDS[::100]]
        ),
        target=1 / 1.5,
    ),
    *(
        rolling_row(work, *peer)
        for work in ("rolling superquantile", "rolling bPOE")
        for peer in (("pandas", pandas.rolling_quantile, 4), ("polars", polars.rolling_quantile, 1))
    ),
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
    Problem(
        name="a new process: import bpoe and one call",
        data=lambda size: None,
        size=1,
        ours=partial(new_process, "import bpoe; bpoe.superquantile([1.0, 2.0, 3.0], 0.5)"),
        baselines={"import numba": partial(new_process, "import numba")},
        target=1 / 3,
    ),
]
