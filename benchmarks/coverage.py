"""How often `confidence_interval` covers the truth: ``python -m benchmarks.coverage``."""

import argparse
from typing import Any

import numpy as np
from scipy import stats

import bpoe

LAWS = {
    "normal": stats.norm(),
    "lognormal(1)": stats.lognorm(1),
    "Student-t(4)": stats.t(4),
    "Poisson(2)": stats.poisson(2),
    "lognormal(2)": stats.lognorm(2),
    "Pareto(1.5)": stats.pareto(1.5),
}
# The size of a sample and the level: 0.5, 5, 25, 25, 25 and 100 points in the tail.
DESIGNS = [(500, 0.999), (100, 0.95), (100, 0.75), (500, 0.95), (2500, 0.99), (2000, 0.95)]


def simulate(law: Any, size: int, alpha: float, trials: int) -> tuple[float, float, float]:
    """The coverage for the superquantile and for bPOE, and the former's median relative width."""
    samples = law.rvs(size=(trials, size), random_state=np.random.default_rng(size))
    truth = bpoe.superquantile(law, alpha)
    low, high = bpoe.confidence_interval(samples, alpha=alpha, axis=1)
    least, most = bpoe.confidence_interval(samples, threshold=truth, axis=1)
    return (
        float(np.mean((low <= truth) & (truth <= high))),
        float(np.mean((least <= 1 - alpha) & (1 - alpha <= most))),
        float(np.median(high - low) / truth),
    )


def main() -> None:
    """Print a Markdown table of the 95% interval's coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="samples for each cell")
    trials = parser.parse_args().trials
    print(
        "| points in the tail |", " | ".join(f"{n * (1 - a):g} of {n:,}" for n, a in DESIGNS), "|"
    )
    print("| --- " * (len(DESIGNS) + 1) + "|")
    for name, law in LAWS.items():
        results = (simulate(law, size, alpha, trials) for size, alpha in DESIGNS)
        cells = (f"{100 * min(*covered):.1f}% ({width:.2f})" for *covered, width in results)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
