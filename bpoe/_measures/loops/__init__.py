"""Compiled loops over clean arrays: no validation, no Python objects.

Every measure is read off one cut in the sample, which `bpoe._core.cuts` defines. `select`,
`cumulative`, `brackets`, `window` and `decay` are ways of finding it, and `wide` sums a mean again
where it cancels. `edges` finds and counts windows. The others serve the statistics.
"""
