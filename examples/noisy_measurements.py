"""Two gauges, each off by at most 2: the pessimistic, the plain and the optimistic fit.

A bound on each entry of a row is a ball in the L-infinity norm, whose dual is L1. So the gauges'
error is the parameter: C = 2 guards against the worst readings, and C = -2 trusts the best, as the
total support vector classifier does. Pass a .png name to save a picture.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import svm

ERROR = 2.0
VIEWS = {"pessimistic": ERROR, "plain": 0.0, "optimistic": -ERROR}


def measure(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Made-up true temperatures and pressures, their readings, and whether each part fails."""
    truth = rng.normal([70, 120], [5, 5], (count, 2))
    strain = (truth - [70, 120]) @ [1.0, 0.8] + rng.normal(0, 3, count)
    return truth, truth + rng.uniform(-ERROR, ERROR, truth.shape), np.where(strain > 0, 1, -1)


def main(picture: str | None) -> None:
    rng = np.random.default_rng(0)
    _, X, y = measure(150, rng)
    new_truth, _, new_y = measure(20_000, rng)
    figure = Figure(figsize=(13, 4.2), layout="constrained")

    print("view           C   bPOE  hinge loss on moved rows  their errors  errors on true values")
    for (view, C), ax in zip(VIEWS.items(), figure.subplots(1, 3), strict=True):
        model = svm.ECSVM(C=C, norm=1).fit(X, y)
        moves = svm.perturbations(model, X, y)
        hinge = np.maximum(1 - y * model.decision_function(X + moves), 0).mean()
        print(
            f"{view:12}{C:4.0f}{model.bpoe_:7.3f}{hinge:26.3f}"
            f"{1 - model.score(X + moves, y):14.1%}{1 - model.score(new_truth, new_y):23.1%}"
        )
        svm.plot.boundary(model, X, y, ax=ax)
        if C:
            ax.quiver(
                *X.T, *moves.T, angles="xy", scale_units="xy", scale=1, width=0.003, alpha=0.3
            )
        ax.set(title=f"{view}, C = {C:g}", xlabel="temperature", ylabel="pressure")
    if picture:
        figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(next((name for name in sys.argv[1:] if name.endswith(".png")), None))
