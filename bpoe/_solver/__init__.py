"""The one convex solver. It knows nothing of classes, labels or portfolios.

`problem` is what it is given and `solve` is its entry point. `search` runs the rounds: `rows` scans
the data, `frame` turns a scan into a `model` with a small `program`, and `solve_round` solves that
by a `guess`, a `finish` and a `certificate`. `columns` is for many variables, and `chunked_rows` is
for dask.
"""
