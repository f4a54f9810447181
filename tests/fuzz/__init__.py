"""A seeded differential fuzzer for the proofs. Run it with ``python -m tests.fuzz --cases 1000``.

A family is a module whose ``run(seed)`` makes one problem, solves it and returns an `Outcome`.
`kinds` spoils the data, and `exact` evaluates the rival points that a claim must survive.
"""
