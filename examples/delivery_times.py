"""How late can a delivery be? Quantile and superquantile curves of time against distance.

The promise to a customer is the 90% quantile. What a missed promise costs depends on the mean time
beyond it, which is the superquantile. Pass a .png name to save a picture.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

import svm


def deliveries(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Made-up distances in km, and times in minutes whose delays grow with the distance."""
    km = rng.uniform(1, 30, count)
    return km[:, None], 8 * np.sqrt(km) + (2 + km / 4) * rng.lognormal(0, 0.7, count)


def main(picture: str | None) -> None:
    rng = np.random.default_rng(0)
    (X, y), (new_X, new_y) = deliveries(3000, rng), deliveries(100_000, rng)
    quantiles, beyond = (
        make_pipeline(SplineTransformer(n_knots=3), model).fit(X, y)
        for model in (svm.QuantileRegressor([0.5, 0.9]), svm.SuperquantileRegressor(0.9))
    )
    print("  km  median  promise  mean if late")
    for km in 2, 10, 25:
        (median, promise), mean = quantiles.predict([[km]])[0], beyond.predict([[km]])[0]
        print(f"{km:4}  {median:6.1f}  {promise:7.1f}  {mean:12.1f}")
    is_late = new_y > quantiles.predict(new_X)[:, 1]
    print(f"Of new deliveries, {is_late.mean():.1%} miss the promise.")
    expected = beyond.predict(new_X[is_late]).mean()
    print(
        f"Those take {new_y[is_late].mean():.1f} minutes on average; the fit says {expected:.1f}."
    )
    if picture:
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        ax = svm.plot.curves([quantiles, beyond], X, y, ax=figure.subplots())
        ax.set(xlabel="distance, km", ylabel="time, minutes")
        figure.savefig(picture)


if __name__ == "__main__":
    main(next((name for name in sys.argv[1:] if name.endswith(".png")), None))
