"""How the published tables arrange the rows."""

from typing import NamedTuple

from benchmarks.problem import Problem

_OTHER_TOOLS = (
    "SVC", "LinearSVC", "GridSearch", "KernelPCA", "roc_auc", "polars", "pandas", "scipy",
    "numpy normal",
)  # fmt: skip
"""How the names start of baselines that are other tools, whose answers cannot be scored."""


class Area(NamedTuple):
    name: str
    slug: str
    modules: str
    """Those of `problems` whose rows it holds."""
    headlines: tuple[str, ...]
    """The rows of its short table."""


AREAS = [
    Area(
        "Measures",
        "measures",
        "measures measures_by_row large_measures growth first_call",
        (
            "superquantile, N = 1,000",
            "superquantile, N = 1e7",
            "superquantile, N = 1e7, weighted",
            "bPOE, N = 1e7",
            "superquantile, 2,500 x 2,000 in C order",
            "rolling superquantile, N = 1e6, window 1,000, against polars",
        ),
    ),
    Area(
        "Forecasts and statistics",
        "statistics",
        "forecasts statistics tails",
        (
            "rolling superquantile, N = 1e6, a span of time, against polars' quantile by time",
            "backtest, 1,000 series of 2,500 days",
            "fit_tail with an interval, N = 1e6",
            "confidence interval, N = 2,500",
            "contributions, 200,000 x 50",
        ),
    ),
    Area(
        "Portfolios",
        "portfolios",
        "optimisers mandates many_assets large_data",
        (
            "least CVaR, 250 x 20",
            "least CVaR, 2,500 x 20",
            "least CVaR, 50,000 x 50",
            "130/30 with costs, 2,500 x 20",
            "least drawdown, 2,500 x 20",
            "mean-variance under a CVaR limit, 10,000 x 2,000",
        ),
    ),
    Area(
        "Linear classifiers",
        "linear",
        "classifiers many_classes non_convex readings",
        (
            "SoftMarginSVM, iris",
            "SoftMarginSVM, ten classes of digits",
            "SoftMarginSVM, 3,000 x 30",
            "ECSVM L2, 100,000 x 50, scaled",
            "SoftMarginSVM tol=1e-4, one-hot 32,000 x 123",
            "SoftMarginSVM tol=1e-4, text, 5,500 rows",
        ),
    ),
    Area(
        "Kernels and streams",
        "kernels",
        "kernels streaming",
        (
            "kernel fit tol=1e-4, RBF, digits, 10 classes",
            "RBF fit tol=1e-4 beside SVC, 19,000 x 10",
            "RBF fit tol=1e-4 beside intelex, 19,000 x 10",
            "RBF predict, 19,000 x 10",
            "StreamingECSVM fit, 100,000 x 50",
        ),
    ),
    Area(
        "Regression and novelty detection",
        "regression",
        "regression",
        (
            "quantile regression, 1,000 x 5",
            "quantile regression, 100,000 x 20",
            "linear SVR, 100,000 x 50",
            "RBF SVR, 15,000 x 10",
            "RBF OneClassSVM at nu = 0.1, 15,000 x 10",
        ),
    ),
]


def area_of(module: str) -> str:
    return next(area.name for area in AREAS if module in area.modules.split())


def kind_of(problem: Problem) -> str:
    """Whether the row is about "growth", is set against other tools ("peers"), or our "own"."""
    if problem.name.startswith("growth of"):
        return "growth"
    has_tools = any(name.startswith(_OTHER_TOOLS) for name in problem.baselines)
    return "peers" if problem.peers or has_tools else "own"
