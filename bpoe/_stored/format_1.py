"""Format 1, which releases up to 0.2.0 wrote. Only this module knows its names and its layout.

Its pickles name five classes in private modules. Wherever such a module or class is gone, a
stand-in takes its place, which only carries the state to `upgrade`.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np


class _Attributes:
    """Stands in for a class that was stored as its attributes."""


class _Samples(NamedTuple):
    values: Any
    weights: Any
    nan_policy: str
    labels: Any = None
    on_disk: bool = False


def stand_ins(module: str) -> dict[str, Any] | None:
    """The classes that a pickle may seek in a module; None if no pickle names the module."""
    match module:
        case "bpoe._inputs":
            return {"Samples": _Samples}
        case "bpoe._labels":
            return {"Labels": _Attributes}
        case "bpoe._pieces":
            return {"Column": _Attributes, "Columns": _Attributes}
        case "bpoe.optimize._solver":
            return {}
        case "bpoe.optimize._solver.search":
            return {"SolverError": import_module("bpoe").SolverError}
    return None


class _FormerModules:
    """An importer that is asked last, and so only for modules that no longer exist."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return None if stand_ins(name) is None else ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, stand_in in (stand_ins(module.__name__) or {}).items():
            vars(module).setdefault(name, stand_in)


def provide_former_names() -> None:
    """Let `pickle` find format 1's classes. To be called once the package's modules are loaded."""
    former = _FormerModules()
    sys.meta_path.append(former)
    for name in [name for name in list(sys.modules) if name.startswith("bpoe._")]:
        former.exec_module(sys.modules[name])


def upgrade(cls: type, state: dict[str, Any]) -> None:
    """Bring the state of an instance of `cls` to format 2."""
    names = {f"{base.__module__}.{base.__name__}" for base in cls.__mro__}
    if "bpoe.Empirical" in names:
        state["_labels"] = _labels(state["_labels"])
        state["_cumulative"] = state.pop("_ladders")
        _unscale(state, state.pop("_scale"))
    if names & {"bpoe.Rolling", "bpoe.Grouped"}:
        values, weights, nan_policy, labels, *_ = state["_samples"]
        state["_samples"] = {
            "values": _joined(values),
            "weights": weights,
            "nan_policy": nan_policy,
            "labels": _labels(labels),
        }
    if "bpoe.Rolling" in names:
        state |= {"closed": "right", "decay": 1.0, "_times": None}
    if "classes_" in state:
        state |= _balance(state["classes_"], state.get("class_weight"))
    if "svm.StreamingECSVM" in names and "_streams" in state:
        state["_streams"] = [_stream(stream) for stream in state["_streams"]]


def _balance(classes: Any, class_weight: Any) -> dict[str, Any]:
    """No classifier moved its cut or chose weights. What "balanced" came to was not kept."""
    n_pairs = len(classes) * (len(classes) - 1) // 2
    added: dict[str, Any] = {"cut_": 0.0 if n_pairs == 1 else np.zeros(n_pairs)}
    if not isinstance(class_weight, str):
        factors = [(class_weight or {}).get(label, 1) for label in classes]
        added["class_weight_"] = np.array(factors, float)
    return added


def _stream(state: dict[str, Any]) -> dict[str, Any]:
    """No column was centred, no order was watched, and the steps and memory shared one array."""
    state = dict(state)
    size, shared = len(state["iterate"]), state.pop("reach")
    state |= {"preconditioner": shared} | ({"metric": shared.copy()} if "ledger" in state else {})
    counts = np.zeros(1, [(name, float) for name in ("rows", "probes", "last", "repeats")])
    state |= {"counts": counts, "trend": np.zeros((3, size))}
    return state | {"centre": np.zeros(size - 1), "moments": np.zeros((size, 3))}


def _unscale(state: dict[str, Any], scale: float) -> None:
    """An `Empirical` held huge losses, and their sums, multiplied by `scale`."""
    if scale == 1:
        return
    state.pop("_marked", None)
    with np.errstate(over="ignore"):
        state["_cumulative"] = [sums / [scale, 1, scale] for sums in state["_cumulative"]]
    if weighted := state.get("_weighted"):
        state["_weighted"] = weighted[0] / scale, weighted[1]


def _labels(labels: Any) -> dict[str, Any] | None:
    return None if labels is None else dict(vars(labels))


def _joined(values: Any) -> Any:
    """One array, from a tall frame's columns or from a column's chunks."""
    if isinstance(values, np.ndarray):
        return values
    if "columns" in vars(values):
        return np.array([_joined(column) for column in values.columns])
    return np.concatenate(values.chunks)
