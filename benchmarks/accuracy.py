"""Five-fold AUC and accuracy of the classifiers' defaults beside LinearSVC's."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from benchmarks._labelled import Labelled, load
from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, NuSVM

MODELS = LinearSVC(random_state=0), ECSVM(), CSVM(), NuSVM(), ENuSVM(), ECSVMCV()
MOST_ROWS = 4000  # of a thinned set
FEWEST_RARE = 15


def scores(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The AUC and the accuracy of each model."""
    folds, names = StratifiedKFold(5, shuffle=True, random_state=0), ["roc_auc", "accuracy"]
    runs = (cross_validate(m, X, y, cv=folds, scoring=names, error_score="raise") for m in MODELS)
    return np.array([[run[f"test_{name}"].mean() for name in names] for run in runs])


def thinned(X: np.ndarray, y: np.ndarray, share: float) -> Labelled:
    """Some of the rows, among which the smaller class has about this share."""
    rng = np.random.default_rng(0)
    rare, common = sorted((rng.permutation(np.flatnonzero(y == c)) for c in (-1, 1)), key=len)
    common = common[:MOST_ROWS]
    rows = np.append(common, rare[: max(round(len(common) * share / (1 - share)), FEWEST_RARE)])
    return X[rows], y[rows]


def bundled() -> dict[str, Labelled]:
    """Rare classes in the sets that come with scikit-learn."""
    digits, digit = datasets.load_digits(return_X_y=True)
    patients, progress = datasets.load_diabetes(return_X_y=True, scaled=False)
    tumours, is_benign = datasets.load_breast_cancer(return_X_y=True)
    return {
        **{f"digit {d}": (digits, digit == d) for d in (1, 8, 9)},
        "diabetes, worst": (patients, progress > np.quantile(progress, 0.9)),
        "diabetes, best": (patients, progress < np.quantile(progress, 0.1)),
        "breast cancer": thinned(tumours, 2 * is_benign - 1, 0.05),
    }


def tall_dense_sets(folder: Path) -> dict[str, Labelled]:
    found = {path.stem: load(path) for path in sorted(folder.glob("*.npz"))}
    dense = {name: data for name, data in found.items() if data and type(data[0]) is np.ndarray}
    return {name: (X, y) for name, (X, y) in dense.items() if X.shape[1] < len(y)}


def report(sets: dict[str, Labelled]) -> None:
    print(f"{'AUC, accuracy':32}" + "".join(f"{type(model).__name__:>14}" for model in MODELS))
    for form, prepared in ("raw", np.asarray), ("standardised", scale):
        rows = {name: scores(prepared(X), y) for name, (X, y) in sets.items()}
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        for name, row in rows.items():
            print(f"{name + ', ' + form:32}" + "".join(f"{a:8.3f}{b:6.3f}" for a, b in row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of .npz sets, as for --data")
    parser.add_argument(
        "--rare",
        type=float,
        metavar="SHARE",
        help="thin each set's smaller class to this share, and add scikit-learn's own sets",
    )
    arguments = parser.parse_args()
    if not (sets := tall_dense_sets(arguments.folder)):
        parser.error("the folder has no dense set of two classes with more rows than columns")
    if arguments.rare:
        sets = {name: thinned(*data, arguments.rare) for name, data in sets.items()} | bundled()
    warnings.filterwarnings("ignore", "Liblinear", ConvergenceWarning)
    report(sets)


if __name__ == "__main__":
    main()
