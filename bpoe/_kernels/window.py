"""Finding the cut of a sliding window in O(log window) a step.

The points that a run of windows will see are ranked once. A binary tree over the ranks holds, at
each node, how many of its points are in the window and their excess over its lowest value. A node
is always recomputed from its children, so a point that has left leaves no rounding error behind.
"""

from typing import Any

import numpy as np

from bpoe._jit import jit, jitable
from bpoe._kernels.cuts import TOP, Goal, Rung, answer, gap, reached, status_of, step_down
from bpoe._kernels.sums import Floats, Integers

# A node's fields: BASE is its lowest value, and RISE how far its upper child's lies above that.
MASS, EXCESS, BASE, RISE, FIELDS = range(5)

ONE = np.uintp(1)  # keeps node numbers unsigned. Node n has the children 2n and 2n + 1


@jitable
def _climb(tree: Floats, node: Any, mass: float, excess: float) -> tuple[Any, float, float]:
    """Recompute a node's parent, given the node's own sums, and return the parent and its sums."""
    parent, sibling = node >> ONE, node ^ ONE
    upper_mass, rise = tree[node | ONE, MASS], tree[parent, RISE]
    mass += tree[sibling, MASS]
    excess = excess + tree[sibling, EXCESS] + (upper_mass * rise if upper_mass > 0 else 0.0)
    tree[parent, MASS], tree[parent, EXCESS] = mass, excess
    return parent, mass, excess


@jitable
def _plant(span: Floats, order: Integers, filled: int, tree: Floats, leaves: Integers) -> None:
    """Give each distinct value a leaf, and start with the first `filled` points in the window.

    NaN gets the leaf 0, which lies outside the tree.
    """
    first_leaf = len(tree) // 2
    for node in range(first_leaf, len(tree)):
        tree[node, MASS], tree[node, EXCESS], tree[node, BASE] = 0.0, 0.0, np.inf
    leaf, last = first_leaf - 1, np.nan
    for position in order:
        value, leaves[np.uintp(position)] = span[np.uintp(position)], 0
        if value == value:
            leaf += value != last
            leaves[np.uintp(position)] = leaf
            tree[np.uintp(leaf), BASE] = last = value
            tree[np.uintp(leaf), MASS] += position < filled
    for node in range(first_leaf - 1, 0, -1):
        lower = np.uintp(2 * node)
        tree[lower >> ONE, BASE] = tree[lower, BASE]
        tree[lower >> ONE, RISE] = gap(tree[lower | ONE, BASE], tree[lower, BASE])
        _climb(tree, lower, tree[lower, MASS], tree[lower, EXCESS])


@jitable
def _count(tree: Floats, leaf: int, change: float) -> None:
    """Add a point to the window, or remove one."""
    tree[leaf, MASS] += change
    node, mass, excess = np.uintp(leaf), tree[leaf, MASS], 0.0
    while node > ONE:
        node, mass, excess = _climb(tree, node, mass, excess)


@jitable
def _descend(tree: Floats, goal: Goal) -> tuple[Rung, Rung, int]:
    """The rung above the cut, the cut, and its leaf."""
    above, cut = TOP, Rung(tree[1, BASE], tree[1, MASS], tree[1, EXCESS])
    node = ONE
    while node < np.uintp(len(tree) // 2):
        node = node << ONE | ONE
        rung = step_down(above, tree[node, BASE], tree[node, MASS], tree[node, EXCESS])
        if reached(goal, rung) or rung.mass == goal.total:
            cut = rung
        else:
            above, node = rung, node - ONE
    return above if reached(goal, cut) else cut, cut, np.intp(node)  # type: ignore[return-value]


@jit
def search_windows(
    values: Floats,
    orders: Integers,
    window: int,
    least: int,
    measures: Integers,
    targets: Floats,
    tree: Floats,
    out: Floats,
) -> int:
    """Put goal g of ``values[i:i + window]`` in ``out[g, i]``, and return the status.

    Each row of `orders` ranks one span of `values`; consecutive spans overlap by ``window - 1``.
    A window with fewer than `least` numbers gets NaN.
    """
    length, status = orders.shape[1], 0
    leaves, cut_leaves = np.empty(length, np.int64), np.empty(len(targets), np.int64)
    for row in range(len(orders)):
        start, total = row * (length - window + 1), np.nan
        _plant(values[start : start + length], orders[row], window - 1, tree, leaves)
        for step in range(min(length - window + 1, out.shape[1] - start)):
            entering, leaving = leaves[step + window - 1], leaves[step - 1] if step else 0
            _count(tree, entering, 1.0)
            _count(tree, leaving, -1.0)
            same_total, total = tree[1, MASS] == total, tree[1, MASS]
            for g in range(len(targets)):
                if total < least:
                    out[g, start + step] = np.nan
                elif same_total and max(entering, leaving) < cut_leaves[g]:  # the same tail
                    out[g, start + step] = out[g, start + step - 1]
                else:
                    goal = Goal(measures[g], targets[g], total)
                    above, cut, cut_leaves[g] = _descend(tree, goal)
                    out[g, start + step] = answer(goal, above, cut)
                    status |= status_of(goal, above, cut)
    return status
