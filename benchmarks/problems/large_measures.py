"""The tail measures on dask arrays."""

from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

import bpoe
from benchmarks.problem import SEED, Problem, relative_error

THRESHOLD = 2.0
CHUNK = 10**7


def generated(size: int) -> da.Array:
    """Seeded normal losses, which are made again in each pass."""
    return da.random.default_rng(SEED).standard_normal(size, chunks=min(CHUNK, size // 4))


def proved_error(losses: da.Array, answer: float) -> float:
    """Against bPOE's formula, summed by dask at a cut that those sums prove to minimise it."""
    cut = bpoe.tail(losses, threshold=THRESHOLD).upper_quantile
    sums = da.maximum(losses - cut, 0).mean(), (losses > cut).mean(), (losses >= cut).mean()
    excess, beyond, within = dask.compute(*sums)
    exact = excess / (THRESHOLD - cut)
    return relative_error(answer, exact) if beyond <= exact <= within else np.inf


class Held(NamedTuple):
    """The same losses twice."""

    in_memory: np.ndarray
    persisted: da.Array


def held(size: int) -> Held:
    """Losses that need not be made again."""
    persisted = generated(size).persist()
    return Held(persisted.compute(), persisted)


def generated_row(name: str, size: int, **fields: Any) -> Problem:
    """bPOE of lazy losses, against dask's sum of them."""
    return Problem(
        name=f"dask: bPOE of {name} generated values",
        data=generated,
        size=size,
        ours=partial(bpoe.bpoe, threshold=THRESHOLD),
        baselines={"dask's sum": lambda losses: losses.sum().compute()},
        target=1 / 3,
        error=proved_error,
        tolerance=1e-12,
        **fields,
    )


PROBLEMS = [
    generated_row("1e8", 10**8),
    generated_row("2e9 (16 GB)", 2 * 10**9, memory=1 / 16, large=True),
    Problem(
        name="dask: bPOE of 1e8 persisted values",
        data=held,
        size=10**8,
        ours=lambda losses: bpoe.bpoe(losses.persisted, THRESHOLD),
        baselines={"ours in memory": lambda losses: bpoe.bpoe(losses.in_memory, THRESHOLD)},
        target=1 / 2,
        error=lambda losses, answer: relative_error(answer, bpoe.bpoe(losses.in_memory, THRESHOLD)),
        tolerance=1e-12,
    ),
]
