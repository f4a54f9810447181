"""Fuzz the proofs: print each failing seed, then the counts. The status is 1 if the run fails."""

import argparse
import sys

from joblib import Parallel, delayed

from tests.fuzz.kinds import KINDS, kind_of
from tests.fuzz.runner import FAMILIES, passes, run, table


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="shared among the families")
    parser.add_argument("--start", type=int, default=0, help="each family's first seed")
    parser.add_argument("--only", choices=FAMILIES, help="one family")
    parser.add_argument("--kind", choices=KINDS, help="skip the seeds of other kinds of data")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    options = parser.parse_args()
    families = [options.only] if options.only else FAMILIES
    cases = [
        (families[k % len(families)], options.start + k // len(families))
        for k in range(options.cases)
    ]
    cases = [case for case in cases if options.kind in (None, kind_of(case[1]))]
    outcomes = Parallel(options.jobs, return_as="generator")(delayed(run)(*case) for case in cases)
    results = {}
    for case, outcome in zip(cases, outcomes, strict=True):
        results[case] = outcome
        if not outcome.is_right:
            print(*case, outcome.kind, f"{outcome.status.value}: {outcome.detail}", flush=True)
    print(table(results))
    return not passes(results.values())


if __name__ == "__main__":
    sys.exit(main())
