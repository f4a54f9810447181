"""The one convex solver. It knows nothing of classes, labels or portfolios.

`problem` is what it is given and `solve` is its entry point. `search` runs the rounds: `rows` scans
the data, `model` turns a scan into a small `program`, and `step` solves that by a guess (`interior`
or `conic`), a finish (`vertex` or `polish`) and a `certificate`. `columns` and `wide` are for many
variables, and `chunked_rows` is for dask.
"""
