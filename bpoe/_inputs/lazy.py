"""Dask arrays and dataframes as lazy samples, whose weights lie in matching chunks."""

from math import isnan, prod
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bpoe._inputs.axes import axes_of, without_column_axis
from bpoe._inputs.frames import is_lazy_table, library_of
from bpoe._inputs.labels import Labels, labels_of
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.ratios import mean_ratios, unwrapped
from bpoe._inputs.samples import Samples, aligned_weights, along_last_axis, check_options

SHORT_SAMPLE = 2**18  # points
MANY_SAMPLES = 64  # beyond this many short samples, each is brought whole into one chunk


def read_lazy(losses: Any, sample_weight: Any, axis: int | None, nan_policy: str) -> Samples:
    """Like `read_samples`, for arguments of which one at least is lazy.

    With no `axis` the arrays keep their shape: each chunk is flattened where it lies.
    """
    check_options(axis, nan_policy)
    labels = _labels(losses, axis)
    sample_weight, are_ratios = unwrapped(sample_weight)
    if axis == 0 or getattr(losses, "ndim", 1) == 1:
        sample_weight = without_column_axis(sample_weight)
    # dask's join may reorder the rows, so it serves only where they are reduced away.
    is_joined = is_lazy_table(losses) and (losses.ndim == 1 or axis in (0, -2, None))
    if is_joined and (is_lazy_table(sample_weight) or library_of(sample_weight) == "pandas"):
        values, weights = _joined(losses, sample_weight)
    else:
        values = lazy_array(losses, "losses")
        weights = aligned_weights(sample_weight, axes_of(losses), values.shape, axis)
        weights = None if weights is None else lazy_array(weights, "sample_weight")
    if values.ndim == 0:
        values = values.reshape(1)
    if axis is not None:
        axis = normalize_axis_index(axis, values.ndim, "losses")
    if weights is not None:
        values, weights = _in_matching_chunks(values, weights, axis)
    if axis is not None:
        values, weights = _with_samples_last(values, weights, axis)
    if not are_ratios:
        return Samples(values, weights, nan_policy, labels)
    masses = mean_ratios(values, weights, nan_policy == "omit", None if axis is None else -1)
    return Samples(values, weights, nan_policy, labels, masses=np.asarray(masses.compute()))


def _labels(losses: Any, axis: int | None) -> Labels | None:
    if not is_lazy_table(losses):
        return labels_of(losses)
    if losses.ndim == 1:
        return Labels("pandas", None, None, losses.name)
    return Labels("pandas", losses.index.compute() if axis in (1, -1) else None, losses.columns)


def lazy_array(data: Any, name: str) -> Any:
    """Any array or table of numbers as a dask array."""
    if is_lazy_table(data):
        meta = np.empty((0, len(data.columns)) if data.ndim == 2 else 0)
        return data.map_partitions(as_numbers, name, meta=meta)
    if isinstance(data, da.Array):
        as_numbers(np.empty(0, data.dtype), name)
        return data
    return da.from_array(as_numbers(data, name), name=False)


def whole_rows(table: Any, name: str, *, sized: bool = True) -> Any:
    """A dask table of numbers in chunks of whole rows: if `sized`, of known size and not empty."""
    table = lazy_array(table, name)
    if table.ndim == 2 and np.isnan(table.size if sized else table.shape[1]):
        table = table.copy().compute_chunk_sizes()
    if table.ndim != 2 or 0 in table.shape:
        raise ValueError(f"{name} must be a table with rows and columns; got shape {table.shape}")
    heights = {0: tuple(filter(None, table.chunks[0]))} if sized else {}
    return table.rechunk({**heights, 1: -1})


def header(table: Any) -> Any:
    """An in-memory table with no rows, and the columns of a dask table."""
    if is_lazy_table(table):
        import pandas as pd

        return pd.DataFrame(columns=table.columns)
    return np.empty((0, *table.shape[1:]))


def _joined(losses: Any, weights: Any) -> tuple[Any, Any]:
    """Arrays from two tables, whose labels dask aligns. A row with no weight gets NaN."""
    import dask.dataframe as dd

    if not is_lazy_table(weights):
        if not losses.known_divisions:  # its labels may start again in each partition
            raise ValueError(
                "sample_weight cannot be aligned with losses, since the dask one has unknown "
                "divisions; put both in one dataframe, or pass an array to pair them by position"
            )
        weights = dd.from_pandas(weights)
    table = losses if losses.ndim == 2 else losses.to_frame()
    if weights.ndim == 2 and (losses.ndim == 1 or set(weights.columns) != set(losses.columns)):
        raise ValueError(f"sample_weight must have the columns of losses, got {[*weights.columns]}")
    columns = [weights] if weights.ndim == 1 else [weights[label] for label in losses.columns]
    named = {f"sample_weight {place}": column for place, column in enumerate(columns)}
    both, width = lazy_array(table.assign(**named), "losses"), len(table.columns)
    return (
        both[:, 0] if losses.ndim == 1 else both[:, :width],
        both[:, width] if weights.ndim == 1 else both[:, width:],
    )


def _in_matching_chunks(values: Any, weights: Any, axis: int | None) -> tuple[Any, Any]:
    """Chunk the weights as the losses. Unknown sizes on both sides are compared in each pass."""
    axes = [axis] if weights.ndim == 1 and axis is not None else range(values.ndim)
    if _known(weights.chunks) != _known([values.chunks[k] for k in axes]):
        values, weights = _sized(values), _sized(weights)
        along_last_axis(np.broadcast_to(0, values.shape), np.broadcast_to(0, weights.shape), axis)
        weights = weights.rechunk(tuple(values.chunks[k] for k in axes))
    return values, weights


def _known(chunks: Any) -> list[list[int | None]]:
    return [[None if isnan(size) else size for size in sizes] for sizes in chunks]


def _sized(array: Any) -> Any:
    """The array with known chunk sizes, which costs a pass if they were not."""
    return array.copy().compute_chunk_sizes() if isnan(array.size) else array


def _with_samples_last(values: Any, weights: Any, axis: int) -> tuple[Any, Any]:
    is_shared = weights is None or weights.ndim == 1
    values = da.moveaxis(values, axis, -1)
    weights = weights if is_shared else da.moveaxis(weights, axis, -1)
    samples, length = prod(values.shape[:-1]), values.shape[-1]
    if values.numblocks[-1] > 1 and length <= SHORT_SAMPLE and not samples <= MANY_SAMPLES:
        values = _sized(values).rechunk((*["auto"] * (values.ndim - 1), -1))
        if weights is not None:
            weights = _sized(weights).rechunk(-1 if is_shared else values.chunks)
    return values, weights
