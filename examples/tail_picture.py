"""Draw the README's picture, as tail.png in the working folder."""

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import bpoe
import bpoe.plot

THRESHOLD = 10

losses = stats.gamma(3, scale=1.5).ppf((np.arange(100_000) + 0.5) / 100_000)
figure = Figure(figsize=(7, 3.4), layout="constrained")
ax = bpoe.plot.tail(losses, threshold=THRESHOLD, ax=figure.subplots())
ax.annotate(
    f"{bpoe.poe(losses, THRESHOLD):.1%} of losses\nexceed {THRESHOLD}: the POE",
    (11, 0.008),
    (12.5, 0.05),
    arrowprops={"arrowstyle": "->"},
)
ax.set_xlim(0, 18)
figure.savefig("tail.png", dpi=90)
print(f"POE {bpoe.poe(losses, THRESHOLD):.3f}, bPOE {bpoe.bpoe(losses, THRESHOLD):.3f}: tail.png")
