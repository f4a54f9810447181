"""Bad input gets an error that names the argument."""

import numpy as np
import pytest

import bpoe
from tests.measures.oracles import MEASURES

CALLS = [
    *(lambda x, name=name, **kw: getattr(bpoe, name)(x, 0.5, **kw) for name in MEASURES),
    lambda x, **kw: bpoe.tail(x, alpha=0.5, **kw),
    bpoe.Empirical,
]


@pytest.mark.parametrize(
    ("losses", "options", "error", "message"),
    [
        ([], {}, ValueError, "losses is empty"),
        ([1, np.nan], {}, ValueError, "losses contains NaN.*nan_policy"),
        ([1, None], {}, ValueError, "losses contains NaN"),
        ([np.nan], {"nan_policy": "omit"}, ValueError, "losses is empty once"),
        ([1, 2], {"nan_policy": "skip"}, ValueError, "nan_policy must be one of.*'skip'"),
        ([1, 2], {"sample_weight": [1, -1]}, ValueError, "sample_weight.*non-negative, got -1"),
        ([1, 2], {"sample_weight": [1, np.nan]}, ValueError, "sample_weight.*got nan"),
        ([1, 2], {"sample_weight": [1, np.inf]}, ValueError, "sample_weight.*got inf"),
        ([1, 2], {"sample_weight": [0, 0]}, ValueError, "sample_weight is all zero"),
        ([1, 2], {"sample_weight": [1]}, ValueError, r"shape \(2,\) to match losses, got \(1,\)"),
        ([1, 2], {"sample_weight": ["1", "2"]}, TypeError, "sample_weight must hold real"),
        ([[1], [1, 2]], {}, ValueError, "losses must be a rectangular"),
        (["1.5"], {}, TypeError, "losses must hold real numbers"),
        (np.array([1, "2"], object), {}, TypeError, "losses must hold real numbers, got '2'"),
        ([1j], {}, TypeError, "losses must hold real numbers, got dtype complex"),
        (np.array(["2020"], "M8[Y]"), {}, TypeError, "losses must hold real numbers"),
        ({1, 2}, {}, TypeError, "losses must hold real numbers.*set"),
    ],
)
def test_bad_samples(losses, options, error, message):
    for call in CALLS:
        with pytest.raises(error, match=message):
            call(losses, **options)


@pytest.mark.parametrize("alpha", [-0.1, 1.0000001, 95, np.nan, [0.5, 2]])
def test_a_level_outside_the_unit_interval(alpha):
    for function in bpoe.quantile, bpoe.superquantile:
        with pytest.raises(ValueError, match=r"alpha must be in \[0, 1\]"):
            function([1, 2], alpha)


def test_a_percentage_gets_a_hint():
    with pytest.raises(ValueError, match=r"for 95% pass 0\.95"):
        bpoe.Empirical([1, 2]).superquantile(95)


@pytest.mark.parametrize("threshold", [np.nan, [1, np.nan], None])
def test_a_threshold_that_is_no_number(threshold):
    with pytest.raises(ValueError, match="threshold must be a number"):
        bpoe.bpoe([1, 2], threshold)


@pytest.mark.parametrize("function", [bpoe.quantile, bpoe.bpoe])
def test_an_unknown_kind(function):
    with pytest.raises(ValueError, match="kind must be one of 'lower', 'upper', got 'linear'"):
        function([1, 2], 0.5, kind="linear")


@pytest.mark.parametrize("sides", [{}, {"alpha": 0.5, "threshold": 1}])
def test_a_tail_needs_exactly_one_side(sides):
    with pytest.raises(ValueError, match="exactly one of alpha and threshold"):
        bpoe.tail([1, 2], **sides)


def test_a_nan_deep_in_a_long_sample():
    losses = np.zeros(600_000)
    losses[599_999] = np.nan
    with pytest.raises(ValueError, match="losses contains NaN"):
        bpoe.superquantile(losses, 0.95)


@pytest.mark.parametrize("axis", ["columns", (0, 1), 1.0])
def test_an_axis_that_is_no_integer(axis):
    with pytest.raises(TypeError, match="axis must be one integer or None"):
        bpoe.superquantile([[1, 2]], 0.5, axis=axis)
