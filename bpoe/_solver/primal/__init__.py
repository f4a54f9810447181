"""The primal engine, for any problem in the solver's form.

`column_generation` chooses variables, and `row_generation` rows. Each `round` turns a scan into a
`sampled` problem under a `scaling`, whose `subproblem` an `inner` method estimates and one of the
`finishes` makes exact. A `step` is what the certificate makes of the point.
"""
