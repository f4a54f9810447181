"""Finding the cuts of clean samples.

`memory` chooses the method. A long sample is searched by `passes`, each merged from `chunks`, and
`lazy` runs the same passes on dask.
"""
