"""Store one of everything that a user can pickle, with its answers.

    PYTHONPATH=<a checkout of the release>:. python tests/stored/make.py <release>.zip

An archive is made once, by the release that it is named after, and never again. 0.2.0.zip was made
by commit 8e60dc1.
"""

import json
import pickle
import sys
import zipfile
from importlib.metadata import version

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.optimize import LinearConstraint

import bpoe
import svm
from tests.stored.answers import labels, plain, rows

X = rows(60)
Y, WEIGHT = labels(X), 1.0 + np.arange(60) % 3
FRAME = pd.DataFrame(X, pd.date_range("2020-01-01", periods=60), ["a", "b", "c"])


def measures():
    keys, holed = np.arange(60) % 4, np.where(X > 1.4, np.nan, X)
    tall = np.resize(X[:, :2], (2**15 + 2, 2))
    halves = [pl.DataFrame(half, ["a", "b"]) for half in np.split(tall, 2)]
    chunked = pl.concat(halves, rechunk=False)
    forms = {
        "array": X[:, 0],
        "table": X,
        "integers": (64 * X).astype(int),
        "pandas series": FRAME["a"],
        "pandas frame": FRAME,
        "polars series": pl.Series("a", X[:, 0]),
        "polars frame": pl.DataFrame(X, ["a", "b", "c"]),
        "tall pandas frame": pd.DataFrame(tall, columns=["a", "b"]),
        "chunked polars series": chunked["a"],
        "chunked polars frame": chunked,
    }
    for form, losses in forms.items():
        yield f"Empirical, {form}", bpoe.Empirical(losses)
        yield f"Rolling, {form}", bpoe.rolling(losses, 7, min_periods=3)
        yield f"Grouped, {form}", bpoe.grouped(losses, np.resize(keys, len(losses)))
    yield "Empirical, weighted", bpoe.Empirical(holed, sample_weight=WEIGHT, nan_policy="omit")
    yield "Empirical, NaN", bpoe.Empirical(holed, nan_policy="propagate")
    yield "Empirical, huge", bpoe.Empirical(1e300 * X[:, 0])
    cancelling = bpoe.Empirical([-1e17, 1.0, 2.0, 1e17])
    cancelling.superquantile(0)
    yield "Empirical, asked before", cancelling
    yield "Rolling, NaN", bpoe.rolling(holed, 5, min_periods=2)
    yield "Grouped, weighted", bpoe.grouped(holed, keys, sample_weight=WEIGHT, nan_policy="omit")
    named = {"desk": np.array(["fx", "rates"])[keys % 2], "book": keys // 2}
    yield "Grouped, pandas keys", bpoe.grouped(FRAME.assign(**named), ["desk", "book"])
    yield "Grouped, polars keys", bpoe.grouped(pl.DataFrame(named | {"a": X[:, 0]}), list(named))
    yield "Tail", bpoe.tail(X[:, 0], alpha=0.9)
    yield "Tail, pandas", bpoe.tail(FRAME, threshold=[0.5, 1.0])
    yield "interval", bpoe.confidence_interval(X[:, 0], alpha=0.5)


def optimisers():
    cap = LinearConstraint([[1, 1, 0]], ub=0.5)
    limits = [
        bpoe.SuperquantileLimit(X, 0.9, 1.3, offset=0.01, sample_weight=WEIGHT),
        bpoe.BpoeLimit(FRAME, 1.2, 0.2),
    ]
    yield "SuperquantileLimit", limits[0]
    yield "BpoeLimit, pandas", limits[1]
    best = bpoe.minimize_superquantile(X, 0.9, budget=1, constraints=[cap])
    yield "Solution", best
    yield "Multipliers", best.multipliers
    yield "Solution, pandas", bpoe.minimize_bpoe(FRAME, 0.8, budget=1)
    yield "Solution, pandas limits", bpoe.minimize_cost([1, 2, 3], limits, budget=1)
    yield "Solution, normalized", svm.minimize_normalized_bpoe(X - 0.5, -0.3)
    yield "frontier", bpoe.frontier(X, 0.9, budget=1, points=3, progress=False)
    for error in bpoe.NoSolutionError, bpoe.InfeasibleError, bpoe.UnboundedError, bpoe.SolverError:
        yield error.__name__, error("the reason")
    yield "NotAttainedError", bpoe.NotAttainedError("the reason", 0.25)


def classifiers():
    three, words = labels(X, 3), np.array(["no", "yes"])[Y]
    usual = svm.ECSVM, svm.CSVM, svm.NuSVM, svm.ENuSVM, svm.SoftMarginSVM, svm.ECSVMCV
    for cls in (*usual, svm.HardMarginSVM):
        name, few = cls.__name__, {"Cs": 3, "cv": 2} if cls is svm.ECSVMCV else {}
        y, many = (Y, three) if cls in usual else (X[:, 0] > 0, np.digitize(X[:, 0], [-0.5, 0.5]))
        yield f"{name}, unfitted", cls(**few)
        yield f"{name}, linear", cls(**few).fit(X, y)
        yield f"{name}, kernel", cls(kernel="rbf", **few).fit(X, y)
        yield f"{name}, three classes", cls(**few).fit(X, many)
    yield "ECSVM, L1", svm.ECSVM(0.05, norm=1, fit_intercept=False).fit(X, Y, WEIGHT)
    yield "ECSVM, non-convex", svm.ECSVM(-0.05).fit(X, Y)
    yield "ECSVM, frame", svm.ECSVM(0.1).fit(FRAME, words)
    yield "ECSVM, sparse", svm.ECSVM(0.1).fit(sparse.csr_array(X), Y)
    yield "ECSVM, class weights", svm.ECSVM(0.1, class_weight={"yes": 2}).fit(X, words)
    yield "ECSVM, balanced", svm.ECSVM(0.1, class_weight="balanced").fit(X, Y)
    yield "ECSVM, balanced three", svm.ECSVM(0.1, class_weight="balanced").fit(X, three, WEIGHT)
    yield "NuSVM, sparse kernel", svm.NuSVM(0.6, kernel="rbf").fit(sparse.csr_array(X), Y)
    yield "SoftMarginSVM, poly three", svm.SoftMarginSVM(kernel="poly", degree=2).fit(X, three)
    yield "SoftMarginSVM, precomputed", svm.SoftMarginSVM(kernel="precomputed").fit(X @ X.T, Y)
    yield "path", svm.path(X, Y, [0.05, 0.1])
    yield "ParameterRange", svm.parameter_range(X, Y)
    model = svm.ECSVM(0.1).fit(X, Y)
    yield "equivalent", svm.equivalent(model, svm.NuSVM)
    yield "Explanation", svm.explain(model, X, Y)
    yield "error_bound", svm.bounds.error_bound(model, X, Y, k=2, radius=3)


def streams_and_maps():
    long = rows(200)
    y = labels(long)
    yield "StreamingECSVM, unfitted", svm.StreamingECSVM(0.1)
    yield "StreamingECSVM, fitted", svm.StreamingECSVM(0.1, max_iter=3).fit(FRAME, Y)
    yield "StreamingECSVM, mid-stream", svm.StreamingECSVM(0.1).partial_fit(long, y)
    yield "StreamingECSVM, no rows", svm.StreamingECSVM(0.1, cache_size=0).partial_fit(long, y)
    three = svm.StreamingECSVM(0.1, norm=1, class_weight={2: 2.0})
    yield (
        "StreamingECSVM, three classes",
        three.partial_fit(sparse.csr_array(long), labels(long, 3)),
    )
    yield "KernelEigenmap, unfitted", svm.KernelEigenmap(4)
    yield "KernelEigenmap, exact", svm.KernelEigenmap(4).fit(FRAME)
    nystroem = svm.KernelEigenmap(4, solver="nystroem", n_landmarks=10)
    yield "KernelEigenmap, nystroem", nystroem.fit(sparse.csr_array(X))


def since_refused():
    """What only release 0.2.0 makes."""
    yield "Rolling, pandas newest first", bpoe.rolling(FRAME[::-1], 5)


KINDS = measures, optimisers, classifiers, streams_and_maps


def main(path):
    index = {"made with": {name: version(name) for name in ("numpy", "pandas", "polars", "scipy")}}
    index["answers"] = {}
    with zipfile.ZipFile(path, "x", zipfile.ZIP_LZMA) as archive:
        for kind in *KINDS, since_refused:
            for name, value in kind():
                archive.writestr(name, pickle.dumps(value))  # before a question can change it
                index["answers"][name] = plain(value)
        archive.writestr("index.json", json.dumps(index))


if __name__ == "__main__":
    main(sys.argv[1])
