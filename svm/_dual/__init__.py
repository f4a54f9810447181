"""The L2 problems of the convex range, solved in the dual: for kernels, and for wide rows.

`_form` puts every problem on one path of soft-margin duals, `_solve` follows it in rounds of
`_blocks` or `_descent`, and `_certificate` proves the gap. `_training` serves the estimators.
"""

from svm._dual._kernel import Kernel
from svm._dual._training import KernelTraining, kernel_ends, linear_ends

__all__ = ["Kernel", "KernelTraining", "kernel_ends", "linear_ends"]
