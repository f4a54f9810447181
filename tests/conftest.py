from hypothesis import HealthCheck, settings

# No deadline: a test's first example may include numba's compilation.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
