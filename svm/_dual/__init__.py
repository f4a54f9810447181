"""The L2 problems of the convex range, solved in the dual: for kernels, and for wide rows.

`form` puts every problem on one path of soft-margin duals, `solve` follows it in rounds of
`blocks` or `descent`, and `certificate` proves the gap. `training` serves the estimators.
"""

from svm._dual.kernel import Kernel
from svm._dual.training import KernelTraining, kernel_ends, linear_ends

__all__ = ["Kernel", "KernelTraining", "kernel_ends", "linear_ends"]
