"""Hypothesis as these tests use it: the same few examples on every run, with nothing stored and no time limit."""

from hypothesis import HealthCheck, configuration, given, settings, strategies
from support import REPO

__all__ = ["given", "settings", "strategies"]

settings.register_profile(
    "spike", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("spike")
# It caches tables of Unicode, by default in the working directory.
configuration.set_hypothesis_home_dir(REPO / ".pytest_cache/hypothesis")
