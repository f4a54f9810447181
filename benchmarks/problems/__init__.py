"""The table of problems.

Each module here belongs to one of the `areas`, and lists its rows in ``PROBLEMS``. It may also
define ``problems_on(path)``, the rows for one of the user's ``.npz`` sets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from benchmarks.areas import area_of
from benchmarks.problem import Problem


def all_problems(files: Sequence[Path]) -> Iterator[Problem]:
    """Every area's rows, with those for the sets in `files`."""
    for module in iter_modules(__path__):
        source = import_module(f"{__name__}.{module.name}")
        problems = list(source.PROBLEMS)
        if hasattr(source, "problems_on"):
            problems += [problem for path in files for problem in source.problems_on(path)]
        yield from (replace(problem, area=area_of(module.name)) for problem in problems)
