"""The algebra of the second-order cone ``x[0] >= |x[1:]|`` that the interior-point method needs.

A slack x and its multiplier y are scaled to one point, after Nesterov and Todd, by a matrix W that
is given by an axis and a factor.
"""

import numpy as np

from bpoe._jit import jit
from bpoe.optimize._solver.matrix import Floats


@jit
def _tail_product(x: Floats, y: Floats) -> float:
    total = 0.0
    for j in range(1, len(x)):
        total += x[j] * y[j]
    return total


@jit
def _determinant(x: Floats) -> float:
    length = np.sqrt(_tail_product(x, x))
    return (x[0] - length) * (x[0] + length)


@jit
def image(scale: Floats, v: Floats, j: int) -> float:
    """Entry j of ``(v[d], *scale * v[:d])``, the vector that must lie in the cone."""
    return scale[j - 1] * v[j - 1] if j else v[len(scale)]


@jit
def centre(scale: Floats, v: Floats, mu: float, kappa: float, x: Floats, y: Floats) -> None:
    """Put x near the image of `v` and y opposite it, with product `mu` and y[0] up to `kappa`."""
    for j in range(len(x)):
        x[j] = image(scale, v, j)
    x[0] = max(x[0], np.sqrt(_tail_product(x, x)) + mu / (2 * kappa))
    factor = mu / _determinant(x)
    for j in range(len(x)):
        y[j] = factor * (-x[j] if j else x[j])


@jit
def scaling(x: Floats, y: Floats) -> tuple[Floats, float]:
    """The axis and factor of the W for which ``W @ y == inv(W) @ x``."""
    size_x, size_y = np.sqrt(_determinant(x)), np.sqrt(_determinant(y))
    length = np.sqrt(2 + 2 * (x[0] * y[0] + _tail_product(x, y)) / (size_x * size_y))
    axis = np.empty(len(x))
    for j in range(len(x)):
        axis[j] = (x[j] / size_x + (-y[j] if j else y[j]) / size_y) / length
    return axis, np.sqrt(size_x / size_y)


@jit
def _scaled(axis: Floats, eta: float, x: Floats, power: float) -> Floats:
    """``W @ x`` for a power of 1, and ``inv(W) @ x`` for -1."""
    along, factor = _tail_product(axis, x), eta**power
    result = np.empty(len(x))
    result[0] = factor * (axis[0] * x[0] + power * along)
    for j in range(1, len(x)):
        result[j] = factor * (x[j] + (power * x[0] + along / (1 + axis[0])) * axis[j])
    return result


@jit
def add_curvature(scale: Floats, x: Floats, y: Floats, hessian: Floats) -> None:
    """Add ``inv(W)**2``, taken back to the variables."""
    axis, eta = scaling(x, y)
    width = len(scale)
    normal = np.empty(width + 1)
    for j in range(width):
        normal[j] = -scale[j] * axis[j + 1] / eta
        hessian[j, j] += (scale[j] / eta) ** 2
    normal[width] = axis[0] / eta
    hessian[width, width] -= 1 / eta**2
    for j in range(width + 1):
        for k in range(width + 1):
            hessian[j, k] += 2 * normal[j] * normal[k]


@jit
def multiplier_after(
    scale: Floats, v: Floats, x: Floats, y: Floats, dx: Floats, dy: Floats, target: float
) -> Floats:
    """The y that a full step towards the product `target` reaches, if the variables go to `v`.

    `dx` and `dy` are the predicted steps, whose product the step corrects for.
    """
    axis, eta = scaling(x, y)
    middle, step = _scaled(axis, eta, y, 1.0), np.empty(len(x))
    left, right = _scaled(axis, eta, dx, -1.0), _scaled(axis, eta, dy, 1.0)
    z = np.empty(len(x))  # middle o z == target * e - left o right, in the Jordan product
    for j in range(len(x)):
        z[j] = -left[0] * right[j] - right[0] * left[j]
        step[j] = image(scale, v, j) - x[j]
    head = target - left[0] * right[0] - _tail_product(left, right)
    z[0] = (middle[0] * head - _tail_product(middle, z)) / _determinant(middle)
    step = _scaled(axis, eta, step, -1.0)
    for j in range(1, len(z)):
        z[j] = (z[j] - z[0] * middle[j]) / middle[0] - step[j]
    z[0] -= step[0]
    return _scaled(axis, eta, z, -1.0)


@jit
def inverse_reach(x: Floats, dx: Floats) -> float:
    """1 / a for the longest step a along `dx` that stays in the cone; at most 0 if all do."""
    size = np.sqrt(_determinant(x))
    head = (x[0] * dx[0] - _tail_product(x, dx)) / size
    along, tail = (head + dx[0]) / (x[0] + size), 0.0
    for j in range(1, len(x)):
        tail += (dx[j] - along * x[j]) ** 2
    return (np.sqrt(tail) - head) / size
