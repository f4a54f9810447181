"""A stochastic subgradient method for the EC-SVM on two classes.

Plain subgradient steps need hundreds of passes on correlated columns. Here each step is multiplied
by the inverse of the objective's curvature, which is estimated from the rows near the kink, and the
answer is an average that favours late iterates. Batches and stages grow in proportion to the rows
seen, so the work that is not linear in a row's entries happens a logarithmic number of times. They
carry over from one call to the next, so it does not matter where a stream is cut. The
constants were chosen on public data, standardised.
"""

import numpy as np
from scipy.linalg import cholesky, lapack

from bpoe._core import (
    Floats,
    Indices,
    Matrix,
    jit_sums,
    jitable_sums,
    single_threaded_blas,
    storage,
)
from svm._stream.loops import TALLY, Stream, norm_and_slope, visit
from svm._stream.origin import Origin, probe, recentre

_WIDEST_FULL = 512  # beyond this many columns only the curvature's diagonal is kept
_FULL_DELAY, _DIAGONAL_DELAY = 150, 500
_STAGE_GROWTH = 1.5
_FADING = 0.6  # what a stage keeps of the statistics before it
_WIDEST_BAND = 2.0
_BANDED_PER_ACTIVE = 1.7
_LEAST_GAIN, _MOST_GAIN = 1.6, 4.5
_INFLATION, _RIDGE, _BEND = 5.0, 0.8, 3.0
_SAMPLED_PER_COLUMN = 12  # dense rows' worth of curvature in a stage
_ROWS_PER_CALL = 100_000  # so that Ctrl-C is seen
_SHIFTED_ENTRIES = 2**20  # the most that are copied at once
_PROBES = 48  # among as many rows as have been seen at the end of a stage


def new_stream(width: int) -> Stream:
    """The state before any row."""
    size = width + 1
    side = size if width <= _WIDEST_FULL else 0
    tally = np.zeros(1, TALLY)
    tally["stage_end"], tally["gain"], tally["step"] = 1, _LEAST_GAIN, 1 / size
    tally["delay"] = min(size, _FULL_DELAY) if side else _DIAGONAL_DELAY
    tally["band"], tally["budget"] = _WIDEST_BAND, np.inf
    shapes = {"lower": (side, side), "inverse": (side, side)}
    return Stream(tally, *(np.zeros(shapes.get(name, size)) for name in Stream._fields[1:]))


def learn(
    stream: Stream,
    origin: Origin,
    X: Matrix,
    signed_weight: Floats,
    order: Indices,
    C: float,
    norm: float,
    fit_intercept: bool,
) -> None:
    """Update `stream` with the rows in `order`, whose weights carry their labels' signs."""
    tally, parts = stream.tally[0], storage(X)
    is_shifted = origin.centre.any()
    while len(order):
        seen, end = int(tally["rows"]), int(tally["stage_end"])
        most = _SHIFTED_ENTRIES * X.shape[0] // (X.size + 1) + 1 if is_shifted else _ROWS_PER_CALL
        rows, stride = order[: min(end - seen, most)], end // _PROBES + 1
        order = order[len(rows) :]
        if -seen % stride < len(rows):
            probe(*parts, rows, -seen % stride, stride, origin.moments)
        if is_shifted:
            shifted = storage(origin.shifted(X[rows]))
            visit(*shifted, signed_weight[rows], np.arange(len(rows)), stream, C, norm)
        else:
            visit(*parts, signed_weight, rows, stream, C, norm)
        if seen + len(rows) == end:
            is_shifted |= fit_intercept and recentre(stream, *origin)
            _start_stage(stream, _inverted(_correlation(stream, C, norm, fit_intercept)))


def move_to(stream: Stream, origin: Origin, plane: Floats, norm: float) -> None:
    """Go on from `plane`, with the step size and the curvature as they are."""
    stream.iterate[:] = stream.average[:] = origin.plane(plane, 1)
    stream.tally["length"] = norm_and_slope(plane[:-1], norm, stream.slope)


def reweighed(stream: Stream, factors: Floats) -> Stream:
    """With a new tally, in which the negative and the positive class's weights are multiplied."""
    tally = stream.tally.copy()
    negative = np.maximum(tally["weight"] - tally["positive"], 0)
    tally["positive"] *= factors[1]
    tally["weight"] = factors[0] * negative + tally["positive"]
    return stream._replace(tally=tally)


def recent_objective(stream: Stream) -> float:
    """The mean hinge of the latest rows, each taken before the method learnt from it."""
    tally = stream.tally[0]
    return float(tally["recent_hinge"] / tally["recent"]) if tally["rows"] else 1.0


def _inverted(lower: Floats) -> Floats:
    """From a positive definite matrix's lower triangle to its inverse's."""
    if not len(lower):
        return lower
    with single_threaded_blas():  # LAPACK reads a transpose without a copy
        factor = cholesky(lower.T, overwrite_a=True, check_finite=False)
        return lapack.dpotri(factor, overwrite_c=True)[0].T


@jit_sums
def _correlation(stream: Stream, C: float, norm: float, fit_intercept: bool) -> Floats:
    """Set the preconditioner. Return the curvature's lower triangle, scaled to a unit diagonal."""
    _set_preconditioner(stream, C, norm, fit_intercept)
    lower, root, sampled = stream.lower, np.sqrt(stream.preconditioner), stream.tally[0].sampled
    correlation = np.zeros(lower.shape)
    for j in range(len(lower)):
        correlation[j, j], factor = 1.0, root[j] / sampled
        for k in range(j):
            correlation[j, k] = lower[j, k] * factor * root[k]
    return correlation


@jitable_sums
def _set_preconditioner(stream: Stream, C: float, norm: float, fit_intercept: bool) -> None:
    """Invert the sum of the hinge's curvature, the norm's, and ridges that fade.

    The result is 0 for a column not yet met, and for a fixed b.
    """
    tally, squares, width = stream.tally[0], stream.squares, len(stream.iterate) - 1
    density, doubt = stream.diagonal[width] / tally.sampled, tally.delay / tally.rows
    positive = tally.positive / tally.weight  # with b, only the lighter class says anything of w
    balance = np.sqrt(4 * positive * (1 - positive) + 1e-12) if fit_intercept else 1.0
    mean_square = squares[:width].mean() / squares[width]
    length = max(tally.length, 1 / np.sqrt(mean_square) if mean_square else 1.0)
    bend = _BEND * C * density / length * width ** (1 / norm - 0.5)
    for j in range(width + 1):
        hinge = stream.diagonal[j] / tally.sampled * (1 + _INFLATION * doubt)
        ridge = _RIDGE * doubt * (density + doubt) * (squares[j] / squares[width])
        if j < width:
            diagonal = hinge + ridge / balance + bend * (squares[j] > 0)
        else:
            diagonal = (hinge + ridge) * fit_intercept
        stream.preconditioner[j] = 1 / diagonal if diagonal > 1e-280 else 0.0


@jit_sums
def _start_stage(stream: Stream, inverted: Floats) -> None:
    """Take in the lower triangle of the correlation's inverse, and let the statistics fade."""
    tally, size, root = stream.tally[0], len(stream.iterate), np.sqrt(stream.preconditioner)
    inverse, lower = stream.inverse, stream.lower
    for j in range(len(inverted)):
        for k in range(j + 1):
            inverse[j, k] = inverted[j, k] * root[j] * root[k]
            lower[j, k] *= _FADING
    for j in range(size):
        stream.diagonal[j] *= _FADING
    prior = 10 * tally.weight / tally.rows
    ratio = (_BANDED_PER_ACTIVE * tally.stage_active + prior) / (tally.stage_banded + prior)
    tally.band = min(tally.band * min(max(ratio**0.5, 0.5), 2.0), _WIDEST_BAND)
    # The wider the scores are spread, the farther there is to travel.
    spread = np.sqrt(tally.recent_squared_score / tally.recent)
    tally.gain = min(max(spread, _LEAST_GAIN), _MOST_GAIN)
    tally.stage_active = tally.stage_banded = 0.0
    tally.stage_end = np.ceil(_STAGE_GROWTH * tally.rows) + 1 + len(lower) // 16
    tally.budget = _SAMPLED_PER_COLUMN * max(size, 25) * size * (size if len(lower) else 1)
    tally.sampled *= _FADING
    tally.recent *= _FADING
    tally.recent_hinge *= _FADING
    tally.recent_squared_score *= _FADING
