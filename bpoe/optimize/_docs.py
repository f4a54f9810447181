"""The parts that the optimisers' docstrings share."""

from bpoe._core.docstrings import filled_with

_PARAMETERS = {
    "losses": """losses : array-like or sparse matrix of shape (scenarios, variables)
        The loss of one unit of each variable in each scenario: negate returns. A frame's columns
        label the answer.""",
    "modes": """With the shape (scenarios, modes, variables), and an offset of shape
        (scenarios, modes), each scenario loses the worst of its modes: a series system.""",
    "alpha": """alpha : float
        A level in [0, 1]; 0.95 means the worst 5%.""",
    "bounds": """budget : float or None
        The value of ``sum(x)``. None leaves it free.
    bounds : pair, sequence of pairs, dict, frame or scipy.optimize.Bounds, optional
        ``(lower, upper)`` for all the variables, or for each by position or by label. A side is a
        number, None for no bound, or a series or dict by label. With a budget the default is
        ``(0, None)``; with ``budget=None`` it must be given.""",
    "constraints": """constraints : Constraint, LinearConstraint or sequence of them, optional
        Terms of `bpoe.optimize` under bounds, as in ``Leverage() <= 1.6``, or scipy's rows.""",
    "offset": """offset : float or array-like of shape (scenarios,), optional
        The part of each scenario's loss that does not depend on x.""",
    "sample_weight": """sample_weight : array-like of shape (scenarios,), optional
        The scenarios' probabilities, on any scale, or `LikelihoodRatios`.""",
}
_PARAMETERS["region"] = f"{_PARAMETERS['bounds']}\n    {_PARAMETERS['constraints']}"

documented = filled_with(_PARAMETERS)
