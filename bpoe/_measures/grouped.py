"""The measures of groups of rows."""

from functools import reduce
from itertools import pairwise, product
from operator import or_
from typing import Any

import numpy as np

from bpoe._core.cuts import SAW_NAN, SAW_VALUE
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Integers, Numbers
from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import axes_of, rows_of
from bpoe._inputs.frames import loaded
from bpoe._inputs.goals import Goals
from bpoe._inputs.groups import Groups, find_groups
from bpoe._inputs.keys import as_keys, keys_at, split_keys
from bpoe._inputs.loops import scatter
from bpoe._inputs.numbers import flat
from bpoe._inputs.pieces import stretches
from bpoe._inputs.ratios import mean_ratios, unwrapped
from bpoe._inputs.samples import NanPolicy, Samples, in_units, read_samples, weight_scale
from bpoe._measures.goals import Found, check_status
from bpoe._measures.methods import RowMeasures
from bpoe._measures.search.masses import normalised, restored
from bpoe._measures.search.memory import CHUNK, pays_to_sort, search, search_runs
from bpoe._measures.search.sorting import sorted_runs

LEAST_SORTED = 1000  # the average group's rows times the goals, which repay a call to sort it


class Grouped(RowMeasures):
    """Losses sorted into groups; see `grouped`.

    Attributes
    ----------
    keys : array, pandas Index, or polars Series or DataFrame
        The distinct keys in ascending order, which is the order of every result.
    """

    __module__ = "bpoe"

    _masses: Floats | None = None  # of each sample and group, if its weights are likelihood ratios

    def __init__(
        self, losses: Any, by: Any, *, sample_weight: Any = None, nan_policy: NanPolicy = "raise"
    ) -> None:
        losses, by = split_keys(loaded(losses), loaded(by))
        rows = rows_of(losses, by)
        sample_weight, are_ratios = unwrapped(sample_weight)
        sample_weight = aligned(sample_weight, rows, "sample_weight")
        samples = read_samples(losses, sample_weight, 0, nan_policy, join=False, rescale=False)
        by = as_keys(aligned(by, rows, "by"), samples.values.shape[-1])
        groups = find_groups(by)
        if groups.has_missing and (nan_policy != "omit" or len(groups.firsts) == 0):
            raise ValueError("by has missing keys; nan_policy='omit' leaves out their rows")
        self.keys = keys_at(by, groups.firsts)
        self._bounds, places = _layout(groups)
        values, saw_nan = _in_runs(samples.values, groups, places)
        weights = samples.weights
        if weights is not None:
            weights = _in_runs(weights, groups, places)[0]
            if are_ratios:
                runs = map(slice, self._bounds, self._bounds[1 : len(self.keys) + 1])
                omit_nan = samples.omit_nan
                means = [mean_ratios(values[..., k], weights[..., k], omit_nan, -1) for k in runs]
                self._masses = np.stack(means, axis=-1)
            weights = _in_own_units(weights, self._bounds)
        if saw_nan and (weights is None or weights[np.isnan(values)].any()):
            check_status(SAW_NAN | SAW_VALUE, samples, axes_of(losses))
        labels = samples.labels and samples.labels.with_keys(self.keys)
        self._samples = Samples(values, weights, nan_policy, labels)

    def _search(self, samples: Samples, goals: Goals) -> Found:
        shape, bounds = samples.values.shape[:-1], self._bounds[: len(self.keys) + 1]
        goals.check_room(len(self.keys), *shape)
        answers, masses = np.empty((*shape, len(self.keys), len(goals.targets))), self._masses

        def run(task: tuple[tuple[int, ...], tuple[int, int]]) -> int:
            sample, (first, stop) = task
            part = samples.part((*sample, slice(bounds[first], bounds[stop])))
            runs = bounds[first : stop + 1] - bounds[first]
            own = goals if masses is None else normalised(goals, masses[sample][first])
            return _search_groups(part, runs, own, answers[sample][first:stop])

        has_own_levels = masses is not None and goals.name == "alpha"
        batches = pairwise(range(len(bounds))) if has_own_levels else _batches(bounds)
        status = reduce(or_, thread_map(run, list(product(np.ndindex(shape), batches))), 0)
        answers = answers if masses is None else restored(answers, goals, masses)
        return np.moveaxis(answers, -2, 0), status


def _layout(groups: Groups) -> tuple[Integers, list[Integers]]:
    """Where each group's run starts, and where each stretch's rows go, so that order is kept."""
    sizes = np.zeros(len(groups.firsts) + 1, np.int64)
    earlier = []
    for part in groups.stretches:
        earlier.append(sizes[part.groups])
        sizes[part.groups] += part.counts
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    pairs = zip(groups.stretches, earlier, strict=True)
    return bounds, [bounds[part.groups] + rows for part, rows in pairs]


def _in_runs(array: Numbers, groups: Groups, places: list[Integers]) -> tuple[Floats, bool]:
    """A copy with each group's rows together along the last axis, and whether it holds a NaN."""
    out = np.empty(array.shape)

    def run(task: tuple[tuple[int, ...], int]) -> bool:
        sample, index = task
        rows, codes, _, _ = groups.stretches[index]
        values, ends, saw_nan = array[sample][rows], places[index].copy(), False
        for part in stretches(values, CHUNK):
            saw_nan |= scatter(flat(values[part]), codes[part], ends, out[sample])
        return saw_nan

    tasks = [(sample, k) for sample in np.ndindex(array.shape[:-1]) for k in range(len(places))]
    return out, any(thread_map(run, tasks))


def _in_own_units(weights: Floats, bounds: Integers) -> Floats:
    """Each run's weights on a scale of its own, if any run's are extreme."""
    bounds = bounds[:-1] if bounds[-2] == bounds[-1] else bounds  # when no key is missing
    largest = np.maximum.reduceat(weights, bounds[:-1], axis=-1)
    scale = weight_scale(0, np.where(largest > 0, largest, 1))
    return weights if scale is None else in_units(weights, scale.repeat(np.diff(bounds), axis=-1))


def _batches(bounds: Integers) -> list[tuple[int, int]]:
    """Ranges of groups with about `CHUNK` rows each. A longer group has one to itself."""
    long = np.flatnonzero(np.diff(bounds) > CHUNK)
    even = np.searchsorted(bounds, np.arange(0, bounds[-1], CHUNK))
    ends = np.unique(np.concatenate([even, long, long + 1, [len(bounds) - 1]]))
    return list(pairwise(ends.tolist()))


def _search_groups(part: Samples, bounds: Integers, goals: Goals, out: Floats) -> int:
    if len(out) == 1:
        out[0], status = search(part, goals)
        return status
    values, weights = part.values, part.weights
    length = len(values) // len(out)
    if sort := length * len(goals.targets) >= LEAST_SORTED and pays_to_sort(goals, length):
        values, weights = sorted_runs(values, weights, bounds)
    masses = None if weights is None else flat(weights)
    return search_runs(flat(values), masses, bounds, goals, part.omit_nan, sort, out)


def grouped(
    losses: Any, by: Any, *, sample_weight: Any = None, nan_policy: NanPolicy = "raise"
) -> Grouped:
    """Group losses by a key. Each group's result is what the function gives on its rows alone.

    Parameters
    ----------
    losses : array-like
        A series, or a table with one in each column.
    by : array-like, frame, name, function, pandas.Grouper, or a list of those
        A key for each row: numbers, text, dates or categories. A name picks a column or an index
        level of `losses`, and a function is called on each label of its index. A frame or a list
        gives keys of several parts.
    sample_weight : array-like or LikelihoodRatios, optional
        Non-negative weights on any scale, shaped like `losses` or one for each row. A group whose
        weights are all zero gets NaN.
    nan_policy : {"raise", "omit", "propagate"}, default "raise"
        Whether a NaN loss is an error, is left out, or makes its group's result NaN. A missing key
        is an error unless this is "omit", which leaves its row out.

    Returns
    -------
    Grouped
        It has the sorted `keys`, and the methods `quantile`, `superquantile`, `poe` and `bpoe`.
        Their results have a row for each key. An array of levels or thresholds adds its axes in
        front, or for pandas and polars adds columns.

    Examples
    --------
    >>> desks = grouped([1, 9, 3, 5], ["rates", "fx", "rates", "fx"])
    >>> desks.keys.tolist(), desks.superquantile(0.5).tolist()
    (['fx', 'rates'], [9.0, 3.0])
    """
    return Grouped(losses, by, sample_weight=sample_weight, nan_policy=nan_policy)
