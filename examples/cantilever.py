"""The lightest cantilever whose buffered probability of bending too far is within a limit.

The deflection is not linear in the beam's width and depth, so scipy finds the design. It is given
the exact gradient: the tail's weights times the Jacobian of the losses. A bPOE of at most p at 0 is
a superquantile of at most 0 at level 1 - p, which has a slope even at a design that never fails.
"""

import numpy as np
from scipy import optimize

import bpoe

LENGTH, ALLOWED = 2500.0, 25.0  # mm
AT_MOST = 0.001


def draw(count: int, seed: int) -> np.ndarray:
    """The loads at the tip, sideways and downwards, over the modulus of elasticity."""
    rng = np.random.default_rng(seed)
    loads = rng.normal([2000, 4500], [450, 450], (count, 2))  # N
    return loads / rng.lognormal(np.log(2e5), 0.05, (count, 1))  # MPa


def overshoot(sides: np.ndarray, loads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far the tip moves beyond what is allowed in each scenario, and the Jacobian of that."""
    parts = 4 * LENGTH**3 * loads / (sides.prod() * sides**2)
    deflection = np.hypot(*parts.T)[:, None]
    jacobian = -(deflection + 2 * parts**2 / deflection) / sides
    return deflection[:, 0] - ALLOWED, jacobian


def main() -> None:
    loads = draw(100_000, seed=0)

    def risk(sides: np.ndarray) -> float:
        return float(bpoe.superquantile(overshoot(sides, loads)[0], 1 - AT_MOST))

    def gradient(sides: np.ndarray) -> np.ndarray:
        losses, jacobian = overshoot(sides, loads)
        return np.asarray(bpoe.tail_weights(losses, alpha=1 - AT_MOST) @ jacobian)

    design = optimize.minimize(
        lambda sides: (sides.prod() / 100, sides[::-1] / 100),  # the area in cm², and its gradient
        [100.0, 100.0],
        jac=True,
        method="SLSQP",
        bounds=[(20, 300)] * 2,
        constraints=optimize.NonlinearConstraint(risk, -np.inf, 0, jac=gradient),
    )
    print(f"{design.message}: {design.x[0]:.1f} mm wide, {design.x[1]:.1f} mm deep")
    print(f"bPOE on the scenarios of the design: {bpoe.bpoe(overshoot(design.x, loads)[0], 0):.5f}")

    fresh = overshoot(design.x, draw(400_000, seed=1))[0]
    low, high = bpoe.confidence_interval(fresh, threshold=0, independent=True)
    print(f"bPOE on new ones: {bpoe.bpoe(fresh, 0):.5f}, from {low:.5f} to {high:.5f}")
    print(f"POE on new ones: {bpoe.poe(fresh, 0):.5f}")


if __name__ == "__main__":
    main()
