"""The variables of one problem: how many there are, their labels, and the tables read for them."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.axes import Axes, shown
from bpoe._inputs.frames import is_lazy_table, loaded
from bpoe._inputs.missing import check_finite
from bpoe._inputs.numbers import as_numbers
from bpoe.optimize._inputs.arguments import Names, is_number
from bpoe.optimize._inputs.scenarios import Scenarios


class Variables(Names):
    """They lie along the last axis of each source. The first that can tell decides.

    A dict may leave variables out, so only one known to be `whole` can tell, and it comes last.
    """

    def __init__(self, sources: Sequence[Any], whole: Mapping[Any, Any] | None = None) -> None:
        super().__init__(*sources)
        shaped = [each for each in sources if not (isinstance(each, Mapping) or is_number(each))]
        if shaped:
            self.width = _width(shaped[0])
        elif whole is not None:
            self.axes, self.width = Axes((list(whole),)), len(whole)
        else:
            self.width = _count_positions([each for each in sources if isinstance(each, Mapping)])
        self.tables: dict[Any, Scenarios] = {}

    def scenarios(self, read: Callable[..., Scenarios], losses: Any, *others: Any) -> Scenarios:
        """The same objects are read once, however many terms have them."""
        key = read, id(losses), *map(id, others)
        if key not in self.tables:
            self.tables[key] = read(self.align_columns("losses", losses), *others)
            self.check_width("losses", self.tables[key].width)
        return self.tables[key]

    def check_width(self, name: str, width: int) -> None:
        if width != self.width:
            raise ValueError(
                f"{name} must have one column for each variable, got {width} columns beside "
                f"{self.width} variables"
            )

    def vector(self, name: str, given: Any) -> Floats:
        """`read`, but one number stands for every variable."""
        if is_number(given):
            return np.full(self.width, as_numbers(given, name), np.float64)
        return self.read(name, given, self.width)


def kept(given: Any) -> Any:
    """A copy that a later change to the caller's own does not reach."""
    return dict(given) if isinstance(given, Mapping) else deepcopy(loaded(given))


def finite_entries(name: str, given: Any) -> Floats:
    """The numbers of an argument that is still to be aligned, in any order."""
    listed = list(given.values()) if isinstance(given, Mapping) else given
    numbers = np.ravel(as_numbers(listed, name))
    if not np.isfinite(numbers).all():
        axes = Axes((list(given),)) if isinstance(given, Mapping) else Names(given).axes
        is_vector = axes.has(0) and len(axes.along(0)) == len(numbers)
        check_finite(numbers, name, axes if is_vector else Axes())
    return numbers


def filled(name: str, given: Mapping[Any, Any], axes: Axes, count: int, rest: float) -> list[Any]:
    """A mapping's values for `count` labels, or else positions, with `rest` for those left out."""
    labels = list(axes.along(0)) if axes.has(0) else range(count)
    if unknown := given.keys() - set(labels):
        first = shown(next(key for key in given if key in unknown))
        known = ", ".join(map(shown, labels[:6])) + ", ..." * (count > 6)
        has = f"whose labels are {known}" if axes.has(0) else "which has no labels"
        raise ValueError(f"{name} has the label {first}, unlike what it must match, {has}")
    return [given.get(label, rest) for label in labels]


def _width(source: Any) -> int:
    if is_lazy_table(source):
        return len(source.columns) if source.ndim == 2 else 1
    shape = source.shape if hasattr(source, "shape") else as_numbers(source, "losses").shape
    return int(shape[-1]) if shape else 1


def _count_positions(mappings: Sequence[Mapping[Any, Any]]) -> int:
    """Where the dicts' keys are 0, 1, 2 and so on."""
    keys = set().union(*mappings)
    if not keys or keys != set(range(len(keys))):
        raise ValueError(
            "the number of variables is not known: no term has a table, or a vector with an entry "
            "for each variable, and a dict may leave some out. Add one, such as "
            "Linear(np.zeros(count)), or for labels Linear(pd.Series(0.0, labels))"
        )
    return len(keys)
