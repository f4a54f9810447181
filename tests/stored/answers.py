"""What a stored object tells its user, as lists and dicts that JSON can hold."""

import dataclasses

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator

import bpoe
import svm

EDGE = 12  # of a long result, the rows at each end that are kept


def rows(count, start=0):
    """Three columns that look random, and are the same under every version of numpy."""
    index = np.arange(start, start + count)[:, None]
    return (index * index * [37, 91, 59] + index * [101, 7, 163]) % 211 / 64 - 1.625


def labels(X, classes=2):
    """Classes that overlap."""
    score = X[:, 0] + 0.5 * X[:, 1] + 0.8 * np.sin(40 * X[:, 2])
    return np.digitize(score, [0.0] if classes == 2 else [-0.6, 0.6])


def plain(value):
    if isinstance(value, pd.Series | pd.DataFrame):
        names = value.name if value.ndim == 1 else value.columns
        return {"pandas": plain([value.to_numpy(), value.index, names])}
    if isinstance(value, pd.Index):
        return {"index": plain([value.to_numpy(), list(value.names)])}
    if isinstance(value, pl.Series):
        return {"polars": plain([value.name, value.to_numpy()])}
    if isinstance(value, pl.DataFrame):
        return plain(value.get_columns())
    if sparse.issparse(value):
        return {"sparse": plain(value.toarray())}
    if isinstance(value, np.ndarray | np.generic):
        return plain(_array(value))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return {"class": type(value).__name__} | plain(_asked(value))


def _array(array):
    if array.dtype.kind == "M":
        array = np.datetime_as_string(array, "s")
    if array.ndim == 0 or len(array) <= 1000:
        return array.tolist()
    total = np.nansum(array, axis=0) if array.dtype.kind == "f" else None
    return [len(array), array[:EDGE], array[-EDGE:], total]


def _asked(value):
    if isinstance(value, BaseEstimator):
        return _estimator(value)
    if isinstance(value, bpoe.Empirical | bpoe.Rolling | bpoe.Grouped):
        return _measures(value)
    if isinstance(value, Exception):
        return {"message": str(value), "infimum": getattr(value, "infimum", None)}
    if isinstance(value, svm.ParameterRange):
        return value._asdict()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _measures(sample):
    told = {name: getattr(sample, name, None) for name in ("window", "min_periods", "keys")}
    if isinstance(sample, bpoe.Empirical):
        told["tail"] = sample.tail(alpha=0.8)
    return told | {
        "quantile": sample.quantile(0.7),
        "mean": sample.superquantile(0),
        "superquantile": sample.superquantile([0.5, 0.9]),
        "poe": sample.poe(0.3),
        "bpoe": sample.bpoe(0.9),
    }


def _estimator(model):
    told = {"parameters": model.get_params()}
    if not hasattr(model, "n_features_in_"):
        return told
    X = rows(8, 500)
    if hasattr(model, "feature_names_in_"):
        X = pd.DataFrame(X, columns=model.feature_names_in_)
    if getattr(model, "kernel", None) == "precomputed":
        X = X @ rows(model.n_features_in_).T
    for method in ("decision_function", "predict", "transform"):
        if hasattr(model, method):
            told[method] = getattr(model, method)(X)
    fitted = [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]
    return told | {name: getattr(model, name) for name in fitted}
