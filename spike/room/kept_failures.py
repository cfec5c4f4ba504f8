"""Which runs on the old code may be kept for later changes, and which parts of a kept run must be seen again.

A test that did not pass may have met an accident, such as a service that was down. Were it taken from a kept run
unseen, it would excuse a change that really breaks it. An *ending* says how such a test ended.
"""

import re
from dataclasses import replace

from spike.languages.errors import lacks_something_withheld
from spike.languages.runners.base import PINNED
from spike.model.runs import Results, Run
from spike.model.traces import Seen
from spike.room.request import RunRequest

_KILLED_BY_A_SIGNAL = range(129, 160)  # as a shell reports it
_NUMBER_OR_ADDRESS = re.compile(r"0x[0-9a-fA-F]+|\d+")  # as in `<Till at 0x7f3a>` or `port 50123`


def is_worth_keeping(request: RunRequest, run: Run) -> bool:
    """Tell whether a run came to its end, and holds only such failures as can be seen again cheaply."""
    results = run.results
    if run.timed_out or run.exit < 0 or run.exit in _KILLED_BY_A_SIGNAL:
        return False
    if results.unreached() and not (results.listed or results.traces):  # such runs report no outcomes
        return False
    if not (results.tests or results.listed or results.load_errors or results.traces):
        return False
    if _has_an_accident_with_an_input(results) or not all(tool.is_complete(results) for tool in request.instruments):
        return False
    # The task's test is meant to fail on the old code, so there a pass may be the accident.
    is_the_tasks_test_as_written = request.tests == PINNED and not request.instruments
    return bool(endings(results)) or not is_the_tasks_test_as_written


def endings(results: Results) -> dict[str, str]:
    """Say how each test that did not pass, and each file that did not load, ended. Numbers vary, and are left out."""
    described = dict(results.load_errors)
    # A listing runs no test, and with other inputs only the traces count.
    if not (results.listed or results.traces):
        described |= {test: results.why(test) for test, outcome in results.tests.items() if outcome != "passed"}
    return {name: _NUMBER_OR_ADDRESS.sub("", why) for name, why in described.items()}


def second_look(request: RunRequest, names: list[str]) -> RunRequest:
    """Make the smallest request that shows how these tests and files of a kept run end now."""
    tests = PINNED if request.tests.mode in ("pinned", "canary") else replace(request.tests, only=names)
    return replace(request, tests=tests, instruments=())


def _has_an_accident_with_an_input(results: Results) -> bool:
    """Tell whether the run of some input was cut short, or could not reach something. Any other error is an answer."""
    raised = [returned.error for returned in results.calls.values()]
    for trace in results.traces:
        raised.append(trace.error)
        raised += [event.error for event in trace.events if isinstance(event, Seen)]
    return any(
        not error.name or lacks_something_withheld(f"{error.name}: {error.message}") for error in raised if error
    )
