"""Telling "this machine lacks something" from "the verdict is wrong"."""

import re
from collections.abc import Collection, Iterable, Iterator

from spike.checks.assertions.record import WatchedRuns
from spike.checks.holdout import HoldoutRuns
from spike.checks.mutation.record import MutantResults
from spike.checks.nearby.record import Nearby
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.checks.timebox import package_differences
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.model.runs import Run
from spike.model.task import Toolchain
from spike.model.text import counted, listing, one_line
from spike.system.processes import NOT_FOUND

_MISSING_MODULE = r"""No module named '?([\w.]+)|Cannot find (?:module|package) '([^'./][^']*)'"""


def differences(recorded: Toolchain, here: Toolchain) -> list[str]:
    """Packages that are only here cannot be why something fails to run, and are left out."""
    found = [f"{recorded.name} {recorded.version} -> {here.version}"] if recorded.version != here.version else []
    found += [f"{recorded.platform} -> {here.platform}"] if recorded.platform != here.platform else []
    shared = {name: version for name, version in here.packages.items() if name in recorded.packages}
    return found + sorted(package_differences(recorded.packages, shared), key=lambda text: not text.endswith("absent"))


def why_inconclusive(recorded: Facts, again: Facts, here: Toolchain, agrees: bool) -> str | None:
    """Why this run says nothing about the verdict, if it does not."""
    if recorded.toolchain.packages.keys() - here.packages.keys():
        missing = _missing_modules(again.runs) - _missing_modules(recorded.runs)
        failed_checks = (run for run in again.runs if run.label in ("check", "build") and run.exit)
        missing |= set() if agrees else {name for run in failed_checks for name in _named(run.output.decode("latin-1"))}
        if missing:
            return f"{listing(sorted(missing))} cannot be imported"
    if skipped := _newly_skipped(recorded, again):
        return skipped
    if agrees:
        return None
    nearby = again.observation(Nearby)
    if recorded.record(Nearby) and isinstance(nearby, Inconclusive):
        return nearby.why
    for one, other in ((recorded, again), (again, recorded)):
        mutants = one.observation(MutantResults)
        if isinstance(mutants, Inconclusive) and other.record(MutantResults) is not None:
            return f"mutants give a score on only one of the machines, since {mutants.why}"
    if WatchedRuns.of(recorded).disguised and again.confinement is None:
        return "the runner can be hidden from the code only in a sandbox, and nothing can confine code here"
    for run in again.runs:
        if run.label == "check" and run.exit == NOT_FOUND:
            return f"a check needs a program that is not here ({run.last_line})"
    lost = _lost_on_base(recorded, again)
    broke = {test for run in SuiteRuns.of(recorded).on_change[:1] for test in lost if test not in run.results.passed()}
    return f"{listing(sorted(broke))} passed on the recorded base, but not on the base here" if broke else None


def unset_variables(recorded: Facts, again: Facts, withheld: set[str], present: Collection[str]) -> list[str]:
    """Those that a new failure names. A KeyError counts if the base has it too, or the change reads `environ`."""
    added = b"".join(change.new or b"" for change in recorded.submission.changes or ()).decode("latin-1")
    on_base, before = (" ".join(_failures(runs)) for runs in (RedGreenRuns.of(again).on_base, recorded.runs))
    now = " ".join(_failures(again.runs))
    names = {*re.findall(r"KeyError: '([A-Z][A-Z\d_]+)'", now), *withheld.intersection(re.findall(r"\w+", now))}
    unset = (name for name in names if name not in present and name not in before)
    return sorted(name for name in unset if name in withheld or name in on_base or "environ" in added)


def unexposed_paths(recorded: Facts, again: Facts, exposed: Collection[str]) -> list[str]:
    """What the recorded rooms were lent, if a test is newly red for want of some file, or on the base too."""
    missing = [path for path in (*recorded.task.exposed, *recorded.task.withheld) if path not in exposed]
    new = set(_failures(again.runs)) - set(_failures(recorded.runs))
    names = "|".join(re.escape(path.rpartition("/")[2]) for path in missing)
    lacks = any(re.search(rf"{names}|No such file|ENOENT|No module named|Cannot find", why) for why in new)
    return missing if lacks or _lost_on_base(recorded, again) else []


def incomplete_suite(recorded: Facts, again: Facts) -> list[str]:
    lost = _lost_on_base(recorded, again)
    return [f"{counted(len(lost), 'test')} that passed on the recorded base did not pass on it here."] if lost else []


def _newly_skipped(recorded: Facts, again: Facts) -> str | None:
    """Skipped by the test's own condition, which the base shows too. A skip that the change raises is a failure."""
    task = again.task
    for run in RedGreenRuns.of(again).on_base[:1]:
        for test, outcome in run.results.of_pinned(task).items():
            if outcome in ("skipped", "xfailed"):
                return f"{test} is {one_line(run.results.why(test))} on this machine"
    for was, now in zip(HoldoutRuns.of(recorded).on_change, HoldoutRuns.of(again).on_change, strict=False):
        unpassed = {
            test: outcome
            for test, outcome in now.results.tests.items()
            if test in was.results.passed() - now.results.passed()
        }
        if unpassed and set(unpassed.values()) == {"skipped"}:
            return f"{listing(sorted(unpassed))} is skipped on this machine"
    return None


def _lost_on_base(recorded: Facts, again: Facts) -> set[str]:
    pairs = zip(SuiteRuns.of(recorded).baselines, SuiteRuns.of(again).baselines, strict=False)
    return {test for was, now in pairs for test in was.results.passed() - now.results.passed()}


def _missing_modules(runs: Iterable[Run]) -> set[str]:
    return {name for text in _failures(runs) for name in _named(text)}


def _failures(runs: Iterable[Run]) -> Iterator[str]:
    for results in (run.results for run in runs):
        yield from results.load_errors.values()
        yield from (why for test, why in results.messages.items() if results.tests.get(test) != "skipped")


def _named(text: str) -> set[str]:
    return {python or script for python, script in re.findall(_MISSING_MODULE, text)}
