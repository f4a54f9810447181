"""Runs the families' cases, and counts what became of them."""

import traceback
from collections import Counter
from importlib import import_module

from tests.fuzz.kinds import KINDS, WELL_SCALED, kind_of
from tests.fuzz.outcome import Outcome, Status

FAMILIES = ["classifiers", "regressors", "optimisers", "terms"]
_MOST_UNSOLVED = 0.01  # of the cases that are not well scaled


def run(family, seed):
    """One case. An exception that the family does not expect is a crash."""
    case = import_module(f"tests.fuzz.{family}").run
    try:
        return case(seed)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(kind_of(seed), Status.CRASHED, f"{error!r} in {place.name}:{place.lineno}")


def passes(outcomes):
    """Whether nothing is wrong, and few cases are unsolved, none of them well scaled."""
    spoiled = [outcome for outcome in outcomes if outcome.kind not in WELL_SCALED]
    return (
        all(outcome.is_right for outcome in outcomes if outcome.kind in WELL_SCALED)
        and not any(outcome.is_wrong for outcome in spoiled)
        and sum(not outcome.is_right for outcome in spoiled) <= _MOST_UNSOLVED * len(spoiled)
    )


def table(results):
    """Markdown counts by family and kind, from the outcomes by ``(family, seed)``."""
    counts = Counter()
    for (family, _), outcome in results.items():
        counts.update([(family, outcome.kind, outcome.status), ("all", "", outcome.status)])
    groups = [(family, kind) for family in FAMILIES for kind in KINDS] + [("all", "")]
    lines = [["family", "data", *(status.value for status in Status)], ["---"] * (2 + len(Status))]
    for group in groups:
        if any(row := [counts[*group, status] for status in Status]):
            lines.append([*group, *map(str, row)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
