"""The probe for pytest: the entry point that takes a run's orders and starts recording. PYTEST_DONT_REWRITE

A *probe* reports each test to spike from inside the runner. Its *orders* come in a file, and say what to run.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Generator
from typing import Any

import pytest
import spike_events
from spike_recorder import Recorder

# The first session in this process claims them. A pytest that is run inside a test finds them gone.
_unclaimed_events = spike_events.take_orders()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    """Start recording before any of the project's code runs, and report a conftest.py that does not import."""
    global _unclaimed_events
    events = _unclaimed_events
    _unclaimed_events = None
    if os.environ.get("SPIKE_INSTRUMENTS") or (events and events.orders["stops_early"]):
        # Before Python 3.12 only one tracer can run, so pytest-cov is switched off. This holds in xdist's workers too.
        early_config.known_args_namespace.no_cov = True
    if events is None:
        yield
        return

    is_a_whole_suite = events.mode == "suite" and not events.orders["stops_early"]
    if is_a_whole_suite and _has_coverage_threshold(early_config.known_args_namespace):
        events.emit("threshold")
    if events.orders["fallback"] in args:  # the option for a report, which is needed only if this probe is lost
        args.remove(events.orders["fallback"])
    early_config.pluginmanager.register(Recorder(events), "spike-recorder")
    for instrument in getattr(sys.modules.get("spike_instruments"), "STARTED", ()):
        if instrument:
            early_config.pluginmanager.register(instrument)
    outcome = yield
    if outcome.excinfo:
        error = outcome.excinfo[1]
        path = events.relative(str(getattr(error, "path", "conftest.py")))
        events.emit("load-error", id=path, message=str(error).partition(" (from ")[0])


def _has_coverage_threshold(options: Any) -> bool:
    """Tell whether pytest-cov is on, and is told by an option or by coverage.py's config to fail below some share."""
    if not getattr(options, "cov_source", None):
        return False
    if options.cov_fail_under is not None:
        return bool(options.cov_fail_under)
    try:
        coverage = importlib.import_module("coverage").Coverage(data_file=None, config_file=options.cov_config)
    except Exception:
        return False  # pytest-cov will say what is wrong with the config
    return bool(coverage.get_option("report:fail_under"))
