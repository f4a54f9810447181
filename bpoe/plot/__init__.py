"""Pictures of a tail, of bPOE by threshold, and of a frontier. They need matplotlib."""

from bpoe.plot._exceedance import exceedance
from bpoe.plot._frontier import frontier
from bpoe.plot._tail import tail

__all__ = ["exceedance", "frontier", "tail"]
