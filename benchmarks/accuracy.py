"""Five-fold accuracy of ECSVM's "auto" beside LinearSVC's defaults, on tall dense sets."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from benchmarks._labelled import load
from svm import ECSVM


def accuracies(X: np.ndarray, y: np.ndarray) -> list[float]:
    """Of ECSVM and of LinearSVC on the raw columns, then on the standardised ones."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return [
        cross_val_score(model, columns, y, cv=folds).mean()
        for columns in (X, scale(X))
        for model in (ECSVM(), LinearSVC(random_state=0))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of .npz sets, as for --data")
    warnings.filterwarnings("ignore", "Liblinear", ConvergenceWarning)
    rows = {}
    for path in sorted(parser.parse_args().folder.glob("*.npz")):
        X, y = load(path) or (None, np.empty(0))
        if isinstance(X, np.ndarray) and X.shape[1] < len(y):
            rows[path.stem] = accuracies(X, y)
    if not rows:
        parser.error("the folder has no dense set of two classes with more rows than columns")
    rows["mean"] = list(np.mean(list(rows.values()), axis=0))
    print(f"{'':20}raw: ECSVM, LinearSVC; standardised: ECSVM, LinearSVC")
    for name, scores in rows.items():
        print(f"{name:20}" + "".join(f"{score:12.3f}" for score in scores))


if __name__ == "__main__":
    main()
