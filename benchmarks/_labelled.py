"""Two-class data: generated sets that resemble the usual public ones, and the user's files."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.problem import SEED

Labelled = tuple[Any, np.ndarray]
"""Dense or CSR rows, and labels of -1 and 1."""


def overlapping_classes(n: int, *, scaled: bool, d: int = 50, noise: float = 0.5) -> Labelled:
    """Labels from a noisy linear rule. Unscaled columns are off centre and span four decades."""
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, d))
    y = np.sign(X @ rng.standard_normal(d) / np.sqrt(d) + noise * rng.standard_normal(n) + 0.2)
    if not scaled:
        X = (X + rng.uniform(0, 3, d)) * np.logspace(-1, 3, d)
    return X, y


def separable_classes(n: int, d: int = 50) -> Labelled:
    """Standard normal rows, pushed apart to leave a margin of 0.05."""
    X = np.random.default_rng(SEED).standard_normal((n, d))
    y = np.sign(X.sum(axis=1))
    return X + 0.05 * y[:, None] / np.sqrt(d), y


def clusters(n: int, d: int = 60, classes: int = 12) -> Labelled:
    """Normal clusters that overlap a little. The labels count from 0."""
    rng = np.random.default_rng(SEED)
    y = np.arange(n) % classes
    return 0.5 * rng.standard_normal((classes, d))[y] + rng.standard_normal((n, d)), y


def embeddings(n: int, d: int = 768) -> Labelled:
    """Like those of sentences: correlated columns, and rows of length 1."""
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, d // 8)) @ rng.standard_normal((d // 8, d)) / np.sqrt(d // 8)
    X += 0.5 * rng.standard_normal((n, d))
    scores = X @ rng.standard_normal(d)
    y = np.sign(scores / scores.std() + 0.2 * rng.standard_normal(n) + 0.3)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def census(n: int) -> Labelled:
    """Like a9a: 14 one-hot blocks in 123 columns, so rank-deficient, and a quarter positive."""
    rng = np.random.default_rng(SEED)
    sizes = [5, 8, 5, 16, 5, 7, 14, 6, 5, 2, 2, 2, 5, 41]
    blocks = [np.eye(size)[rng.choice(size, n, p=_zipf(size, 1.5))] for size in sizes]
    return _by_noisy_rule(sparse.csr_array(np.hstack(blocks)), rng, positive=0.24, noise=0.7)


def web_pages(n: int) -> Labelled:
    """Like w8a: 300 binary keywords, 3% positive, and many duplicate and empty rows."""
    rng = np.random.default_rng(SEED)
    counts = _word_counts(rng, rng.geometric(1 / 13, n) - 1, _zipf(300, 0.7))
    rows = counts.sign()[rng.integers(0, n, n)]
    return _by_noisy_rule(rows, rng, positive=0.03, noise=0.6)


def messages(n: int) -> Labelled:
    """Like TF-IDF of short texts: about nine columns a row, and 27 entries in each row."""
    rng = np.random.default_rng(SEED)
    y = np.where(rng.random(n) < 0.13, 1.0, -1.0)
    usual = _zipf(30 * n, 0.9)
    topical = np.roll(_zipf(30 * n, 0.8), 50)
    counts = _word_counts(rng, rng.poisson(np.where(y > 0, 12, 27)) + 1, usual)
    counts += _word_counts(rng, rng.poisson(np.where(y > 0, 25, 0.5)), topical)
    X = sparse.csr_array(TfidfTransformer().fit_transform(counts))
    return _narrow_indices(X[:, np.unique(X.indices)]), y


def topics(n: int, classes: int = 100, words: int = 40_000) -> Labelled:
    """TF-IDF of documents of about 100 words, a fifth of which come from their topic's own."""
    rng = np.random.default_rng(SEED)
    y, lengths = np.arange(n) % classes, rng.poisson(100, n)
    rows = np.repeat(np.arange(n), lengths)
    columns = rng.choice(words, len(rows), p=_zipf(words, 1.05))
    own = rng.integers(words, size=(classes, 300))[
        y[rows], rng.choice(300, len(rows), p=_zipf(300, 0.7))
    ]
    columns = np.where(rng.random(len(rows)) < 0.2, own, columns)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(n, words))
    return _narrow_indices(sparse.csr_array(TfidfTransformer().fit_transform(counts))), y


def genes(d: int, n: int = 102) -> Labelled:
    """Like gene expression: few rows, and many correlated, positive columns."""
    rng = np.random.default_rng(SEED)
    y = np.resize([-1.0, 1.0], n)
    shared = rng.standard_normal((n, 5)) @ rng.standard_normal((5, d)) / 2
    signal = np.outer(y, rng.standard_normal(d) * (rng.random(d) < 0.02))
    return rng.uniform(1, 3, d) + 0.2 * (shared + signal + rng.standard_normal((n, d))), y


def load(path: Path) -> Labelled | None:
    """A file's two-class ``y``, with its ``X`` or the parts of a CSR matrix; else None."""
    with np.load(path) as arrays:
        if "y" not in arrays or len(np.unique(arrays["y"])) != 2:
            return None
        y = 2.0 * np.unique(arrays["y"], return_inverse=True)[1] - 1
        if "indptr" not in arrays:
            return (arrays["X"].astype(float), y) if "X" in arrays else None
        parts = arrays["data"].astype(float), arrays["indices"], arrays["indptr"]
        return _narrow_indices(sparse.csr_array(parts, shape=tuple(arrays["shape"]))), y


def _zipf(size: int, exponent: float) -> np.ndarray:
    frequencies = np.arange(1.0, size + 1) ** -exponent
    return frequencies / frequencies.sum()


def _word_counts(rng: np.random.Generator, lengths: np.ndarray, p: np.ndarray) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(lengths)), lengths)
    words = rng.choice(len(p), len(rows), p=p)
    return sparse.csr_array((np.ones(len(rows)), (rows, words)), shape=(len(lengths), len(p)))


def _by_noisy_rule(
    X: sparse.csr_array, rng: np.random.Generator, *, positive: float, noise: float
) -> Labelled:
    scores = X @ rng.standard_normal(X.shape[1])
    scores += noise * scores.std() * rng.standard_normal(len(scores))
    return _narrow_indices(X), np.where(scores > np.quantile(scores, 1 - positive), 1.0, -1.0)


def _narrow_indices(X: sparse.csr_array) -> sparse.csr_array:
    """LinearSVC takes only 32-bit indices."""
    parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_array(parts, shape=X.shape).sorted_indices()
