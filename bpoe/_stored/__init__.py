"""What a pickle holds: a public class's name, a format's number, and plain state.

Plain state is numbers, text, containers, arrays, public objects, and what the caller gave, such as
an index. It names nothing private, so private code is free to move. A change to a stored attribute
needs a new format, and a step from the last one in `_UPGRADES`.
"""

from typing import Any

from bpoe._stored import format_1

State = dict[str, Any]

FORMAT = 2
_UPGRADES = {1: format_1.upgrade}  # each to the format after it


class Stored:
    """The base of every public class. By default its state is its attributes."""

    def _to_state(self) -> State:
        """A new dict of plain values."""
        return dict(vars(self))

    def _from_state(self, state: State) -> None:
        """Take up what `_to_state` gave."""
        vars(self).update(state)

    def __getstate__(self) -> State:
        return self._to_state() | {"_format": FORMAT}

    def __setstate__(self, state: Any, /) -> None:
        state = dict(state)
        found = state.pop("_format", 1)
        if found > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was pickled by a later release of bpoe, in format "
                f"{found}; this release reads formats up to {FORMAT}. Upgrade bpoe to open it."
            )
        for number in range(found, FORMAT):
            _UPGRADES[number](type(self), state)
        self._from_state(state)


class StoredError(Stored, Exception):
    """The base of every public error. Python's own errors never ask for their state."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, self.__getstate__()
