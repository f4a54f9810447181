"""Pictures of a tail, of bPOE, of a frontier, of a backtest and of a fit. They need matplotlib."""

from bpoe.plot._backtest import backtest
from bpoe.plot._exceedance import exceedance
from bpoe.plot._fitted import tail_fit, tail_shape
from bpoe.plot._frontier import frontier
from bpoe.plot._tail import tail

__all__ = ["backtest", "exceedance", "frontier", "tail", "tail_fit", "tail_shape"]
