"""The test that a user's kernel is an inner product, without which its gap would prove nothing."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from bpoe._core.compiling import jit_sums
from bpoe._core.types import Floats
from bpoe._solver.data.kernel_points import flat

SINGLE = 2e-7
"""The error allowed in a value, as the kernel may have been computed in float32."""

_STRIP = 32


def not_psd() -> ValueError:
    return ValueError(
        "kernel must be symmetric and positive semi-definite, but its matrix on X is not, so it is "
        'no inner product and the problem has no provable optimum. With "poly", keep coef0 >= 0; '
        "a precomputed matrix must hold similarities, not distances."
    )


def check_definite(gram: Floats) -> None:
    """Raise unless the matrix is symmetric and positive semi-definite, but for rounding.

    Nearly all that pass do so in float32, in half the time. Only float64 may refuse.
    """
    gram = flat(gram).reshape(gram.shape)
    sizes = np.abs(gram.diagonal())
    scales = (sizes + (np.median(sizes) or sizes.max() or 1.0)) ** -0.5  # no large row hides others
    if not any(_factorises(gram, scales, precision) for precision in (np.float32, np.float64)):
        raise not_psd()


def _factorises(gram: Floats, scales: Floats, precision: type) -> bool:
    work: Floats = np.empty(gram.shape, precision)
    asymmetry, norm = _scale_lower(gram, scales, work)
    noise = SINGLE * (np.sqrt(len(gram)) + norm / 2)  # of errors that differ, and that repeat
    if not asymmetry <= noise < np.inf:
        return False
    work.flat[:: len(gram) + 1] += noise
    return not get_lapack_funcs("potrf", (work,))(work.T, overwrite_a=True, clean=False)[1]


@jit_sums
def _scale_lower(gram: Floats, scales: Floats, work: Floats) -> tuple[float, float]:
    """Fill the lower triangle with the scaled symmetric part.

    Returns the norm of a typical row of the asymmetric part, and the Frobenius norm of the whole.
    """
    skew = whole = 0.0
    for top in range(0, len(gram), _STRIP):
        for left in range(0, top + 1, _STRIP):
            for i in range(np.uint64(top), np.uint64(min(top + _STRIP, len(gram)))):
                for j in range(np.uint64(left), min(np.uint64(left + _STRIP), i + np.uint64(1))):
                    scale = scales[i] * scales[j]
                    work[i, j] = entry = scale * (gram[i, j] + gram[j, i]) / 2
                    skew += (scale * (gram[i, j] - gram[j, i])) ** 2
                    whole += entry * entry
    return np.sqrt(skew / len(gram)), np.sqrt(2 * whole)
