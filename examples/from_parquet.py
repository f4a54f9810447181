"""From Parquet files to bPOE and a fitted model, without holding the table in memory."""

from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd

import bpoe
from svm import ECSVM

FEATURES = ["load", "strength", "corrosion"]


def write_simulation(folder: Path, files: int = 6, rows: int = 20_000) -> None:
    """A Monte Carlo run of a beam, whose loss is the load beyond its strength."""
    for seed in range(files):
        rng = np.random.default_rng(seed)
        run = pd.DataFrame(rng.normal([8, 12, 1], [2, 1.5, 0.3], (rows, 3)), columns=FEATURES)
        run["loss"] = run["load"] - run["strength"] + run["corrosion"] + rng.normal(0, 1, rows)
        run.to_parquet(folder / f"run-{seed}.parquet")


def main() -> None:
    with TemporaryDirectory() as folder:
        write_simulation(Path(folder))
        table = dd.read_parquet(folder)
        print(f"probability of failure           {bpoe.poe(table['loss'], 0):.4f}")
        print(f"buffered probability of failure  {bpoe.bpoe(table['loss'], 0):.4f}")

        X, fails = table[FEATURES], table["loss"] > 0
        model = ECSVM().fit(X, fails)
        flagged = model.predict(X).sum().compute()
        print(f"a classifier (gap {model.duality_gap_:.0e}) flags {flagged} of {len(X)} designs")


if __name__ == "__main__":
    main()
