"""Warnings that point at the user's own code."""

import warnings
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack

_INSIDE = "bpoe.", "svm.", "sklearn.callback."


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into the library, however deep the call has gone."""
    names = [frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe())]
    inside = takewhile(lambda name: name.startswith(_INSIDE), names)
    warnings.warn(message, category, stacklevel=1 + len(list(inside)))
