"""Optimisers and SVMs on a dask array reach the optimum that they reach in memory."""

import logging
import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bpoe
from svm import CSVM, ECSVM, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM

RNG = np.random.default_rng(0)
X = RNG.standard_t(5, (12_000, 4)) * [1, 10, 0.1, 1] + [0, 100, 0, 0]
SCORE = X[:, 0] + 10 * X[:, 2]
Y = (SCORE + RNG.standard_normal(len(X)) > 0.5).astype(int)
WEIGHT = RNG.integers(0, 4, len(X))
LOSSES = RNG.standard_t(5, (12_000, 6)) * RNG.uniform(1, 2, 6) - 0.1


def chunked(array, rows=2_500):
    return da.from_array(array, chunks=(rows, *[3] * (array.ndim - 1)))


def assert_same_fit(lazy, plain):
    assert np.max(lazy.duality_gap_) <= 1e-8
    assert lazy.objective_ == pytest.approx(plain.objective_, rel=2e-8)
    assert lazy.coef_ == pytest.approx(plain.coef_, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        ECSVM(),
        ECSVM(0.01, norm=1, class_weight="balanced"),
        ECSVM(-0.01, search="local"),
        ENuSVM(0.6, norm=np.inf),
        CSVM(10.0, fit_intercept=False),
        NuSVM(0.6),
        SoftMarginSVM(),
    ],
    ids=repr,
)
def test_every_linear_estimator(model):
    plain = type(model)(**model.get_params()).fit(X, Y)
    assert_same_fit(model.fit(chunked(X), chunked(Y, 7_000)), plain)


def test_the_hard_margin():
    y = SCORE > 0
    assert_same_fit(HardMarginSVM().fit(chunked(X), y), HardMarginSVM().fit(X, y))


def test_weights_and_rows_sorted_by_class():
    order = np.argsort(Y)
    lazy = SoftMarginSVM().fit(chunked(X[order]), Y[order], chunked(WEIGHT[order]))
    plain = SoftMarginSVM().fit(X[order], Y[order], WEIGHT[order])
    assert_same_fit(lazy, plain)
    assert len(np.setxor1d(lazy.support_, plain.support_)) <= 2


def test_many_classes_and_lazy_predictions():
    y = np.array(["low", "mid", "top"])[np.digitize(SCORE + Y, [-1, 2])]
    lazy, plain = SoftMarginSVM().fit(chunked(X), chunked(y)), SoftMarginSVM().fit(X, y)
    assert_same_fit(lazy, plain)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("it computed")):
        labels, scores = lazy.predict(chunked(X)), lazy.decision_function(chunked(X))
    assert (labels.compute() == lazy.predict(X)).all()
    assert scores.shape == (len(X), 3)
    assert scores.compute() == pytest.approx(lazy.decision_function(X))


def test_unknown_and_empty_chunks_of_float32():
    single = X.astype(np.float32)
    keep = (np.arange(len(X)) // 2_500 != 1) & (WEIGHT > 0)
    lazy = chunked(single)[chunked(keep)]
    model = ECSVM(0.01).fit(lazy, chunked(Y)[chunked(keep)])
    assert_same_fit(model, ECSVM(0.01).fit(single[keep], Y[keep]))
    assert (model.predict(lazy).compute() == model.predict(single[keep])).all()


@pytest.mark.parametrize(
    ("minimize", "level"), [(bpoe.minimize_superquantile, 0.95), (bpoe.minimize_bpoe, 1.5)]
)
def test_the_minimisers(minimize, level):
    lazy = minimize(chunked(LOSSES), level, budget=1, sample_weight=chunked(WEIGHT))
    plain = minimize(LOSSES, level, budget=1, sample_weight=WEIGHT)
    assert lazy.gap <= 1e-8
    assert lazy.value == pytest.approx(plain.value, rel=2e-8)
    assert lazy.x == pytest.approx(plain.x, abs=1e-4)


def test_a_memory_mapped_table(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert_same_fit(ECSVM().fit(mapped, Y), ECSVM().fit(X, Y))


def test_bad_input_is_named():
    holed = np.where(np.arange(X.size).reshape(X.shape) == 40_002, np.nan, X)
    with pytest.raises(ValueError, match="column 2 has a NaN"):
        ECSVM().fit(chunked(holed), Y)
    with pytest.raises(ValueError, match="one label for each of 12000 rows; got 11999"):
        ECSVM().fit(chunked(X), Y[1:])
    with pytest.raises(ValueError, match="two classes"):
        ECSVM().fit(chunked(X), 0 * Y)
    with pytest.raises(ValueError, match='kernel must be "linear"'):
        ECSVM(kernel="rbf").fit(chunked(X), Y)


def test_data_that_changes_between_passes_is_refused():
    noisy = chunked(X).map_blocks(lambda b: b + np.random.default_rng().normal(size=b.shape))
    with pytest.raises(ValueError, match="different values on two passes"):
        ECSVM().fit(noisy, Y)


def test_a_fit_on_worker_processes_survives_the_death_of_one(tmp_path):
    caller = os.getpid()

    def read(chunk, block_id):
        assert os.getpid() != caller
        if block_id == (2, 0):
            with open(tmp_path / "readers", "a") as readers:
                readers.write(f"{os.getpid()}\n")
            if len((tmp_path / "readers").read_text().split()) == 3:
                os._exit(1)
        return chunk

    lazy, plain = chunked(X).map_blocks(read, meta=X[:0]), ECSVM(0.01).fit(X, Y)
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    loopback["scheduler_kwargs"] = {"dashboard": False}
    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
    with LocalCluster(**loopback, **workers) as cluster, Client(cluster):
        assert_same_fit(ECSVM(0.01).fit(lazy, Y), plain)
    assert len(set((tmp_path / "readers").read_text().split())) > 1


def test_dataframes_keep_their_column_names():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=Y)
    lazy = dd.from_pandas(frame, npartitions=3)
    model = ECSVM(0.01).fit(lazy[list("abcd")], lazy["y"])
    assert_same_fit(model, ECSVM(0.01).fit(X, Y))
    assert (model.predict(lazy[list("abcd")]).compute() == model.predict(frame.iloc[:, :4])).all()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[list("dcba")])
    best = bpoe.minimize_superquantile(lazy[["a", "d"]], 0.9, budget=1, offset=lazy["c"])
    plain = bpoe.minimize_superquantile(frame[["a", "d"]], 0.9, budget=1, offset=frame["c"])
    assert best.x.to_dict() == pytest.approx(plain.x.to_dict(), abs=1e-4)
