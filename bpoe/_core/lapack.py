"""BLAS and LAPACK from compiled code, in place and without numba's costly wrappers.

A symmetric matrix is C-ordered, and only its lower triangle is read or written.

SciPy's integers have 32 or 64 bits, depending on its build. A small 64-bit integer serves as
either, because its low half comes first on every machine that numba supports.
"""

from ctypes import CFUNCTYPE, c_void_p
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address
from numpy.typing import NDArray

from bpoe._core.compiling import jit
from bpoe._core.interpreting import STAND_INS

_UPPER, _PLAIN = ord("U"), ord("N")  # as Fortran sees a C-ordered lower triangle


def _routine(library: str, name: str, arguments: int) -> Any:
    """SciPy's routine under a name, since a loop that held its address could not be cached."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    add_symbol(f"bpoe_{name}", address)
    routine = types.ExternalFunction(f"bpoe_{name}", types.void(*[types.voidptr] * arguments))
    STAND_INS[routine] = CFUNCTYPE(None, *[c_void_p] * arguments)(address)
    return routine


_dsyrk = _routine("blas", "dsyrk", 10)
_dposv = _routine("lapack", "dposv", 8)
_dgetrf = _routine("lapack", "dgetrf", 6)
_dgetrs = _routine("lapack", "dgetrs", 9)


@jit
def add_products(rows: NDArray[Any], factor: float, result: NDArray[Any]) -> None:
    """``result += factor * rows.T @ rows``."""
    letters, sizes, factors = np.empty(2, np.uint8), np.empty(2, np.int64), np.empty(2)
    letters[0], letters[1] = _UPPER, _PLAIN
    sizes[0], sizes[1] = len(result), len(rows)
    factors[0], factors[1] = factor, 1.0
    n, k, alpha, beta = sizes.ctypes, sizes[1:].ctypes, factors.ctypes, factors[1:].ctypes
    _dsyrk(letters.ctypes, letters[1:].ctypes, n, k, alpha, rows.ctypes, n, beta, result.ctypes, n)


@jit
def solve_definite(matrix: NDArray[Any], vector: NDArray[Any]) -> bool:
    """Overwrite `vector` with the solution and `matrix` with its factor; False if it has none."""
    letter, sizes = np.empty(1, np.uint8), np.zeros(3, np.int64)
    letter[0], sizes[0], sizes[1] = _UPPER, len(vector), 1
    n, columns, failed = sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes
    _dposv(letter.ctypes, n, columns, matrix.ctypes, n, vector.ctypes, n, failed)
    return sizes[2] == 0


@jit
def factorize(matrix: NDArray[Any]) -> NDArray[Any]:
    """Overwrite a whole symmetric matrix with its LU factors. Only LAPACK can read the pivots."""
    sizes, pivots = np.zeros(2, np.int64), np.empty(len(matrix), np.int64)
    sizes[0] = len(matrix)
    _dgetrf(
        sizes.ctypes, sizes.ctypes, matrix.ctypes, sizes.ctypes, pivots.ctypes, sizes[1:].ctypes
    )
    return pivots


@jit
def solve_factorized(factors: NDArray[Any], pivots: NDArray[Any], vector: NDArray[Any]) -> None:
    """Overwrite `vector` with the solution, given what `factorize` left."""
    letter, sizes = np.empty(1, np.uint8), np.zeros(3, np.int64)
    letter[0], sizes[0], sizes[1] = _PLAIN, len(vector), 1
    n, columns, failed = sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes
    _dgetrs(letter.ctypes, n, columns, factors.ctypes, n, pivots.ctypes, vector.ctypes, n, failed)
