"""The L2 problems of the convex range, solved in the dual: for kernels, and for wide rows.

`form` puts every problem on one path of soft-margin duals, `solve` follows it in `rounds` of
`blocks` or `descent`, and `certificate` proves the gap. They see the rows only as a `space`.
`training` and `ends` serve the estimators. `ellipsoids` turns other curved norms into L2 problems.
"""

from svm._dual.definite import not_psd
from svm._dual.ends import kernel_ends, linear_ends
from svm._dual.kernel import Kernel
from svm._dual.training import DualTraining, KernelTraining

__all__ = ["DualTraining", "Kernel", "KernelTraining", "kernel_ends", "linear_ends", "not_psd"]
