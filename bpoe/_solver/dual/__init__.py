"""The dual engine, for kernels and for wide rows under a curved norm.

`box_qp` reads a problem as a box-constrained quadratic program in the rows' multipliers, and
`objectives` places it on one path of such programs. `driver` runs `rounds` of `working_set` (by
`smo` and `active_set`) or of `coordinate_descent`, while `continuation` finds the place on the
path, until `certificate` proves the gap. `reweighted` reduces other p-norms to the Euclidean.
"""
