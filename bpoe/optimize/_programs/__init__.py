"""Each optimiser's problem in the solver's form, and the proof that one has no optimum.

Start at `least_risk`, `least_bpoe`, `best_ratio` or `parity`.
"""
