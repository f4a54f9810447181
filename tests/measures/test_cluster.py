"""The measures on worker processes, one of which dies."""

import logging
import os
from dataclasses import astuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bpoe

LOSSES = np.random.default_rng(0).normal(size=400_000)


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    loopback["scheduler_kwargs"] = {"dashboard": False}
    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
    with LocalCluster(**loopback, **workers) as cluster, Client(cluster) as client:
        yield client


def test_a_persisted_table_with_weights(client):
    table, weights = LOSSES.reshape(-1, 2), np.abs(LOSSES[:200_000])
    lazy = da.from_array(table, (30_000, 2)).persist()
    found = bpoe.tail(lazy, threshold=[1, 2], sample_weight=da.from_array(weights, 30_000))
    expected = bpoe.tail(table, threshold=[1, 2], sample_weight=weights)
    np.testing.assert_allclose(astuple(found), astuple(expected), rtol=1e-12)


def test_a_dataframe_column(client):
    lazy = dd.from_pandas(pd.Series(LOSSES), npartitions=4)
    assert bpoe.quantile(lazy, 0.99) == bpoe.quantile(LOSSES, 0.99)


def test_a_worker_dies_in_the_second_pass(client, tmp_path):
    caller = os.getpid()

    def read(chunk, block_id):
        assert os.getpid() != caller
        if block_id == (11,):
            with open(tmp_path / "readers", "a") as readers:
                readers.write(f"{os.getpid()}\n")
            if len((tmp_path / "readers").read_text().split()) == 2:
                os._exit(1)
        return chunk

    lazy = da.from_array(LOSSES, 20_000).map_blocks(read, meta=LOSSES[:0])

    assert bpoe.bpoe(lazy, 2.0) == pytest.approx(bpoe.bpoe(LOSSES, 2.0), rel=1e-12)
    _, died, survivor, *_ = (tmp_path / "readers").read_text().split()
    assert died != survivor
