"""The L2 problems of the convex range, solved in the dual: for kernels, and for wide rows."""

from svm._dual._kernel import Kernel

__all__ = ["Kernel"]
