"""Two heaps that part a window's points at a cut, and know where each point is.

Both are min-heaps with four children to a node: the lower one holds its values negated. A point is
known by its slot, which is its row modulo a power of two. Places past a heap's end hold inf, so a
node's children need no count.
"""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core.compiling import jitable, jitable_inline
from bpoe._core.intrinsics import pointer
from bpoe._core.types import Floats, Integers

UPPER = 0  # the place of the upper heap's root


class Heaps(NamedTuple):
    """Pointers to the heaps' storage, and the place of the lower one's root."""

    keys: Any  # at each place
    slots: Any  # at each place
    places: Any  # of each slot
    lower: int


def storage(window: int) -> tuple[Floats, Integers, Integers]:
    """Room for a window's points in either heap."""
    room = 2 * (window + 5)
    return np.empty(room), np.empty(room, np.int64), np.zeros(1 << window.bit_length(), np.int64)


@jitable
def held_in(keys: Floats, slots: Integers, places: Integers) -> Heaps:
    """The heaps in what `storage` returned."""
    return Heaps(pointer(keys), pointer(slots), pointer(places), len(keys) // 2)


@jitable
def empty(heaps: Heaps) -> None:
    """Take every point out."""
    for place in range(2 * heaps.lower):
        heaps.keys[place] = np.inf


@jitable_inline
def put(heaps: Heaps, root: int, size: int, place: int, key: float, slot: int) -> None:
    """Overwrite a place in the heap at `root`, and sift the new point up or down."""
    keys, slots, places, _ = heaps
    parent = root + ((place - root - 1) >> 2)
    while place > root and key < keys[parent]:
        keys[place], slots[place], places[slots[parent]] = keys[parent], slots[parent], place
        place, parent = parent, root + ((parent - root - 1) >> 2)
    first = 4 * place - 3 * root + 1
    while first < root + size:
        a, b, c, d = keys[first], keys[first + 1], keys[first + 2], keys[first + 3]
        left, right = min(a, b), min(c, d)
        if not min(left, right) < key:
            break
        is_right = int(right < left)
        child = first + 2 * is_right + (is_right & int(d < c) | (1 - is_right) & int(b < a))
        keys[place], slots[place], places[slots[child]] = min(left, right), slots[child], place
        place, first = child, 4 * child - 3 * root + 1
    keys[place], slots[place], places[slot] = key, slot, place


@jitable_inline
def push(heaps: Heaps, root: int, size: int, key: float, slot: int) -> None:
    """Add a point to a heap that has `size` before it."""
    put(heaps, root, size + 1, root + size, key, slot)


@jitable_inline
def remove(heaps: Heaps, root: int, size: int, place: int) -> None:
    """Take a point out of a heap that has `size` with it."""
    last = root + size - 1
    key, heaps.keys[last] = heaps.keys[last], np.inf
    if place != last:
        put(heaps, root, size - 1, place, key, heaps.slots[last])
