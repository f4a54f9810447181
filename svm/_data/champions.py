"""The class that beats every other, found from at most two scores for each class.

Such a class wins the vote, whatever the other pairs say. A knockout leaves the only candidate,
which then meets the classes that were out before it came in.
"""

import numpy as np

from bpoe._core import Floats, Indices, jit_sums, jitable_sums, stands_in_for, storage, thread_map

_BLOCK_PRODUCTS = 1 << 21
_ABREAST = 16  # rows; one's next score depends on its last, so several keep the processor busy
_LANES = 16  # a product over a multiple of so many columns has no slow remainder
_ROUNDING = 1e-15  # of a score, for each column, as a share of its terms


def champions(X: Floats, coef: Floats, intercept: Floats, n_classes: int) -> Indices:
    """Each dense row's; -1 if it has none, is not finite, or leads only by rounding error."""
    width, found = X.shape[1], np.empty(len(X), np.intp)
    planes = np.zeros((n_classes * (n_classes - 1) // 2, (width // _LANES + 1) * _LANES))
    planes[:, :width], planes[:, width] = coef, intercept
    doubt = _ROUNDING * (width + 1) ** 1.5 * float(np.abs(planes).max())
    step = max(_BLOCK_PRODUCTS // (n_classes * planes.shape[1]), _ABREAST)

    def block(start: int) -> None:
        values = storage(np.ascontiguousarray(X[start : start + step]))[0]
        _knock_out(values, width, planes, n_classes, doubt, found[start : start + step])

    thread_map(block, range(0, len(X), step))
    return found


@jit_sums
def _knock_out(
    values: Floats, width: int, planes: Floats, n_classes: int, doubt: float, found: Indices
) -> None:
    rows, lead = np.zeros((_ABREAST, planes.shape[1])), np.empty(_ABREAST)
    for top in range(0, len(found), _ABREAST):
        best = found[top : top + _ABREAST]
        for i in range(len(best)):
            first = np.uint64((top + i) * width)
            for j in range(np.uint64(width)):
                rows[i, j] = values[first + j]
            best[i], lead[i], rows[i, width] = 0, np.inf, 1.0
        for rival in range(1, n_classes):
            for i in range(len(best)):
                score = _product(rows, i, planes, _pair(best[i], rival, n_classes))
                best[i] += (score < 0) * (rival - best[i])
                lead[i] = max(-score, min(lead[i], score))
        for i in range(len(best)):
            least = lead[i]
            for rival in range(best[i]):
                least = min(least, -_product(rows, i, planes, _pair(rival, best[i], n_classes)))
            if not least > doubt * np.sqrt(_product(rows, i, rows, i)):
                best[i] = -1


@jitable_sums
def _pair(earlier: int, later: int, n_classes: int) -> int:
    return (earlier * (2 * n_classes - earlier - 3) >> 1) + later - 1


@jitable_sums
def _product(A: Floats, i: int, B: Floats, k: int) -> float:
    total = 0.0
    for j in range(A.shape[1]):
        total += A[np.uint64(i), j] * B[np.uint64(k), j]
    return total


stands_in_for(_product)(lambda A, i, B, k: A[i].dot(B[k]))
