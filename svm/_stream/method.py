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

from bpoe.optimize._solver.matrix import Floats, Indices, Matrix, storage
from svm._stream.kernels import TALLY, Stream, visit

_WIDEST_FULL = 512  # beyond this many columns only the curvature's diagonal is kept
_FULL_DELAY, _DIAGONAL_DELAY = 150, 500
_STAGE_GROWTH = 1.25
_FADING = 0.75  # what a stage keeps of the statistics before it
_WIDEST_BAND = 2.0
_BANDED_PER_ACTIVE = 1.7
_LEAST_GAIN, _MOST_GAIN = 1.6, 4.5
_INFLATION, _RIDGE, _BEND = 5.0, 0.8, 3.0
_SAMPLED_PER_COLUMN = 20  # dense rows' worth of curvature in a stage
_ROWS_PER_CALL = 100_000  # so that Ctrl-C is seen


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
    X: Matrix,
    signed_weight: Floats,
    order: Indices,
    *,
    C: float,
    norm: float,
    fit_intercept: bool,
) -> None:
    """Update `stream` with the rows in `order`, whose weights carry their labels' signs."""
    tally, parts = stream.tally[0], storage(X)
    while len(order):
        count = min(int(tally["stage_end"] - tally["rows"]), _ROWS_PER_CALL)
        visit(*parts, signed_weight, order[:count], stream, C, norm)
        order = order[count:]
        if tally["rows"] == tally["stage_end"]:
            _invert_curvature(stream, C, norm, fit_intercept)
            _start_stage(stream)


def recent_objective(stream: Stream) -> float:
    """The mean hinge of the latest rows, each taken before the method learnt from it."""
    tally = stream.tally[0]
    return float(tally["recent_hinge"] / tally["recent"]) if tally["rows"] else 1.0


def _invert_curvature(stream: Stream, C: float, norm: float, fit_intercept: bool) -> None:
    diagonal = _regularised_diagonal(stream, C, norm, fit_intercept)
    stream.reach[:] = np.divide(1, diagonal, out=np.zeros(len(diagonal)), where=diagonal > 1e-280)
    if len(stream.lower):
        root = np.sqrt(stream.reach)
        units = root[:, None] * root
        correlation = stream.lower * units / stream.tally["sampled"]
        np.fill_diagonal(correlation, 1.0)
        half = np.tril(lapack.dpotri(cholesky(correlation, lower=True), lower=True)[0])
        stream.inverse[:] = (half + np.tril(half, -1).T) * units


def _regularised_diagonal(stream: Stream, C: float, norm: float, fit_intercept: bool) -> Floats:
    """The hinge's curvature, the norm's, and ridges that fade. It is 0 for a column not yet met."""
    tally, size = stream.tally[0], len(stream.iterate)
    hinge, scales = stream.diagonal / tally["sampled"], stream.squares / stream.squares[-1]
    density, doubt = hinge[-1], tally["delay"] / tally["rows"]
    ridge = _RIDGE * doubt * (density + doubt) * scales
    if fit_intercept:  # only the lighter class says anything of w
        positive = tally["positive"] / tally["weight"]
        ridge[:-1] /= np.sqrt(4 * positive * (1 - positive) + 1e-12)
    diagonal = hinge * (1 + _INFLATION * doubt) + ridge
    diagonal[-1] *= fit_intercept
    length = max(tally["length"], 1 / np.sqrt(scales[:-1].mean() or 1.0))
    bend = _BEND * C * density / length * (size - 1) ** (1 / norm - 0.5)
    diagonal[:-1] += bend * (scales[:-1] > 0)
    return diagonal


def _start_stage(stream: Stream) -> None:
    tally, size = stream.tally[0], len(stream.iterate)
    prior = 10 * tally["weight"] / tally["rows"]
    ratio = (_BANDED_PER_ACTIVE * tally["stage_active"] + prior) / (tally["stage_banded"] + prior)
    tally["band"] = min(tally["band"] * min(max(ratio**0.5, 0.5), 2.0), _WIDEST_BAND)
    # The wider the scores are spread, the farther there is to travel.
    spread = np.sqrt(tally["recent_squared_score"] / tally["recent"])
    tally["gain"] = min(max(spread, _LEAST_GAIN), _MOST_GAIN)
    tally["stage_active"] = tally["stage_banded"] = 0.0
    tally["stage_end"] = np.ceil(_STAGE_GROWTH * tally["rows"]) + 1 + len(stream.lower) // 16
    tally["budget"] = _SAMPLED_PER_COLUMN * max(size, 25) * size ** (2 if len(stream.lower) else 1)
    for name in ("sampled", "recent", "recent_hinge", "recent_squared_score"):
        tally[name] *= _FADING
    stream.diagonal[:] *= _FADING
    stream.lower[:] *= _FADING
