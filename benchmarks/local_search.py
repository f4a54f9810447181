"""How often the local search finds the global optimum: ``python -m benchmarks.local_search``."""

import argparse

import numpy as np

from svm import ECSVM

NORMS = (1, 2, np.inf)


def random_classes(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two clouds in the plane: normal or uniform, round or sheared, of 12 to 60 rows."""
    n = rng.integers(12, 61)
    y = np.where(np.arange(n) < n * rng.uniform(0.2, 0.5), 1.0, -1.0)
    X = rng.standard_normal((n, 2)) if rng.random() < 0.5 else rng.uniform(-1.7, 1.7, (n, 2))
    X += np.outer(y, rng.standard_normal(2)) * rng.uniform(0, 0.6)
    return (X @ rng.standard_normal((2, 2)) if rng.random() < 0.5 else X), y


def tail_means(X: np.ndarray, y: np.ndarray, norm: float) -> np.ndarray:
    """By brute force: entry (k, j) is the mean of the j + 1 worst pairs of losses along normal k.

    A non-convex optimum is on an axis, on a diagonal, or where two rows tie, so the normals are
    those. The best intercept pairs the classes' losses in order.
    """
    first, second = np.triu_indices(len(y), 1)
    normals = np.vstack([(X[first] - X[second])[:, ::-1] * [1, -1], np.eye(2), [[1, 1], [1, -1]]])
    normals = np.vstack([normals, -normals])
    losses = -y * (normals @ X.T) / np.linalg.norm(normals, norm, axis=1)[:, None]
    count = min(np.sum(y > 0), np.sum(y < 0))
    pairs = sum(-np.sort(-losses[:, side])[:, :count] for side in (y > 0, y < 0)) / 2
    return np.cumsum(pairs, axis=1) / np.arange(1, count + 1)


def least_bpoe(means: np.ndarray, threshold: float, n: int) -> float:
    """Where the first normal's summed excess over the threshold falls to 0."""
    excess = (means - threshold) * np.arange(1, means.shape[1] + 1)
    excess = excess[excess[:, -1] < 0]
    rows, whole = np.arange(len(excess)), (excess > 0).sum(axis=1)
    before, after = excess[rows, whole - 1], excess[rows, whole]
    return 2 * float((whole + before / (before - after)).min()) / n


def excess_bpoe(seed: int, norm: float) -> float:
    """The fit's bPOE less the least, at a C drawn evenly from the non-convex range."""
    rng = np.random.default_rng(seed)
    while True:
        X, y = random_classes(rng)
        means = tail_means(X, y, norm)
        low, high = max(means[:, -1].min(), 0), means[:, 0].min()
        if high > low + 1e-3:
            break
    threshold = low + rng.uniform(0.01, 0.99) * (high - low)
    model = ECSVM(-threshold, norm=norm, search="local").fit(X, y)
    return model.bpoe_ - least_bpoe(means, threshold, len(y))


def main() -> None:
    """Print a Markdown table of the fits that come near the brute-force bPOE."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1000, help="for each norm")
    parser.add_argument("--seed", type=int, default=10_000, help="of the first problem")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.problems)
    print("| norm | problems | within 0.001 | within 1e-8 |\n| --- | --- | --- | --- |")
    for norm in NORMS:
        errors = np.abs([excess_bpoe(seed, norm) for seed in seeds])
        print(f"| {norm} | {len(errors)} | {np.sum(errors <= 1e-3)} | {np.sum(errors <= 1e-8)} |")


if __name__ == "__main__":
    main()
