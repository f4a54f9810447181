"""The arrays that the code passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]  # of float64; numpy's stubs lose that in most arithmetic
Numbers: TypeAlias = NDArray[Any]  # of any real dtype, byte order and strides
Integers: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A C-ordered float64 array, or a float64 ``csr_array`` with sorted, distinct indices."""
