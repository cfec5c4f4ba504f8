"""Ending a review's run that hangs, where nothing was measured beforehand from which to take a limit.

A review has two sides: the base, which is the code before the change, and the change. A run that falls silent is
stopped, and the same tests are timed on the other side. That time alone says how long a silence is a hang, so a slow
machine gets a longer limit.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from spike.model.runs import Run
from spike.room import time_limits
from spike.room.loader import BuildFailed, Loader
from spike.room.request import RunRequest


class HangWatch:
    """Makes one room's runs under a limit on their silence. `run_once` makes a run as it is requested."""

    def __init__(
        self, loader: Loader, run_once: Callable[[RunRequest], Run], progress: Callable[[str], object]
    ) -> None:
        self._loader = loader
        self._run_once = run_once
        self._progress = progress
        self._silence = time_limits.for_silence(0)  # it only grows
        self._compared: list[RunRequest] = []

    def applies_to(self, request: RunRequest) -> bool:
        """Tell whether this is a run that only another side can give a limit. The base's own tests have none."""
        task = self._loader.task
        if not task.tests_from or task.options.timeout or request.tree == task.base:
            return False
        # What was measured of a test that hangs on the base is only the time at which it was stopped.
        has_hung = task.measured.fatal and task.measured.test_seconds >= time_limits.for_silence(0)
        has_no_true_time = has_hung and request.tests.mode != "suite"
        return has_no_true_time or not time_limits.measurement_behind(task, request.tests.mode)

    def run(self, request: RunRequest) -> Run:
        """Make a run. If it falls silent, make it again with more patience, provided that the other side needs that."""
        silence = self._silence
        run = self._run_once(replace(request, silence=silence))
        timing = RunRequest("timing", request.tree, request.tests, silence=silence)
        has_fallen_silent = run.timed_out and run.seconds < time_limits.for_tests(self._loader.task, request.tests.mode)
        if not has_fallen_silent or timing in self._compared:
            return run
        self._progress("The tests have fallen silent; timing them on the other side")
        self._compared.append(timing)
        self._silence = max(silence, time_limits.for_silence(self._seconds_on_the_other_side(timing)))
        return self._run_once(replace(request, silence=self._silence)) if self._silence > silence else run

    def _seconds_on_the_other_side(self, timing: RunRequest) -> float:
        """Time the same tests with the other side's code.

        It is infinite unless they pass there, since a test that fails at once may rightly take long once it passes.
        """
        loader = self._loader
        task = loader.task
        if timing.tree in loader.old_code_trees:
            trees = [task.tests_from or task.base]
        elif timing.tests.mode == "suite" and timing.tree != task.tests_from:
            trees = [task.base]
        else:
            trees = list(dict.fromkeys([loader.base_with_tests, task.base]))  # the run may have had either's tests

        had_loaded_pinned_test = loader.has_loaded_pinned_test
        try:
            runs = [self._run_once(replace(timing, tree=tree)) for tree in trees]
        except BuildFailed:
            return math.inf
        finally:
            loader.load(timing.tree)
            loader.has_loaded_pinned_test = had_loaded_pinned_test
        return max(math.inf if run.timed_out or run.results.failures() else run.seconds for run in runs)
