"""Many classes, one against one, in the order, signs and shapes of scikit-learn's SVC."""

from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from bpoe._core import Floats, Indices, Matrix, jit_sums
from svm._data.merge import places

MOST_CLASSES = 1000


def sides(n_classes: int) -> list[tuple[int, int]]:
    """Each pair's negative and positive class. Of two the later is positive, else the earlier."""
    if n_classes == 2:
        return [(0, 1)]
    if n_classes > MOST_CLASSES:
        raise ValueError(
            f"y must hold at most {MOST_CLASSES:,} classes, as each pair gets a fit; got "
            f"{n_classes:,}. If y holds amounts, such as prices, bin them or use a regressor. "
            "If they are classes, wrap the model in sklearn.multiclass.OneVsRestClassifier."
        )
    return [(later, earlier) for earlier, later in combinations(range(n_classes), 2)]


def per_pair(values: list[Any]) -> Any:
    """The value itself for two classes, and for more an array with an entry for each pair."""
    return values[0] if len(values) == 1 else np.array(values)


def decision(scores: Floats, n_classes: int) -> Floats:
    """From a column for each pair to one for each class: its votes, plus a tie-breaker below 1/3.

    Two classes have one score a row.
    """
    if n_classes == 2:
        return scores[:, 0]
    return _votes(np.ascontiguousarray(scores), n_classes)


@jit_sums
def _votes(scores: Floats, n_classes: int) -> Floats:
    result, confidence = np.zeros((len(scores), n_classes)), np.empty(n_classes)
    for i in range(len(scores)):
        votes, pair = result[i], np.uint64(0)
        confidence.fill(0.0)
        for earlier in range(n_classes):
            won = total = 0.0
            for later in range(np.uint64(earlier + 1), np.uint64(n_classes)):
                score = scores[i, pair]
                won, total, pair = won + (score >= 0), total + score, pair + np.uint64(1)
                votes[later] += score < 0
                confidence[later] -= score
            total += confidence[earlier]
            votes[earlier] += won + total / (3 * (abs(total) + 1))
    return result


def winners(scores: Floats, n_classes: int) -> Indices:
    """The class that each row of the pairs' scores elects."""
    votes = decision(scores, n_classes)
    return (votes > 0).astype(np.intp) if n_classes == 2 else votes.argmax(axis=1)


def packed(
    supports: Sequence[Indices], duals: Sequence[Floats], labels: Indices, n_classes: int
) -> tuple[Indices, Floats]:
    """The pairs' support rows, grouped by class, and a column of multipliers for each.

    A column has an entry for each class but the row's own.
    """
    rows = np.concatenate(supports)
    place: Indices = np.zeros(len(labels), places(len(labels)))
    place[rows] = 1
    (support,) = place.nonzero()
    support = support[labels[support].argsort(kind="stable")]
    place[support] = np.arange(len(support))
    own, sums = labels[rows], np.array([sum(pair) for pair in sides(n_classes)])
    rival = sums.repeat([len(each) for each in supports]) - own
    dual_coef = np.zeros((n_classes - 1, len(support)))
    dual_coef[rival - (rival > own), place[rows]] = np.concatenate(duals)
    return support.astype(place.dtype), dual_coef


def unpacked(support: Indices, packing: Floats, labels: Indices, side: tuple[int, int]) -> Floats:
    """One pair's multiplier for each row, from `packed`. Rows beyond `labels` are dropped."""
    kept = np.flatnonzero(support < len(labels))
    kept = kept[np.isin(labels[support[kept]], side)]
    own, dual = labels[support[kept]], np.zeros(len(labels))
    rival = sum(side) - own
    dual[support[kept]] = packing[rival - (rival > own), kept]
    return dual


def expanded(
    sums: Callable[[slice, Floats], Floats], packing: Floats, n_support: Indices
) -> Floats:
    """A column for each pair, from coefficients as `packed` lays them out.

    ``sums(rows, coefficients)`` combines some of the support rows, once for each column given.
    """
    spans = [slice(*span) for span in pairwise(np.append(0, np.cumsum(n_support)))]
    own = np.stack([sums(span, packing[:, span].T) for span in spans], axis=1)
    earlier, later = np.triu_indices(len(spans), 1)
    return own[:, earlier, later - 1] + own[:, later, earlier]


def spread(packing: Floats, n_support: Indices) -> Matrix:
    """From the layout of `packed` to a sparse one: a row for each row, a column for each pair."""
    count = len(n_support)
    pairs = np.zeros((count, count), np.int32)
    pairs[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    rivals = (pairs + pairs.T)[~np.eye(count, dtype=bool)].reshape(count, -1)
    columns, ends = (
        np.repeat(rivals, n_support, axis=0),
        np.arange(packing.shape[1] + 1) * (count - 1),
    )
    parts: tuple[Any, ...] = packing.T.ravel(), columns.ravel(), ends.astype(places(packing.size))
    return sparse.csr_array(parts, shape=(packing.shape[1], count * (count - 1) // 2))
