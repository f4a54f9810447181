"""A portfolio of simulated monthly returns, chosen in six ways."""

import numpy as np

import bpoe
from bpoe.optimize import (
    Groups,
    Mean,
    Superquantile,
    Turnover,
    maximize_ratio,
    minimize,
    risk_parity,
)

ASSETS = ["bonds", "credit", "equity", "emerging", "gold"]
CLASSES = ["debt", "debt", "shares", "shares", "metal"]
MEANS = np.array([0.002, 0.004, 0.007, 0.009, 0.003])
MARKET_EXPOSURES = np.array([-0.002, 0.012, 0.03, 0.04, -0.004])
OWN_VOLATILITIES = np.array([0.01, 0.008, 0.012, 0.025, 0.03])


def simulate_losses(count: int) -> np.ndarray:
    """Negated returns, with heavy tails and one common factor."""
    rng = np.random.default_rng(0)
    market, own = rng.standard_t(4, (count, 1)), rng.standard_t(4, (count, len(ASSETS)))
    return -(MEANS + market * MARKET_EXPOSURES + own * OWN_VOLATILITIES)


def show(name: str, solution: bpoe.Solution, losses: np.ndarray) -> None:
    outcomes = losses @ solution.x
    figures = [-outcomes.mean(), bpoe.superquantile(outcomes, 0.95), bpoe.bpoe(outcomes, 0.05)]
    print(f"{name:28}", *(f"{number:9.2%}" for number in [*solution.x, *figures]))


def main() -> None:
    losses = simulate_losses(50_000)
    some_shares = Groups(CLASSES) >= {"shares": 0.1}
    safest = bpoe.minimize_superquantile(losses, 0.95, budget=1, constraints=some_shares)
    surest = bpoe.minimize_bpoe(losses, 0.05, budget=1, constraints=some_shares)
    limit = bpoe.SuperquantileLimit(losses, 0.95, at_most=0.04)
    richest = bpoe.minimize_cost(-MEANS, limit, budget=1, constraints=some_shares)
    mean, cvar, held = Mean(losses), Superquantile(losses, 0.95), np.full(len(ASSETS), 0.2)
    costs = Turnover(held, buy=0.0005, sell=0.001)
    traded = minimize(mean + 0.2 * cvar + costs, [some_shares, Turnover(held) <= 0.3], budget=1)

    print(f"{'':28}", *(f"{name:>9}" for name in [*ASSETS, "return", "CVaR 95%", "bPOE 5%"]))
    show("least CVaR", safest, losses)
    show("least bPOE of losing 5%", surest, losses)
    show("best return, CVaR within 4%", richest, losses)
    show("best utility after costs", traded, losses)
    show("best return over CVaR", maximize_ratio(-mean, cvar, some_shares, budget=1), losses)
    show("risk parity", risk_parity(losses, 0.95), losses)
    price = -richest.multipliers.limits[0]
    print(f"\nAt the margin, each point of CVaR allowed earns {price:.3f} points of return.")


if __name__ == "__main__":
    main()
