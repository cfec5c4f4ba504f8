"""Telling "these tests cannot run confined" from "the verdict is wrong".

A replay judges a bundle (a verdict's folder of evidence) again, and by default confined: in a sandbox, away from the
user's files and the network. The base is the code before the change.

Throughout, `recorded` holds the bundle's facts, and `again` those of the new run on this machine.
"""

import re
from collections.abc import Iterator, Sequence

from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.checks import SHELL_LABELS
from spike.judge.facts import Facts
from spike.languages.conventions import may_reach_outside
from spike.languages.errors import lacks_something_withheld, lacks_the_network
from spike.model.frozen import frozen
from spike.model.runs import Run
from spike.model.test_id import TestId
from spike.model.text import one_line

_GIVE_PATHS = "--expose PATH if they need a file outside the tree"
_GIVE_HOSTS = "--allow-host HOST:PORT if they need a server"
_GIVE_ALL = "--no-sandbox if you trust this bundle"
_LAST_WORDS_BYTES = 400


@frozen
class _NewFailure:
    """A test or command that passed when it was recorded, and does not here."""

    name: str
    why: str

    @property
    def described(self) -> str:
        return f"in the sandbox, {self.name} fails ({one_line(self.why, 200)})"


def why_sandbox_may_be_to_blame(recorded: Facts, again: Facts) -> str | None:
    """Say how the sandbox may have made a run fail that passed when it was recorded, and which options would help.

    Returns None if the record was made under the same confinement, or nothing points to the sandbox.
    """
    if not again.task.options.sandbox or _was_confined_alike(recorded, again):
        return None
    failures = list(_new_failures(recorded, again.runs))
    for failure in failures:
        if lacks_something_withheld(failure.why):
            likeliest = _GIVE_HOSTS if lacks_the_network(failure.why) else _GIVE_PATHS
            return f"{failure.described}. Give {likeliest}, or {_GIVE_ALL}"
    # A test can look outside its tree and then fail on a plain assertion.
    if failures and (_base_differs_too(recorded, again) or _code_may_reach_outside(recorded)):
        return f"{failures[0].described}. Give {_GIVE_PATHS}, {_GIVE_HOSTS}, or {_GIVE_ALL}"
    return None


def _was_confined_alike(recorded: Facts, again: Facts) -> bool:
    options = recorded.task.options
    confinement = recorded.confinement or "bubblewrap"  # an older bundle does not say, as there was no other
    has_the_same_hosts = set(options.allow_hosts) <= set(again.task.options.allow_hosts)
    return options.sandbox and confinement == again.confinement and has_the_same_hosts


def _new_failures(recorded: Facts, runs: Sequence[Run]) -> Iterator[_NewFailure]:
    """Yield what fails in these new runs, and passed in the recorded run of the same label."""
    for run in runs:
        earlier_runs = [earlier for earlier in recorded.runs if earlier.label == run.label]
        if run.label in SHELL_LABELS and run.exit:
            if any(earlier.succeeded and earlier.command == run.command for earlier in earlier_runs):
                yield _NewFailure(f"the {run.label} `{run.command}`", _last_words(run))
        elif earlier_runs:
            yield from _newly_failing_tests(earlier_runs[0], run)


def _newly_failing_tests(earlier: Run, run: Run) -> Iterator[_NewFailure]:
    results = run.results
    for test in sorted(earlier.results.passed() - results.passed()):
        # A test that is merely missing from among others may not have been asked for.
        if test in results.tests or results.failed_to_load(test) or not results.tests:
            yield _NewFailure(test, results.why(test) if results.started else _last_words(run))


def _base_differs_too(recorded: Facts, again: Facts) -> bool:
    """Tell whether an old test newly fails on the base, or a red test fails there with another kind of error."""
    if any(_new_failures(recorded, SuiteRuns.of(again).baselines)):
        return True
    kinds_here = _kinds_of_failure_on_the_base(again)
    return any(kinds_here.get(test, kind) != kind for test, kind in _kinds_of_failure_on_the_base(recorded).items())


def _kinds_of_failure_on_the_base(facts: Facts) -> dict[TestId, str]:
    """Take the first word of each red test's message, such as the name of an exception."""
    kinds = {}
    for run in RedGreenRuns.of(facts).on_base[:1]:
        for test, message in run.results.messages.items():
            first_word = re.search(r"\w+", message)
            kinds[test] = first_word[0] if first_word else ""
    return kinds


def _code_may_reach_outside(recorded: Facts) -> bool:
    submission = recorded.submission
    changed_sources = [change.new or b"" for change in submission.changes or ()]
    return any(may_reach_outside(source) for source in (*submission.pinned_sources.values(), *changed_sources))


def _last_words(run: Run) -> str:
    return run.output[-_LAST_WORDS_BYTES:].decode(errors="replace") or run.last_line
