"""A new process with an empty cache, against the same process with a full one."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.problem import Problem

_MEASURE = "import bpoe; bpoe.superquantile(X[:, 0], 0.95)"
_PORTFOLIO = "import bpoe; bpoe.minimize_superquantile(X, 0.95, budget=1, bounds=(0, 1))"
_FIT = "import svm; svm.ECSVM({}).fit(X, X[:, 0] + X[::-1, 0] > 0)"
_DIGITS = """
import svm, sklearn.datasets
svm.SoftMarginSVM({}).fit(*sklearn.datasets.load_digits(return_X_y=True))
"""
_README = """
import bpoe, svm
from sklearn.datasets import load_breast_cancer
bpoe.superquantile(range(1, 11), 0.8), bpoe.bpoe(range(1, 11), 9.5)
bpoe.minimize_superquantile(-0.01 - X * [0.02, 0.03, 0.05], 0.95, budget=1)
svm.ECSVM().fit(*load_breast_cancer(return_X_y=True))
"""


def _run(code: str, width: int, height: int, **variables: str) -> None:
    data = f"import numpy; X = numpy.random.default_rng(0).normal(size=({height}, {width}))\n"
    command = [sys.executable, "-c", data + code]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


def _cold(code: str, width: int, height: int) -> None:
    with TemporaryDirectory() as cache:
        _run(code, width, height, NUMBA_CACHE_DIR=cache, BPOE_COMPILE="auto")


def _row(name: str, code: str, height: int, width: int, large: bool = False) -> Problem:
    return Problem(
        name=f"an empty cache: {name}",
        data=int,
        size=height,
        quick_size=50,
        ours=partial(_cold, code, width),
        baselines={"a full cache": partial(_run, code, width)},
        target=1 / 2,
        large=large,
    )


PROBLEMS = [
    _row("superquantile, N = 1,000", _MEASURE, 1000, 1),
    _row("least CVaR, 250 x 20", _PORTFOLIO, 250, 20),
    _row("the README's example", _README, 10_000, 3),
    _row("least CVaR, 1,000 x 20", _PORTFOLIO, 1000, 20, large=True),
    _row("ECSVM, 500 x 30", _FIT.format(""), 500, 30, large=True),
    _row("ECSVM with RBF, 500 x 30", _FIT.format("kernel='rbf'"), 500, 30, large=True),
    _row("SoftMarginSVM, digits", _DIGITS.format(""), 1, 1, large=True),
    _row("SoftMarginSVM with RBF, digits", _DIGITS.format("kernel='rbf'"), 1, 1, large=True),
    _row(
        "StreamingECSVM, 500 x 30",
        _FIT.format("").replace("EC", "StreamingEC"),
        500,
        30,
        large=True,
    ),
]
