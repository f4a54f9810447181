"""The table of problems.

Each module here covers one area and lists its rows in ``PROBLEMS``. It may also define
``problems_on(path)``, the rows for one of the user's ``.npz`` sets.
"""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from benchmarks.problem import Problem


def all_problems(files: Sequence[Path]) -> Iterator[Problem]:
    """Every area's rows, with those for the sets in `files`."""
    for module in iter_modules(__path__):
        area = import_module(f"{__name__}.{module.name}")
        yield from area.PROBLEMS
        if hasattr(area, "problems_on"):
            for path in files:
                yield from area.problems_on(path)
