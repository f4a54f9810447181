"""The linear SVMs. A tool's error is that of the objective of its own problem at its answer."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import scale
from sklearn.svm import SVC, NuSVC

import svm
from benchmarks import _labelled as sets
from benchmarks import _svm_tasks as tasks
from benchmarks._labelled import Labelled, overlapping_classes
from benchmarks._svm_tasks import Answer, Task, hyperplane
from benchmarks.peers import clarabel, liblinear, linprog, rehline
from benchmarks.problem import Problem, Run, relative_error

Source = Callable[[int], Labelled]

L1_C = 0.01
QUICK_ROWS = 3_000  # enough for the solver to subsample
TALL_ROWS = 10_000
ROUGH = 1e-4  # the accuracy at which sparse and wide fits are compared
PATH = np.geomspace(0.003, 0.3, 20)

scaled = partial(overlapping_classes, scaled=True)
unscaled = partial(overlapping_classes, scaled=False)


def _liblinear(task: Task, **settings: float) -> Answer:
    return Answer(*liblinear.soft_margin(task.X, task.y, C=task.parameter, **settings), True)


def _rehline(task: Task, **settings: float) -> Answer:
    X = task.X if task.dense is None else task.dense
    return Answer(*rehline.soft_margin(X, task.y, C=task.parameter, **settings), True)


def _libsvm(model: Any, task: Task) -> Answer:
    return Answer(model.fit(task.X, task.y).coef_[0], model.intercept_[0])


def _soft_margin(task: Task, **options: Any) -> Answer:
    return hyperplane(svm.SoftMarginSVM(task.parameter, **options).fit(task.X, task.y))


def _ecsvm(task: Task, **options: Any) -> Answer:
    return hyperplane(svm.ECSVM(task.margin, **options).fit(task.X, task.y))


def _l2_row(name: str, source: Source, size: int, C: float = 1.0, **fields: Any) -> Problem:
    """By default SoftMarginSVM, beside the peers at their default settings."""
    usual: dict[str, Any] = {
        "ours": _soft_margin,
        "peers": {"LinearSVC": _liblinear, "ReHLine": _rehline},
    }
    return Problem(
        name=name,
        data=lambda n: tasks.soft_margin_task(*source(n), C),
        size=size,
        quick_size=QUICK_ROWS,
        error=tasks.soft_margin_error,
        **usual | fields,
    )


def _until(within: float, *, has_dense: bool = True) -> dict[str, Any]:
    """The peers, each with ever tighter settings until its error is `within`."""
    peers = {"LinearSVC": _liblinear} | ({"ReHLine": _rehline} if has_dense else {})
    tols = [0.1, 0.01, 1e-3, 1e-4, 1e-6]
    efforts = {
        name: [partial(run, tol=tol, max_iter=100_000) for tol in tols]
        for name, run in peers.items()
    }
    return {"peers": efforts, "within": within}


def _dense_rows(label: str, source: Source, size: int, *, raw: bool) -> Iterator[Problem]:
    if size < TALL_ROWS:
        yield _l2_row(f"SoftMarginSVM, {label}", source, size, target=1, **_until(1e-6))
        return
    yield _l2_row(f"SoftMarginSVM, {label}", source, size, target=10 if raw else 5)
    name = f"SoftMarginSVM C=0.005, {label}"
    yield _l2_row(name, source, size, 0.005, target=2, large=raw, **_until(1e-6))


def _rough_row(
    label: str, source: Source, size: int, C: float = 1.0, *, has_dense: bool = True
) -> Problem:
    fields = {"ours": partial(_soft_margin, tol=ROUGH), "tolerance": ROUGH, "target": 2}
    peers = _until(ROUGH, has_dense=has_dense)
    return _l2_row(f"SoftMarginSVM tol=1e-4, {label}", source, size, C, **fields | peers)


def _sparse_or_wide_rows(
    label: str, source: Source, size: int, *, has_dense: bool = True, slow_lp: bool = False
) -> Iterator[Problem]:
    row = partial(_l2_row, source=source, size=size)
    rough = partial(_soft_margin, tol=ROUGH)
    yield _rough_row(label, source, size, has_dense=has_dense)
    yield row(f"SoftMarginSVM, {label}", peers={}, baselines={"tol=1e-4": rough}, target=1 / 2)
    yield Problem(
        name=f"ECSVM, {label}",
        data=lambda n: tasks.soft_margin_task(*source(n)),
        size=size,
        ours=_ecsvm,
        baselines={"SoftMarginSVM": _soft_margin},
        target=1 / 2,
    )
    yield Problem(
        name=f"CSVM L1, {label}",
        data=lambda n: tasks.csvm_task(*source(n), 1),
        size=size,
        ours=lambda task: hyperplane(svm.CSVM(task.parameter, norm=1).fit(task.X, task.y)),
        peers={f"linprog {method}": _l1_linprog(method) for method in ("highs-ds", "highs-ipm")},
        target=10,
        error=partial(tasks.csvm_error, norm=1),
        large=slow_lp,
    )


def _l1_linprog(method: str) -> Run:
    return lambda task: Answer(*linprog.l1_csvm(task.X, task.y, task.parameter, method))


def _p_norm_row(label: str, source: Source, size: int, norm: float) -> Problem:
    return Problem(
        name=f"CSVM, norm {norm:g}, {label}",
        data=lambda n: tasks.csvm_task(*source(n), norm),
        size=size,
        quick_size=100,
        ours=lambda task: hyperplane(svm.CSVM(task.parameter, norm=norm).fit(task.X, task.y)),
        peers={"Clarabel": lambda task: Answer(*clarabel.csvm(task.X, task.y, 1.0, norm))},
        target=2,
        error=partial(tasks.csvm_error, norm=norm),
        tolerance=2e-8,
    )


def _l1_ecsvm_row(label: str, source: Source) -> Problem:
    def peer(task: Task) -> Answer:
        return Answer(*linprog.l1_ecsvm(task.X, task.y, C=L1_C))

    def ours(task: Task) -> Answer:
        model = svm.ECSVM(L1_C, norm=1).fit(task.X, task.y)
        return Answer(model.coef_[0], model.intercept_[0])

    def objective(task: Task, answer: Answer) -> float:
        return tasks.hinge(task, answer, 1 + L1_C * np.abs(answer.w).sum())

    def data(n: int) -> Task:
        task = Task(*source(n), L1_C, np.nan)
        return task._replace(optimum=objective(task, peer(task)))

    return Problem(
        name=f"ECSVM L1, 20,000 x 50, {label}",
        data=data,
        size=20_000,
        quick_size=QUICK_ROWS,
        ours=ours,
        peers={"linprog": peer},
        target=30,
        error=lambda task, answer: relative_error(objective(task, answer), task.optimum),
    )


def _margin_row(
    ours: Any, peer: Any, source: Source, size: int, nu: float, target: float
) -> Problem:
    """Estimators that are judged by the superquantile of their normalised losses."""
    return Problem(
        name=f"{type(ours).__name__}, {size:,} x 50",
        data=lambda n: tasks.nu_task(*source(n), nu),
        size=size,
        ours=lambda task: hyperplane(ours.fit(task.X, task.y)),
        peers={type(peer).__name__: partial(_libsvm, peer)},
        target=target,
        error=tasks.nu_error,
    )


def _with_model(n: int) -> tuple[np.ndarray, np.ndarray, svm.SoftMarginSVM]:
    X, y = scaled(n)
    return X, y, svm.SoftMarginSVM().fit(X, y)


def problems_on(path: Path) -> Iterator[Problem]:
    """The rows that suit a file's shape. Tall dense data is also tried standardised."""
    labelled = sets.load(path)
    if labelled is None:
        return
    (X, y), label = labelled, path.stem
    if sparse.issparse(X) or X.shape[1] > len(y):
        has_dense = tasks.fits_densely(X)
        yield from _sparse_or_wide_rows(label, lambda _: (X, y), len(y), has_dense=has_dense)
        return
    yield from _dense_rows(label, lambda _: (X, y), len(y), raw=True)
    if len(y) >= TALL_ROWS:
        yield from _dense_rows(f"{label}, standardised", lambda _: (scale(X), y), len(y), raw=False)


PROBLEMS = [
    *(
        _l2_row(
            f"ECSVM L2, 100,000 x 50, {label}", source, 100_000, ours=_ecsvm, target=20, memory=1.0
        )
        for label, source in [("scaled", scaled), ("unscaled", unscaled)]
    ),
    _l1_ecsvm_row("scaled", scaled),
    _l1_ecsvm_row("unscaled", unscaled),
    *_dense_rows("50,000 x 10, scaled", partial(scaled, d=10), 50_000, raw=False),
    *_dense_rows("20,000 x 10, unscaled", partial(unscaled, d=10), 20_000, raw=True),
    *_dense_rows("300 x 13", partial(scaled, d=13), 300, raw=False),
    *_dense_rows("3,000 x 30", partial(scaled, d=30), 3_000, raw=False),
    _margin_row(svm.NuSVM(0.5), NuSVC(nu=0.5, kernel="linear"), scaled, 20_000, 0.5, 50),
    _margin_row(svm.ENuSVM(0.5), NuSVC(nu=0.5, kernel="linear"), scaled, 3_000, 0.5, 2),
    _margin_row(
        svm.HardMarginSVM(), SVC(C=1e6, kernel="linear"), sets.separable_classes, 5_000, 0, 2
    ),
    *_sparse_or_wide_rows("one-hot 32,000 x 123", sets.census, 32_000, slow_lp=True),
    *_sparse_or_wide_rows("keywords 50,000 x 300", sets.web_pages, 50_000, slow_lp=True),
    *_sparse_or_wide_rows("text, 5,500 rows", sets.messages, 5_500, has_dense=False),
    *_sparse_or_wide_rows("genes 102 x 6,000", sets.genes, 6_000),
    _rough_row("embeddings 5,000 x 768", sets.embeddings, 5_000),
    _rough_row("embeddings 30,000 x 128", partial(sets.embeddings, d=128), 30_000),
    _rough_row("C=0.1, text, 5,500 rows", sets.messages, 5_500, 0.1, has_dense=False),
    _p_norm_row("3,000 x 20", partial(scaled, d=20), 3_000, 1.5),
    _p_norm_row("text, 1,000 rows", sets.messages, 1_000, 1.5),
    _p_norm_row("genes 102 x 2,000", sets.genes, 2_000, 3),
    Problem(
        name="path of 20 values of C, 100,000 x 50",
        data=scaled,
        size=100_000,
        ours=lambda data: svm.path(data[0], data[1], PATH),
        baselines={"one fit": lambda data: svm.ECSVM(np.median(PATH)).fit(*data)},
        target=1 / 6,
    ),
    Problem(
        name="ECSVMCV, 5,000 x 20",
        data=partial(scaled, d=20),
        size=5_000,
        quick_size=200,
        ours=lambda data: svm.ECSVMCV().fit(*data),
        baselines={"GridSearchCV(LinearSVC)": lambda data: liblinear.cross_validated(*data)},
        target=2,
    ),
    Problem(
        name="parameter_range, 20,000 x 10",
        data=partial(scaled, d=10),
        size=20_000,
        ours=lambda data: svm.parameter_range(*data).nu_min,
        peers={"linprog, nu_min alone": lambda data: linprog.nu_min(*data)},
        target=2,
        error=lambda data, answer: relative_error(answer, linprog.nu_min(*data)),
    ),
    Problem(
        name="equivalent, 5,000 x 50",
        data=_with_model,
        size=5_000,
        ours=lambda data: svm.equivalent(data[2], svm.NuSVM),
        baselines={"one fit": lambda data: svm.NuSVM().fit(*data[:2])},
        target=2,
    ),
]
