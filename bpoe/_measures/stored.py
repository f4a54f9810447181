"""The state of the objects that hold losses."""

import numpy as np

from bpoe._inputs.labels import Labels
from bpoe._inputs.samples import Samples
from bpoe._stored import State, Stored


class StoredLosses(Stored):
    """Stores `_labels` and `_samples` as dicts, and a tall frame's buffers as one array."""

    def _to_state(self) -> State:
        state = super()._to_state()
        if "_labels" in state:
            state["_labels"] = _plain(state["_labels"])
        if samples := state.get("_samples"):
            state["_samples"] = {
                "values": np.asarray(samples.values),
                "weights": samples.weights,
                "nan_policy": samples.nan_policy,
                "labels": _plain(samples.labels),
            }
        return state

    def _from_state(self, state: State) -> None:
        if "_labels" in state:
            state["_labels"] = _labels(state["_labels"])
        if samples := state.get("_samples"):
            state["_samples"] = Samples(**samples | {"labels": _labels(samples["labels"])})
        super()._from_state(state)


def _plain(labels: Labels | None) -> State | None:
    if labels is None:
        return None
    return {name: getattr(labels, name) for name in ("library", "rows", "columns", "name")}


def _labels(state: State | None) -> Labels | None:
    return None if state is None else Labels(**state)
