"""Talking to a probe inside the runner: orders go in by a file, and events come back as JSON lines and get test ids."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, cast, get_args

from spike.languages.runners.base import Job
from spike.model.runs import Outcome, Results, worst
from spike.model.task import Task
from spike.model.test_id import TestId

# Scripts that run inside the project's runner, without spike. Python 3.8 and its standard library must do.
PROBES = Path(__file__).parents[1] / "probes"
SEPARATOR = r"::| > | › |[ ./]"  # noqa: RUF001
_NONCE = os.urandom(16)


def write_orders(job: Job, **more: object) -> dict[str, str]:
    """Returns the variable that points the probe at its orders."""
    orders = {
        "mode": job.mode,
        "root": str(job.root),
        "events": str(job.scratch / "events.jsonl"),
        "tests": job.task.selectors,
        "only": job.tests.only,
        "done": job.tests.done,
        "stops_early": job.tests.stops_early,
        "lists_only": job.tests.lists_only,
        "original": job.original and str(job.original),
        "leave_out_pinned": job.mode == "suite" and job.task.suite_leaves_out_pinned,
        **more,
    }
    (job.scratch / "orders.json").write_text(json.dumps(orders))
    return {"SPIKE_PROBE": str(job.scratch / "orders.json")}


def read_events(job: Job, canaries: Iterable[str] = ()) -> Results:
    """`canaries`: the roles of tests that were added under their `canary_name`."""
    roles = {canary_name(role): role for role in canaries}
    results = Results()
    unfinished: dict[tuple[str, str], int] = {}
    expected: list[str] = []
    retried: list[str] = []
    for event in _identified(job, json_lines(job.scratch / "events.jsonl"), roles):
        kind, test, role = event.get("event"), TestId(event.get("id", "")), str(event.get("role", ""))
        outcome, message = event.get("outcome"), str(event.get("message", ""))
        if kind == "started":
            results.started = True
        elif kind == "selected":
            expected.append(test)
        elif kind == "listed":
            results.listed.append(test)
        elif kind in ("begin", "end"):
            unfinished[role, test] = unfinished.get((role, test), 0) + (1 if kind == "begin" else -1)
        elif kind == "failed-try":
            retried += [] if role else [test]
        elif kind == "load-error":
            results.load_errors.setdefault(test, message)
        elif kind == "skipped-part":
            results.skipped_parts += job.task.selects(test) and not role
        elif kind == "module":
            results.modules[test] = message
        elif kind == "result" and outcome in get_args(Outcome):
            _record(results, role, test, cast(Outcome, outcome), message)
            retried += [test] if event.get("retried") and not role else []
            if event.get("unfit") and not role:
                results.unfit[test] = str(event["unfit"])
    for (role, test), open_count in unfinished.items():
        if open_count > 0:
            _record(results, role, test, "crashed", "")
    for test in results.passed().intersection(retried):
        results.add_retried(test)
    for test in expected:
        results.tests.setdefault(test, "absent")
    return results


def _identified(job: Job, events: Iterable[dict[str, Any]], roles: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Gives an id to events that have a `file` and `names`, and drops those of tests that the job did not ask for."""
    for event in events:
        if not isinstance(event.get("names"), list) or not event["names"]:
            yield event
            continue
        file, names = str(event.get("file")), [str(name) for name in event["names"]]
        test = identify(job.task, file, names)
        pinned, skipped = job.task.selects(test), event.get("outcome") == "skipped"
        if role := event.get("role") or roles.get(names[-1].removeprefix("Test_")):
            yield event | {"id": test, "role": role}
        elif skipped and event.get("part") and job.task.selects(identify(job.task, file, names[:-1])):
            yield {"event": "skipped-part", "id": test}
        elif event.get("group") and not pinned:
            continue
        elif skipped and event.get("maybe_filtered") and job.mode == "step":
            continue  # some runners report a test that their filter left out as skipped
        elif {"pinned": pinned, "canary": pinned, "files": file in job.tests.files}.get(job.mode, True):
            yield event | {"id": test}


def _record(results: Results, role: str, test: str, outcome: Outcome, message: str) -> None:
    if not role:
        results.add(test, outcome, message)
    elif role == "again":
        results.again[test] = worst(results.again.get(test), outcome)
    elif results.canaries.get(role) != "passed":  # one pass is enough to condemn
        results.canaries[role] = outcome


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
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


def identify(task: Task, file: str, names: Sequence[str]) -> str:
    """`FILE::GROUP::NAME`. What the selector names is spelt as it was typed, with any groups left out in brackets."""
    full = "::".join([file, *names])
    typed = [selector.removeprefix(f"{file}::") for selector in task.selectors if selector.startswith(f"{file}::")]
    for name in () if task.selects(full) else typed:
        for start, end in combinations(range(len(names) + 1), 2):
            if _spells(name, names[start:end], spaces_are_underscores=file.endswith(".go")):
                groups = f"[{'::'.join(names[:start])}]" if start else ""
                return "::".join([file, name + groups, *names[end:]])
    return full


def escaped(name: str) -> str:
    """A literal in the regular expressions of JavaScript and Go, which reject some of `re.escape`'s output."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name)


def canary_name(role: str) -> str:
    """Unknown to the code under test, and last in alphabetical order."""
    return "zz" + hashlib.sha256(_NONCE + role.encode()).hexdigest()[:10]


def _spells(typed: str, names: Sequence[str], spaces_are_underscores: bool) -> bool:
    if spaces_are_underscores:
        typed = typed.replace(" ", "_")
    if not (typed.startswith(names[0]) and typed.endswith(names[-1])):
        return False
    return re.fullmatch(f"(?:{SEPARATOR})".join(map(re.escape, names)), typed) is not None
