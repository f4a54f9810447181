"""Jitted loops over clean arrays: no validation, no Python objects.

Every measure is read off one cut in the sample, taken from the largest loss downwards. `cuts`
defines that cut; `select`, `ladder`, `sieve` and `window` are ways of finding it, and `wide`
sums a mean again where it cancels. `band`, `pairs` and `tables` serve the statistics.
"""
