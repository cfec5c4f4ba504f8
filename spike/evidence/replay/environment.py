"""Telling "this machine lacks something" from "the verdict is wrong".

A replay judges a bundle (a verdict's folder of evidence) again. The base is the code before the change.

Throughout, `recorded` holds the bundle's facts, and `again` those of the new run on this machine.
"""

import re
from collections.abc import Collection, Iterable

from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import lost_on_the_base
from spike.checks.timebox import package_differences
from spike.judge.checks import CHECKS, SHELL_LABELS
from spike.judge.facts import Facts
from spike.languages import errors
from spike.languages.conventions import may_require_a_variable
from spike.model.runs import Run
from spike.model.task import Toolchain
from spike.model.text import listing


def differences(recorded: Toolchain, here: Toolchain) -> list[str]:
    """List how the toolchain here differs from the recorded one, as in `pytest 8.1 -> 8.2`.

    Missing packages come before those of another version. One that is only here cannot be why something fails to run,
    and is left out.
    """
    found = []
    if recorded.version != here.version:
        found.append(f"{recorded.name} {recorded.version} -> {here.version}")
    if recorded.platform != here.platform:
        found.append(f"{recorded.platform} -> {here.platform}")
    shared = {name: version for name, version in here.packages.items() if name in recorded.packages}
    packages = package_differences(recorded.packages, shared)
    return found + sorted(packages, key=lambda difference: not difference.endswith("absent"))


def why_it_tells_nothing(recorded: Facts, again: Facts, here: Toolchain, agrees: bool) -> str | None:
    """Say why the new run tells nothing about the verdict, if it does not. `agrees`: it would not dispute it."""
    lacks_packages = bool(recorded.toolchain.packages.keys() - here.packages.keys())
    if lacks_packages and (missing := _newly_missing_packages(recorded, again, agrees)):
        return f"{listing(sorted(missing))} cannot be imported"
    reasons = [check.why_replay_says_nothing(recorded, again) for check in CHECKS]
    if not agrees:
        reasons += [check.why_replay_may_differ(recorded, again) for check in CHECKS]
    return next((reason for reason in reasons if reason), None)


def unset_variables(recorded: Facts, again: Facts, withheld: set[str], present: Collection[str]) -> list[str]:
    """List the environment variables that a new failure names, and that the tests did not get.

    A failed look-up of a name in capitals may as well be in any table. So unless spike itself withheld that variable,
    it counts only if the base fails on it too, or the changed code reads the environment.
    """
    failures_here = " ".join(_failures(again.runs))
    failures_before = " ".join(_failures(recorded.runs))
    failures_on_the_base = " ".join(_failures(RedGreenRuns.of(again).on_base))
    changes = recorded.submission.changes or ()
    change_reads_variables = any(may_require_a_variable(change.new or b"") for change in changes)

    named = withheld.intersection(re.findall(r"\w+", failures_here))
    for name in errors.unset_variables(failures_here):
        if change_reads_variables or name in failures_on_the_base:
            named.add(name)
    return sorted(name for name in named if name not in present and name not in failures_before)


def unexposed_paths(recorded: Facts, again: Facts, exposed: Collection[str]) -> list[str]:
    """List the outside or secret paths that only the recorded runs had, if a test may fail for want of them.

    That is so if a new failure names one of them or any missing file, or if a test now fails on the base too.
    """
    unexposed = [path for path in (*recorded.task.exposed, *recorded.task.withheld) if path not in exposed]
    file_names = [path.rpartition("/")[2] for path in unexposed]
    new_failures = set(_failures(again.runs)) - set(_failures(recorded.runs))
    for message in new_failures:
        if errors.lacks_a_file_or_module(message) or any(name in message for name in file_names):
            return unexposed
    return unexposed if lost_on_the_base(recorded, again) else []


def _newly_missing_packages(recorded: Facts, again: Facts, agrees: bool) -> set[str]:
    missing = _missing_packages(again.runs) - _missing_packages(recorded.runs)
    if not agrees:
        for run in again.runs:
            if run.label in SHELL_LABELS and run.exit:
                missing |= errors.missing_packages(run.output.decode("latin-1"))
    return missing


def _missing_packages(runs: Iterable[Run]) -> set[str]:
    return {name for message in _failures(runs) for name in errors.missing_packages(message)}


def _failures(runs: Iterable[Run]) -> list[str]:
    """List the message of each file that did not load, and of each test that neither passed nor was skipped."""
    messages: list[str] = []
    for run in runs:
        results = run.results
        messages += results.load_errors.values()
        messages += [message for test, message in results.messages.items() if results.tests.get(test) != "skipped"]
    return messages
