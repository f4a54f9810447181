"""Sorting rows into groups, which are numbered in the order of their keys."""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe._core.threads import thread_count, thread_map
from bpoe._core.types import Floats, Integers
from bpoe._inputs.frames import chunks_of, columns_of, is_frame, is_plain, library_of
from bpoe._inputs.loops import EMPTY, Codes, Words, count_codes, number_by_offset, number_keys
from bpoe._inputs.numbers import for_loop, is_null
from bpoe._inputs.pieces import joined

STRETCH = 2**16  # the fewest rows that are worth a thread


class Stretch(NamedTuple):
    """Consecutive rows, whose keys one thread numbered in its own way."""

    rows: slice
    codes: Codes  # of each row
    counts: Integers  # of each code
    groups: Integers  # of each code


class Groups(NamedTuple):
    """Rows sorted into groups. Rows with a missing key form one more group, after the others."""

    firsts: Integers  # the first row of each group
    has_missing: bool
    stretches: list[Stretch]

    def ranks(self) -> NDArray[Any]:
        """The group of every row: integers, or floats with NaN if a key is missing."""
        parts = thread_map(lambda part: part.groups.take(part.codes), self.stretches)
        groups = np.concatenate(parts)
        return np.where(groups < len(self.firsts), groups, np.nan) if self.has_missing else groups


def find_groups(by: Any) -> Groups:
    """Sort rows into groups by what `as_keys` returned."""
    if library_of(by) == "polars" and not is_frame(by) and not _are_numbers(by):
        stored = by.to_physical()
        groups = find_groups(stored) if _are_numbers(stored) else _hashed_groups(stored)
        return _in_order_of(by, groups)
    keys = _sortable(by)
    size = max(-(-keys.size // thread_count()), STRETCH)
    spans = [slice(start, start + size) for start in range(0, keys.size, size)]
    if np.can_cast(keys.dtype, np.int64):
        ends = thread_map(lambda rows: _extremes(np.asarray(keys[rows])), spans)
        least, most = min(map(min, ends)), max(map(max, ends))
        if most - least < min(size, keys.size, 2**31):
            return _close_integer_groups(keys, spans, range(least, most + 1))
    return _numbered_groups(keys, spans)


def _extremes(keys: NDArray[Any]) -> tuple[int, int]:
    return int(keys.min()), int(keys.max())


def _close_integer_groups(keys: Any, spans: list[slice], codes_for: range) -> Groups:
    """Groups of integers in a short range, which need neither a hash table nor a sort."""

    def number(rows: slice) -> tuple[Codes, Integers, Integers]:
        part = for_loop(np.asarray(keys[rows]), np.int64)
        codes, firsts = np.empty(len(part), np.int32), np.full(len(codes_for), keys.size)
        number_by_offset(part, codes_for.start, rows.start, codes, firsts)
        return codes, _counts(codes, len(codes_for)), firsts

    codes, counts, firsts = zip(*thread_map(number, spans), strict=True)
    earliest = reduce(np.minimum, firsts)
    is_used = earliest < keys.size
    groups = np.where(is_used, is_used.cumsum() - 1, is_used.sum())  # the others count as missing
    stretches = [
        Stretch(rows, own, tally, groups)
        for rows, own, tally in zip(spans, codes, counts, strict=True)
    ]
    return Groups(earliest[is_used], False, stretches)


def _counts(codes: Codes, size: int) -> Integers:
    counts = np.zeros(size, np.int64)
    count_codes(codes, counts)
    return counts


def _numbered_groups(keys: Any, spans: list[slice]) -> Groups:
    """Groups of any keys of fixed width: each stretch is hashed, and the distinct keys sorted."""
    numbered = thread_map(lambda rows: _number(_words(np.asarray(keys[rows]))), spans)
    firsts = np.concatenate([s.start + part[2] for s, part in zip(spans, numbered, strict=True)])
    distinct, groups = np.unique(keys[firsts], return_inverse=True)
    earliest = np.full(len(distinct), keys.size)
    np.minimum.at(earliest, groups, firsts)  # unique's own return_index takes a slower sort
    has_missing = bool(distinct[-1] != distinct[-1])
    ends = np.cumsum([len(counts) for _, counts, _ in numbered])
    stretches = [
        Stretch(rows, codes, counts, groups[end - len(counts) : end])
        for rows, (codes, counts, _), end in zip(spans, numbered, ends, strict=True)
    ]
    return Groups(earliest[: len(earliest) - has_missing], has_missing, stretches)


def _hashed_groups(by: Any, seed: int = 0) -> Groups:
    """Group a polars series by its hashes, under the first seed that makes no two keys collide."""
    groups = find_groups(by.hash(seed).to_numpy())
    is_sound = all(thread_map(partial(_has_keys, by, by[groups.firsts]), groups.stretches))
    return groups if is_sound else _hashed_groups(by, seed + 1)


def _in_order_of(by: Any, groups: Groups) -> Groups:
    """The groups in the order of a polars series' keys, with the missing one last."""
    order, has_missing = by[groups.firsts].arg_sort(nulls_last=True).to_numpy(), by.null_count() > 0
    ranks = np.append(order.argsort(), len(order))
    stretches = [part._replace(groups=ranks[part.groups]) for part in groups.stretches]
    return Groups(groups.firsts[order[: len(order) - has_missing]], has_missing, stretches)


def _has_keys(by: Any, keys: Any, part: Stretch) -> bool:
    """Whether each of a stretch's rows has its group's key."""
    return bool(by[part.rows].eq_missing(keys[part.groups][part.codes.view(np.uint32)]).all())


def _number(words: Words) -> tuple[Codes, Integers, Integers]:
    """A code for each row, and each code's count and first row."""
    codes, row, count = np.empty(len(words), np.int32), 0, 0
    firsts, distinct = np.empty(0, np.int64), np.empty((0, words.shape[1]), np.uint64)
    while row < len(words):
        room, seen = max(4 * count, 1024), distinct
        slots = np.full(4 * room, EMPTY, np.int32)
        firsts, distinct = np.resize(firsts, room), np.empty((room, words.shape[1]), np.uint64)
        seen.setflags(write=False)  # numbering them again refills the larger table
        number_keys(seen, 0, slots, distinct, firsts.copy(), 0, np.empty(count, np.int32))
        row, count = number_keys(words, row, slots, distinct, firsts, count, codes)
    return codes, _counts(codes, count), firsts[:count]


def _words(keys: NDArray[Any]) -> Words:
    """Each key as a row of 64-bit words. Keys are equal when their words are."""
    if keys.dtype.kind == "f":
        keys = np.where(np.isnan(keys), np.nan, keys + 0.0)  # one NaN and one zero
    if keys.itemsize % 8 and keys.dtype.kind in "fiub":
        keys = keys.astype(np.float64 if keys.dtype.kind == "f" else np.int64)
    if keys.itemsize % 8:
        text = np.ascontiguousarray(keys).view(f"S{keys.itemsize}")
        keys = text.astype(f"S{keys.itemsize + -keys.itemsize % 8}")
    return for_loop(keys, keys.dtype).view(np.uint64).reshape(len(keys), -1)


def _sortable(by: Any) -> NDArray[Any]:
    """An array of fixed width that sorts as the keys do, with NaN or NaT where they are missing."""
    if is_frame(by):
        return _joint_ranks(find_groups(series) for _, series in columns_of(by))
    if library_of(by) == "polars":
        return joined([chunk.to_physical().to_numpy() for chunk in chunks_of(by)])
    if fields := getattr(by.dtype, "names", None):
        return _joint_ranks(find_groups(by[field]) for field in fields)
    if _has_one_spelling(by.dtype) and not np.ma.is_masked(by):
        return np.asarray(by)
    if library_of(by) == "pandas":
        ranks = by.array.codes if by.dtype.name == "category" else by.factorize(sort=True)[0]
        return ranks if ranks.min() >= 0 else np.where(ranks < 0, np.nan, ranks)
    return _object_ranks(by.tolist())


def _has_one_spelling(dtype: Any) -> bool:
    """Whether `_words` makes equal keys equal. Long doubles hold padding."""
    return isinstance(dtype, np.dtype) and (dtype.kind in "iubmMSU" or dtype.char in "efd")


def _joint_ranks(parts: Iterable[Groups]) -> NDArray[Any]:
    """Numbers whose digits are the ranks of a key's parts. They stay small enough for a float."""
    joint: Any = 0
    room = 2**53
    for groups in parts:
        if (base := len(groups.firsts) + 1) > room:
            joint, room = find_groups(joint).ranks(), 2**53 // len(joint)
        joint, room = joint * base + groups.ranks(), room // base
    return joint


def _are_numbers(by: Any) -> bool:
    """Whether numpy holds a polars series' keys exactly, and in their order."""
    is_whole = is_plain(by.dtype) or by.dtype.is_temporal()
    return bool(by.dtype.is_float() or (is_whole and not by.null_count()))


def _object_ranks(keys: list[Any]) -> Floats:
    try:
        distinct = sorted(key for key in set(keys) if not is_null(key) and key == key)
    except TypeError as error:
        raise TypeError(f"by must hold keys that can be sorted: {error}") from None
    ranks = {key: float(rank) for rank, key in enumerate(distinct)}
    return np.fromiter(map(ranks.get, keys, repeat(np.nan)), np.float64, len(keys))
