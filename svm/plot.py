"""Pictures of fitted models. They need matplotlib."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bpoe._core import BUFFER, BUFFERED, PLAIN, Axes, Floats, axes_or_new, dense
from bpoe._inputs import check_choice
from bpoe.plot import tail
from svm import _inputs
from svm._estimators.pairwise import cut_score
from svm._estimators.superquantile import SuperquantileRegressor
from svm._reading.explain import margin_level, read
from svm._reading.losses import Reading, is_linear, normal, unwrapped

__all__ = ["boundary", "curves", "losses", "path"]

_GRID = 200
_MOST_NAMED = 10


def boundary(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw rows of two features, the model's boundary and its margins.

    Rows on the wrong side of their class's margin, or on it, are ringed. On the training data they
    are the support vectors, which make up the tail whose weight is the model's bPOE.

    Parameters
    ----------
    model : fitted two-class classifier
        As in `svm.normalized_losses`, with any kernel but a precomputed one.
    X : array-like or sparse matrix of shape (n_samples, 2)
    y : array-like of shape (n_samples,)
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    X, y = map(_inputs.loaded, (X, y))
    points = check_array(X, accept_sparse="csr", dtype=np.float64)
    if points.shape[1] != 2:
        raise ValueError(f"X must have two columns to draw a boundary; got {points.shape[1]}")
    points, reading = dense(points), Reading.of(model, X, y)
    level, (across, up) = margin_level(reading.model), _grid(points)
    grid = _like(X, np.column_stack([across.ravel(), up.ravel()]))
    scores = model.decision_function(grid).reshape(across.shape)

    ax = axes_or_new(ax)
    ax.contour(across, up, scores, [0.0], colors="black")
    ax.plot([], [], color="black", label="boundary")
    if level:
        edges = np.array([-abs(level), abs(level)]) - cut_score(reading.model)
        ax.contourf(across, up, scores, edges, colors=BUFFER, alpha=0.25)
        ax.contour(across, up, scores, edges, colors="black", linestyles="--", linewidths=0.8)
        name = f"margin {level / reading.length:.3g}"
        ax.plot([], [], color="black", linestyle="--", linewidth=0.8, label=name)
    error = max(getattr(reading.model, "tol", None) or 0, 1e-5)
    _draw_rows(ax, points, reading, reading.margins <= level + error * abs(level))
    first, second = getattr(X, "columns", ["feature 0", "feature 1"])
    ax.set(xlabel=first, ylabel=second)
    ax.legend(loc="best", fontsize="small")
    return ax


def losses(
    model: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    bins: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the normalised losses, and mark what Property 5 says of them.

    The tail starts at minus the margin, its mean is the threshold -C, and its weight is the model's
    bPOE. Rows to the right of the boundary are misclassified.

    Parameters
    ----------
    model, X, y, sample_weight
        As in `svm.explain`.
    bins : int or array-like, optional
        As in `bpoe.plot.tail`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    found, values, weight = read(model, X, y, sample_weight)
    ax = tail(values, threshold=found.threshold, sample_weight=weight, bins=bins, ax=ax)
    if found.kind != "margins":
        name = "residual" if found.kind == "residuals" else "normalised loss"
        ax.set(xlabel=name, title=f"nu = {found.bpoe:.3g}, superquantile = {found.threshold:.3g}")
        return ax
    ax.axvline(0, color="black", linewidth=1, label="boundary")
    legend = ax.get_legend()
    ax.legend(loc="best", title=legend and legend.get_title().get_text(), title_fontsize="small")
    ax.set(
        xlabel="normalised loss",
        title=f"C = {-found.threshold:.3g}, margin = {found.margin:.3g}, bPOE = {found.bpoe:.3g}",
    )
    return ax


def curves(models: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw rows of one feature, and over them each fitted quantile and superquantile.

    Parameters
    ----------
    models : fitted regressor, or a list of them
        Each may end a pipeline, such as one of splines, or be the best of a search. A model of
        several levels gets a curve for each. Superquantiles are dashed.
    X : array-like or sparse matrix of shape (n_samples, 1)
    y : array-like of shape (n_samples,)
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    X, y = map(_inputs.loaded, (X, y))
    _inputs.check_row_labels(X=X, y=y)
    points = dense(check_array(X, accept_sparse="csr", dtype=np.float64))
    if points.shape[1] != 1:
        raise ValueError(f"X must have one column to draw curves; got {points.shape[1]}")
    targets, across = (
        _inputs.targets(y, len(points)),
        np.linspace(points.min(), points.max(), _GRID),
    )
    grid, ax = _like(X, across[:, None]), axes_or_new(ax)
    ax.scatter(points[:, 0], targets, s=_dot_size(len(points)), c="0.6", linewidths=0)
    for model in models if isinstance(models, list | tuple) else [models]:
        inner = unwrapped(model, grid)[0]
        is_mean = isinstance(inner, SuperquantileRegressor)
        name = "superquantile" if is_mean else "quantile"
        names = [f"{name} {level:g}" for level in np.ravel(getattr(inner, "quantile", []))]
        lines = np.reshape(model.predict(grid), (_GRID, -1)).T
        for line, label in zip(lines, names or [type(inner).__name__], strict=True):
            ax.plot(across, line, "--" if is_mean else "-", label=label)
    ax.set(xlabel=getattr(X, "columns", ["feature 0"])[0], ylabel=getattr(y, "name", None) or "y")
    ax.legend(loc="best", fontsize="small")
    return ax


def path(models: Iterable[Any], *, kind: str = "bpoe", ax: Axes | None = None) -> Axes:
    """Draw the least bPOE, or the direction of w, against C.

    Parameters
    ----------
    models : sequence of fitted two-class estimators
        As `svm.path` returns. Each is placed at minus its ``threshold_``.
    kind : "bpoe" or "coefficients"
        With "bpoe", optima that are not proved global are hollow. With "coefficients", each w is
        scaled to norm 1, and the ten largest entries are named.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_choice("kind", kind, ("bpoe", "coefficients"))
    fits = list(models)
    if not fits or not all(hasattr(m, "threshold_") and len(m.classes_) == 2 for m in fits):
        raise ValueError("models must be fitted estimators of two classes, as svm.path returns")
    if kind == "coefficients" and not all(map(is_linear, fits)):
        raise ValueError('kind must be "bpoe" for kernel models, which have no coefficients')
    fits.sort(key=lambda model: -model.threshold_)
    Cs = np.array([-model.threshold_ for model in fits])

    ax = axes_or_new(ax)
    (_draw_bpoe if kind == "bpoe" else _draw_coefficients)(ax, Cs, fits)
    if Cs[0] < 0:
        ax.axvspan(Cs[0], min(Cs[-1], 0), color="0.92", zorder=0, label="non-convex")
    ax.set(xlabel="C")
    ax.grid(alpha=0.3)
    ax.legend(loc="best", fontsize="small")
    return ax


def _grid(points: Floats) -> tuple[Floats, ...]:
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.where(high > low, 0.08 * (high - low), 1.0)
    return tuple(np.meshgrid(*np.linspace(low - room, high + room, _GRID).T))


def _like(X: Any, rows: Floats) -> Any:
    """The rows as a frame if X is one, since the model may know its columns by name."""
    return type(X)(dict(zip(X.columns, rows.T, strict=True))) if hasattr(X, "columns") else rows


def _dot_size(count: int) -> float:
    return float(np.clip(4000 / count, 2, 20))


def _draw_rows(ax: Axes, points: Floats, reading: Reading, in_tail: Any) -> None:
    size = _dot_size(len(points))
    sides = zip((-1, 1), reading.model.classes_, (PLAIN, BUFFERED), "o^", strict=True)
    for sign, label, colour, marker in sides:
        across, up = points[reading.sign == sign].T
        ax.scatter(
            across, up, s=size, c=colour, marker=marker, linewidths=0, label=f"class {label}"
        )
    ring: dict[str, Any] = {"facecolors": "none", "edgecolors": "0.25", "linewidths": size / 30}
    ax.scatter(points[in_tail, 0], points[in_tail, 1], s=3.5 * size, label="tail", **ring)


def _draw_bpoe(ax: Axes, Cs: Floats, models: list[Any]) -> None:
    values = np.array([model.bpoe_ for model in models])
    local = np.array([not model.is_global_ for model in models])
    ax.plot(Cs, values, "o-", color=BUFFERED, label="least bPOE")
    if local.any():
        style: dict[str, Any] = {"color": BUFFERED, "markerfacecolor": "white"}
        ax.plot(Cs[local], values[local], "o", label="not proved global", **style)
    ax.set(ylabel="bPOE at the threshold \N{MINUS SIGN}C")


def _draw_coefficients(ax: Axes, Cs: Floats, models: list[Any]) -> None:
    directions = np.array([normal(model) / (model.norm_ or np.nan) for model in models])
    sizes = np.nan_to_num(np.abs(directions)).max(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    names = getattr(models[0], "feature_names_in_", None)
    for j in order[:_MOST_NAMED]:
        ax.plot(Cs, directions[:, j], ".-", label=f"feature {j}" if names is None else names[j])
    if len(rest := order[_MOST_NAMED:]):  # as one broken line, since there may be thousands
        heights = np.vstack([directions[:, rest], np.full(len(rest), np.nan)]).T.ravel()
        ax.plot(np.tile(np.append(Cs, np.nan), len(rest)), heights, color="0.8", zorder=1)
    ax.set(ylabel="w / \N{DOUBLE VERTICAL LINE}w\N{DOUBLE VERTICAL LINE}")
