"""Telling "this machine lacks something" from "the verdict is wrong"."""

import re

from spike.core.facts import Facts
from spike.core.pin import Toolchain
from spike.core.rules.log import package_differences
from spike.core.runs import Run
from spike.core.text import counted, listing, one_line
from spike.room.room import Recorded
from spike.system.processes import NOT_FOUND

_MISSING_MODULE = r"""No module named '?([\w.]+)|Cannot find (?:module|package) '([^'./][^']*)'"""


def differences(recorded: Toolchain, here: Toolchain) -> list[str]:
    """Packages that are only here cannot be why something fails to run, and are left out."""
    found = [f"{recorded.name} {recorded.version} -> {here.version}"] if recorded.version != here.version else []
    found += [f"{recorded.platform} -> {here.platform}"] if recorded.platform != here.platform else []
    shared = {name: version for name, version in here.packages.items() if name in recorded.packages}
    return found + sorted(package_differences(recorded.packages, shared), key=lambda text: not text.endswith("absent"))


def excuse(recorded: Facts, again: Facts, records: list[Recorded], here: Toolchain, agrees: bool) -> str | None:
    """Why this run says nothing about the verdict, if it does not."""
    packages = (recorded.close and recorded.close.packages) or recorded.pin.toolchain.packages
    if packages.keys() - here.packages.keys():
        missing = _missing_modules([record.run for record in records]) - _missing_modules(list(recorded.runs))
        failed_checks = (record for record in records if record.run.role in ("check", "build") and record.run.exit)
        missing |= (
            set() if agrees else {name for record in failed_checks for name in _named(record.output.decode("latin-1"))}
        )
        if missing:
            return f"{listing(sorted(missing))} cannot be imported"
    if skipped := _newly_skipped(recorded, again):
        return skipped
    if agrees:
        return None
    for record in records:
        if record.run.role == "check" and record.run.exit == NOT_FOUND:
            return f"a check needs a program that is not here ({record.run.last_line})"
    lost = _lost_on_base(recorded, again)
    broke = {test for run in recorded.runs_of("suite")[:1] for test in lost if test not in run.results.passed()}
    return f"{listing(sorted(broke))} passed on the recorded base, but not on the base here" if broke else None


def incomplete_suite(recorded: Facts, again: Facts) -> list[str]:
    lost = _lost_on_base(recorded, again)
    return [f"{counted(len(lost), 'test')} that passed on the recorded base did not pass on it here."] if lost else []


def _newly_skipped(recorded: Facts, again: Facts) -> str | None:
    """Skipped by the test's own condition, which the base shows too. A skip that the change raises is a failure."""
    pin = again.pin
    for run in again.runs_of("base")[:1]:
        for test, outcome in run.results.of_pinned(pin).items():
            if outcome in ("skipped", "xfailed"):
                return f"{test} is {one_line(run.results.why(test))} on this machine"
    for was, now in zip(recorded.runs_of("holdout"), again.runs_of("holdout"), strict=False):
        unpassed = {
            test: outcome
            for test, outcome in now.results.tests.items()
            if test in was.results.passed() - now.results.passed()
        }
        if unpassed and set(unpassed.values()) == {"skipped"}:
            return f"{listing(sorted(unpassed))} is skipped on this machine"
    return None


def _lost_on_base(recorded: Facts, again: Facts) -> set[str]:
    pairs = zip(recorded.runs_of("baseline"), again.runs_of("baseline"), strict=False)
    return {test for was, now in pairs for test in was.results.passed() - now.results.passed()}


def _missing_modules(runs: list[Run]) -> set[str]:
    failures = (
        text
        for run in runs
        for text in (
            *run.results.load_errors.values(),
            *(why for test, why in run.results.messages.items() if run.results.tests.get(test) != "skipped"),
        )
    )
    return {name for text in failures for name in _named(text)}


def _named(text: str) -> set[str]:
    return {python or script for python, script in re.findall(_MISSING_MODULE, text)}
