"""Seeded classification problems."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.svm.oracles import Problem

NORMS = [1, 2, np.inf]
each_norm = pytest.mark.parametrize("norm", NORMS)
each_intercept = pytest.mark.parametrize("intercept", [True, False], ids=["biased", "unbiased"])


def blobs(n=60, d=3, *, seed=0, distance=1.5, positive=0.4, weighted=False, **options):
    """Two normal clouds whose centres are `distance` apart, with their rows shuffled."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.where(np.arange(n) < round(positive * n), 1.0, -1.0))
    axis = rng.standard_normal(d)
    X = rng.standard_normal((n, d)) + np.outer(y, axis) * distance / 2 / np.linalg.norm(axis)
    return Problem(X, y, rng.uniform(0.2, 3, n) if weighted else None, **options)


def on_a_line(x, labels, **options):
    return Problem(np.array(x, dtype=float)[:, None], 2.0 * np.array(labels) - 1, **options)


def crossed_line(**options):
    """One row of each class lies among the other's. The signed hard margin is -1.5."""
    return on_a_line([0, 1, 2, 6, 3, 7, 8, 9], [0, 0, 0, 0, 1, 1, 1, 1], **options)


@st.composite
def problems(draw, dimensions, norm):
    """Small problems, with or without weights, an intercept and tied rows."""
    problem = blobs(
        draw(st.integers(12, 24)),
        draw(dimensions),
        seed=draw(st.integers(0, 2**16)),
        positive=draw(st.sampled_from([0.5, 0.35])),
        weighted=draw(st.booleans()),
        intercept=draw(st.booleans()),
        norm=norm,
    )
    return replace(problem, X=np.round(2 * problem.X)) if draw(st.booleans()) else problem
