import os

from hypothesis import HealthCheck, settings

# Results must not depend on which tests ran before. test_interpreted.py checks the other way.
os.environ.setdefault("BPOE_COMPILE", "always")

# No deadline: a test's first example may include numba's compilation.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
