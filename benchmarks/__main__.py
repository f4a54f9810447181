"""Time bpoe beside its peers. Exits with 1 if one of our answers is wrong."""

import argparse
import os
import sys
from pathlib import Path

import bpoe
import svm
from benchmarks._compare import compare
from benchmarks._publish import publish, save
from benchmarks._report import Table, record
from benchmarks.problems import all_problems


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="TEXT", help="run the rows whose name contains any TEXT")
    add("--quick", action="store_true", help="check errors only, at tiny sizes")
    add("--large", action="store_true", help="add the largest sizes")
    add("--cap", type=float, default=10, metavar="SECONDS", help="stop a peer then (default: 10)")
    add("--data", type=Path, metavar="DIR", help="add rows for the .npz sets in DIR")
    add(
        "--out",
        type=Path,
        default=Path("benchmark-results"),
        metavar="DIR",
        help="where to keep the JSON, the tables and the charts (default: benchmark-results)",
    )
    return parser


def main() -> int:
    """Run the chosen rows and return the exit status."""
    parser = _parser()
    options = parser.parse_args()
    if options.cap <= 0:
        parser.error(f"--cap must be positive, got {options.cap}")
    files = sorted(options.data.glob("*.npz")) if options.data else []
    if options.data and not files:
        parser.error(f"no .npz file in {options.data}")
    problems = [
        problem
        for problem in all_problems(files)
        if (options.large or not problem.large)
        and any(text.lower() in problem.name.lower() for text in options.filters or [""])
    ]
    if not problems:
        parser.error(f"no row's name contains any of {options.filters}")

    if not options.quick:
        os.environ["BPOE_COMPILE"] = "always"  # in the workers, for what these two do not reach
        bpoe.precompile()
        svm.precompile()
    table = Table([problem.name for problem in problems], quick=options.quick)
    print(table.header(), flush=True)
    results = []
    for problem in problems:
        results.append(compare(problem, quick=options.quick, cap=options.cap))
        print(table.row(results[-1]), flush=True)
        if not options.quick:
            save(options.out, list(map(record, results)))
    if not options.quick:
        publish(options.out, list(map(record, results)))
    return int(any(result.wrong for result in results))


if __name__ == "__main__":
    sys.exit(main())
