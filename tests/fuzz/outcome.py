"""What became of one case."""

from enum import Enum
from typing import NamedTuple


class Status(Enum):
    SOLVED = "solved"
    RIGHT_VERDICT = "right verdict"
    """A refusal, such as "infeasible" or "not separable", that no witness contradicts."""
    UNSOLVED = "unsolved"
    """The library said that it could not prove an answer."""
    FALSE_PROOF = "false proof"
    FALSE_VERDICT = "false verdict"
    CRASHED = "crashed"


class Outcome(NamedTuple):
    kind: str
    """The name of the kind of data, in `kinds.KINDS`."""
    status: Status
    detail: str = ""
    """The problem and, after a failure, the numbers that show it."""

    @property
    def is_right(self):
        return self.status in (Status.SOLVED, Status.RIGHT_VERDICT)

    @property
    def is_wrong(self):
        return not self.is_right and self.status is not Status.UNSOLVED
