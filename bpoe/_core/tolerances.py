"""The tolerances that several files share. Each is relative to the size of what it compares."""

import numpy as np

SUM_ROUNDING = 4 * float(np.finfo(np.float64).eps)
"""How far two compensated sums of the same terms may differ."""

LAST_DIGITS = 1e-15
"""What a few plain operations leave of an exact zero."""

ENTRY_ROUNDING = 1e-13
"""How far an entry of the data may differ from the one that a proof is for."""

NEGLIGIBLE = 1e-9
"""A share that counts as none: a parameter this close to an end of its range is at that end."""
