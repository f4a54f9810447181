"""The lightest portal frame whose buffered probability of plastic collapse is within a limit.

The variables are the plastic moments of the columns and of the beam, in kNm. The frame collapses by
a mechanism when the work of the loads exceeds the work that its hinges absorb.
"""

import numpy as np

import bpoe

HEIGHT, SPAN = 4.0, 10.0
# For each mechanism: the turning of its hinges in the columns and in the beam, and how far the
# wind and the snow move. A hinge at a corner forms in whichever member is the weaker.
MECHANISMS = {
    "beam": ([0, 4], [0, SPAN / 2]),
    "beam, hinged in columns": ([2, 2], [0, SPAN / 2]),
    "sway": ([4, 0], [HEIGHT, 0]),
    "sway, hinged in beam": ([2, 2], [HEIGHT, 0]),
    "combined": ([2, 4], [HEIGHT, SPAN / 2]),
    "combined, hinged in column": ([4, 2], [HEIGHT, SPAN / 2]),
}


def main() -> None:
    rng, count = np.random.default_rng(0), 50_000
    loads = rng.gumbel([40, 60], [12, 10], (count, 2))  # wind and snow, in kN
    strengths = rng.lognormal(0, 0.08, (count, 2))  # over the nominal
    limits = [
        bpoe.BpoeLimit(-strengths * turning, 0, at_most=0.001, offset=loads @ movement)
        for turning, movement in MECHANISMS.values()
    ]
    design = bpoe.minimize_cost([2 * HEIGHT, SPAN], limits, budget=None, bounds=(0, None))

    print(f"Columns {design.x[0]:.1f} kNm, beam {design.x[1]:.1f} kNm; gap {design.gap:.0e}")
    print(f"{'mechanism':28}{'bPOE':>10}{'POE':>10}")
    for name, limit, tail in zip(MECHANISMS, limits, design.limit_tails, strict=True):
        failure = bpoe.poe(limit.losses @ design.x + limit.offset, 0)
        print(f"{name:28}{tail.probability:10.5f}{failure:10.5f}")


if __name__ == "__main__":
    main()
