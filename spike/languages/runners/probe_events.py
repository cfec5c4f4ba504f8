"""spike's side of the exchange with a probe, which is a script that runs inside the project's test runner.

Orders go in by a JSON file. Events come back as JSON lines, each with its kind under `event`:

    started         the runner came up
    selected        a test is going to run
    listed          a test exists, in a run that only lists them
    begin, end      a test began, or ended; one that only began has crashed
    result          a test's `outcome` and `message`; there may be several for one test. In a run with
                    canaries, a failure has the `places` of its traceback
    failed-try      a test failed, though the runner may try it again and report a pass
    skipped-part    a subtest was skipped
    load-error      the file `id` did not import or build
    outside-error   something failed outside any test, in the file or package `id`
    threshold       the project's own run fails below some coverage
    module          the module `id` came from the path in `message`

An event names its test by an `id`, or else by a `file` and `names`. One with a `role` is of a test that spike added.

The *pinned* tests are those that the change must make pass. A *canary* is an added test that must fail, or else the
runner has been rigged. The values of `job.mode` are listed at `Mode` in base.py.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from spike.languages.runners.base import Job
from spike.languages.runners.naming import AS_WRITTEN, Naming, canary_name, identify
from spike.model.runs import Outcome, Results, SecondFailure, worst
from spike.model.test_id import TestId

# The modules that the probes share. They run without spike, so Python 3.8 and its standard library must do.
PROBES = Path(__file__).parents[1] / "probes"
# Every role but these two is a canary's.
_AGAIN = "again"  # of a pinned test's second run in the same process
_AFRESH = "afresh"  # of the run that replaces a failed second one, with the test's file and fixtures made anew

Event = dict[str, Any]


def write_orders(job: Job, **more: object) -> dict[str, str]:
    """Write the probe's orders. Returns the variable that points the probe at them."""
    orders = {
        "mode": job.mode,
        "root": str(job.root),
        "events": str(_events_file(job)),
        "tests": job.task.selectors,
        "only": job.tests.only,
        "names": job.tests.names,
        "done": [*job.tests.done, *job.tests.left_out],
        "stops_early": job.tests.stops_early,
        "explains": job.tests.explains,
        "lists_only": job.tests.lists_only,
        "original": str(job.original) if job.original else None,
        "leave_out_pinned": job.leaves_out_pinned,
        **more,
    }
    orders_file = job.scratch / "orders.json"
    orders_file.write_text(json.dumps(orders))
    return {"SPIKE_PROBE": str(orders_file)}


def read_events(job: Job, canaries: Iterable[str] = (), naming: Naming = AS_WRITTEN) -> Results:
    """Add up a run's events. `canaries` are the roles of the tests that were added under their `canary_name`."""
    roles = {naming.test_prefix + canary_name(role): role for role in canaries}
    tally = _Tally(job)
    for written in json_lines(_events_file(job)):
        event = _with_id(job, written, roles, naming)
        if event is not None:
            tally.add(event)
    return tally.finish()


def json_lines(path: Path) -> Iterator[Event]:
    """Yield each line of a file that is a JSON object. A file that is missing has none."""
    if not path.is_file():
        return
    with open(path, "rb") as lines:
        for line in lines:
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                continue  # the runner died mid-line
            if isinstance(event, dict):
                yield event


def _events_file(job: Job) -> Path:
    return job.scratch / "events.jsonl"


def _with_id(job: Job, event: Event, roles: dict[str, str], naming: Naming) -> Event | None:
    """Give an id to an event that has a `file` and `names`. Returns None if the job did not ask for its test."""
    if not isinstance(event.get("names"), list) or not event["names"]:
        return event
    file = str(event.get("file"))
    names = [str(name) for name in event["names"]]
    test = identify(job.task, file, names, naming)

    role = event.get("role") or roles.get(names[-1])
    if role:
        return event | {"id": test, "role": role}
    if event.get("outcome") == "skipped":
        if event.get("part") and job.task.selects(identify(job.task, file, names[:-1], naming)):
            return {"event": "skipped-part", "id": test}
        if event.get("maybe_filtered") and job.mode == "step":
            return None  # some runners report a test that their filter left out as skipped

    needs_a_selector = job.mode in ("pinned", "canary") or event.get("group")
    if needs_a_selector and not job.task.selects(test):
        return None
    if job.mode == "files" and file not in job.tests.files:
        return None
    return event | {"id": test}


class _Tally:
    """The results of a run, as far as its events have been read."""

    def __init__(self, job: Job) -> None:
        self._task = job.task
        self._results = Results()
        self._unfinished: Counter[tuple[str, TestId]] = Counter()  # by role and test
        self._selected: list[TestId] = []
        self._retried: list[TestId] = []
        self._afresh: dict[TestId, Outcome] = {}
        self._first_places: dict[TestId, list[str]] = {}  # where each test failed in its first run

    def add(self, event: Event) -> None:
        test = TestId(event.get("id", ""))
        role = str(event.get("role", ""))
        message = str(event.get("message", ""))
        match event.get("event"):
            case "started":
                self._results.started = True
            case "selected":
                self._selected.append(test)
            case "listed":
                self._results.listed.append(test)
            case "begin":
                self._unfinished[role, test] += 1
            case "end":
                self._unfinished[role, test] -= 1
            case "result" if event.get("outcome") in get_args(Outcome):
                self._record(role, test, event["outcome"], message)
                if isinstance(event.get("places"), list):
                    self._note_places(role, test, message, list(map(str, event["places"])))
                if event.get("retried") and not role:
                    self._retried.append(test)
                if event.get("unfit") and not role:
                    self._results.unfit[test] = str(event["unfit"])
            case "failed-try" if not role:
                self._retried.append(test)
            case "skipped-part" if not role and self._task.selects(test):
                self._results.skipped_parts += 1
            case "load-error":
                self._results.load_errors.setdefault(test, message)
            case "outside-error":
                self._results.outside_errors.setdefault(test, message)
            case "threshold":
                self._results.has_coverage_threshold = True
            case "module":
                self._results.modules[test] = message

    def finish(self) -> Results:
        """Account for the tests that never ended, that passed only on another try, or that never began."""
        for (role, test), count in self._unfinished.items():
            if count > 0:
                self._record(role, test, "crashed", "")
        self._results.again |= {test: outcome for test, outcome in self._afresh.items() if outcome == "passed"}
        for test in self._results.passed().intersection(self._retried):
            self._results.add_retried(test)
        for test in self._selected:
            self._results.tests.setdefault(test, "absent")
        return self._results

    def _note_places(self, role: str, test: TestId, message: str, places: list[str]) -> None:
        if not role:
            self._first_places.setdefault(test, places)
        elif role in (_AGAIN, _AFRESH):
            failures = self._results.second_failures
            if test not in failures or failures[test].places != places:
                is_elsewhere = self._first_places.get(test, places) != places
                failures[test] = SecondFailure(message, places, is_elsewhere)

    def _record(self, role: str, test: TestId, outcome: Outcome, message: str) -> None:
        results = self._results
        if not role:
            results.add(test, outcome, message)
        elif role == _AGAIN:
            results.again[test] = worst(results.again.get(test), outcome)
        elif role == _AFRESH:
            self._afresh[test] = worst(self._afresh.get(test), outcome)
        elif results.canaries.get(role) != "passed":  # a pass shows rigging, so no later result may replace it
            results.canaries[role] = outcome
