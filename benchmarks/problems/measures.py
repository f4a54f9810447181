"""The tail measures."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

import bpoe
from benchmarks.peers import numpy as plain
from benchmarks.peers import skfolio
from benchmarks.problem import SEED, Problem, relative_error

ALPHA = 0.95
LONG = 10**7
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
    losses = SHAPES[shape](np.random.default_rng(SEED), size)
    return Sample(losses, -losses, float(plain.superquantile(losses.ravel(), ALPHA)))


def weighted_sample(size: int) -> Sample:
    """Normal losses with uniform weights."""
    return sample(size)._replace(weights=np.random.default_rng(SEED + 1).random(size))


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


def table(size: int, order: Literal["C", "F"], length: int = 2_500) -> Sample:
    """Rows of normal losses, and as many columns as make up `size`."""
    losses = sample((min(length, size), max(size // length, 2))).losses.copy(order)
    return Sample(losses, -losses, np.nan)


def levels_row(detail: str, count: int, **fields: Any) -> Problem:
    """Several quantiles in one call, beside numpy's."""
    levels: Any = np.linspace(0.5, 0.99, count) + 1e-7  # off the cumulative probabilities
    return row(
        "quantile",
        f"{count} levels, {detail}",
        ours=lambda s: bpoe.quantile(s.losses, levels, sample_weight=s.weights),
        peers={"numpy.quantile": lambda s: plain.quantile(s.losses, levels, s.weights)},
        error=lambda s, found: relative_error(found, plain.quantile(s.losses, levels, s.weights)),
        target=2,
        **fields,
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
    *(
        row(
            "superquantile",
            f"{length:,} x {width:,} in C order",
            data=partial(table, order="C", length=length),
            size=length * width,
            peers=SKFOLIO,
            target=2,
        )
        for length, width in ((20, 100_000), (250, 30), (300_000, 40))
    ),
    levels_row("N = 250", 5, size=250),
    levels_row("N = 1e6", 10, size=10**6),
    levels_row("N = 500,000, weighted", 100, data=weighted_sample, size=500_000),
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
    Problem(
        name="a new process: import bpoe and one call",
        data=lambda size: None,
        size=1,
        ours=partial(new_process, "import bpoe; bpoe.superquantile([1.0, 2.0, 3.0], 0.5)"),
        baselines={"import numba": partial(new_process, "import numba")},
        target=1 / 3,
    ),
]
