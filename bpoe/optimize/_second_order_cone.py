"""The second-order cone ``x[0] >= |x[1:]|`` as the interior-point method needs it.

Primal and dual points are scaled to one point, after Nesterov and Todd.
"""

import numpy as np

from bpoe._jit import jit
from bpoe.optimize._matrix import Floats


class SecondOrderCone:
    """The slack x and multiplier y of the constraint ``|scale * v[:d]| <= v[d]``."""

    def __init__(self, scale: Floats, v: Floats, mu: float, room: float) -> None:
        self.columns = np.roll(np.arange(len(scale) + 1), 1)
        self.scale = np.append(1.0, scale)
        self.x = self._image(v)
        self.x[0] = max(self.x[0], np.linalg.norm(self.x[1:]) + room)
        self.reflection = np.append(1.0, -np.ones(len(scale)))
        self.y = mu * self.reflection * self.x / _determinant(self.x)

    def linearize(self, v: Floats, gradient: Floats) -> tuple[float, float]:
        """Add the cone's part to `gradient`. Returns its complementarity and its infeasibility."""
        self.residual = self._image(v) - self.x
        gradient[self.columns] -= self.scale * self.y
        return self.x @ self.y, abs(self.residual @ self.y)

    def add_curvature(self, hessian: Floats) -> None:
        self.axis, self.eta = _scaling(self.x, self.y)
        self.middle = _scaled(self.axis, self.eta, self.y, 1.0)
        scale, width = self.scale / self.eta, len(self.x)
        reflected = np.empty(width)
        reflected[self.columns] = self.reflection * self.axis * scale
        hessian[:width, :width] += np.outer(2 * reflected, reflected)
        hessian[self.columns, self.columns] -= self.reflection * scale**2

    def add_force(self, target: float, corrected: bool, force: Floats) -> None:
        """Add the cone's part to the right-hand side of a step towards complementarity `target`."""
        self.aim = -self.y
        if corrected:
            dx = _scaled(self.axis, self.eta, self.dx, -1.0)
            dy = _scaled(self.axis, self.eta, self.dy, 1.0)
            self.aim += _scaled(self.axis, self.eta, _centring(self.middle, dx, dy, target), -1.0)
        force[self.columns] += self.scale * (self.aim - self._stiffness(self.residual))

    def follow(self, dv: Floats) -> tuple[float, float]:
        """Find the cone's own steps. Returns the inverses of the longest primal and dual steps."""
        self.dx = self._image(dv) + self.residual
        self.dy = self.aim - self._stiffness(self.dx)
        return _inverse_reach(self.x, self.dx), _inverse_reach(self.y, self.dy)

    def complementarity_after(self, primal: float, dual: float) -> float:
        return (self.x + primal * self.dx) @ (self.y + dual * self.dy)

    def advance(self, primal: float, dual: float) -> None:
        self.x, self.y = self.x + primal * self.dx, self.y + dual * self.dy

    def _image(self, v: Floats) -> Floats:
        return self.scale * v[self.columns]

    def _stiffness(self, x: Floats) -> Floats:
        return _scaled(self.axis, self.eta, _scaled(self.axis, self.eta, x, -1.0), -1.0)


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
def _scaling(x: Floats, y: Floats) -> tuple[Floats, float]:
    """The axis and factor of the matrix W for which ``W @ y == inv(W) @ x``."""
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
def _centring(middle: Floats, dx: Floats, dy: Floats, target: float) -> Floats:
    """The z for which ``middle o z == target * e - dx o dy``, where o is the Jordan product."""
    z = np.empty(len(middle))
    for j in range(1, len(z)):
        z[j] = -dx[0] * dy[j] - dy[0] * dx[j]
    head = target - dx[0] * dy[0] - _tail_product(dx, dy)
    z[0] = (middle[0] * head - _tail_product(middle, z)) / _determinant(middle)
    for j in range(1, len(z)):
        z[j] = (z[j] - z[0] * middle[j]) / middle[0]
    return z


@jit
def _inverse_reach(x: Floats, dx: Floats) -> float:
    """1 / a for the longest step a along `dx` that stays in the cone; at most 0 if all do."""
    size = np.sqrt(_determinant(x))
    head = (x[0] * dx[0] - _tail_product(x, dx)) / size
    along, tail = (head + dx[0]) / (x[0] + size), 0.0
    for j in range(1, len(x)):
        tail += (dx[j] - along * x[j]) ** 2
    return (np.sqrt(tail) - head) / size
