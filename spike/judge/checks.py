"""The checks, in the order in which they run. A check may read the records of those above it."""

import importlib
from typing import Any

from spike.judge.check import Check

# Each is a module under `spike.checks` that has a `CHECK`.
_MODULES = (
    "timebox",
    "diff",
    "red_green.check",
    "canary.check",
    "assertions.check",
    "test_data",
    "suite.check",
    "commands",
    "holdout",
    "edited_tests.check",  # after those above, so that the change's own tests cannot touch their runs
    "coverage.check",
    "related_tests.check",
    "nearby.check",
    "hard_coding.check",
    "reference.check",
    "mutation.check",
    "counter_tests.check",  # the challenger is told which mutants survived
    "whole_suite.check",
    "other_projects.check",
    "untested.check",
    "dependencies.check",
    "regression.check",
    "kind.check",
    "expected_values.check",  # last, since a test that is made to fail may not clean up after itself
)

CHECKS: tuple[Check[Any], ...] = tuple(importlib.import_module(f"spike.checks.{name}").CHECK for name in _MODULES)

# The label of every run that the evidence may hold. A label says which check made the run, and why.
RUN_LABELS = frozenset(label for check in CHECKS if check.runs for label in check.runs.labels())
# The labels of the runs that report no tests, and so pass or fail by their exit code.
SHELL_LABELS = frozenset(label for check in CHECKS if check.runs for label in check.runs.shell_labels())
