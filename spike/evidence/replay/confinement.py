"""Telling "these tests cannot run confined" from "the verdict is wrong"."""

import re
from collections.abc import Iterator

from spike.checks.red_green.record import RedGreenRuns
from spike.judge.facts import Facts
from spike.languages.errors import lacks_something_withheld, lacks_the_network
from spike.model.runs import Run
from spike.model.text import one_line

# A test can look outside its tree and then fail on a plain assertion.
_LOOKS_OUTSIDE = (
    rb"""\bhome\(|homedir|HomeDir|home_dir|expanduser|["']HOME["']|\.HOME\b|["'`](?:~|/[\w.-]+)/[\w.-]"""
    rb"|\bsocket\b|\burlopen\b|\bfetch\(|https?://|localhost|127\.0\.0\.1"
)
_PATHS = "--expose PATH if they need a file outside the tree"
_HOSTS = "--allow-host HOST:PORT if they need a server"
_ALL = "--no-sandbox if you trust this bundle"


def hindrance(recorded: Facts, again: Facts) -> str | None:
    """Say how the sandbox may have made a run fail that passed when it was recorded, and which options would help.

    Returns None if the record was made under the same confinement, or nothing points to the sandbox.
    """
    was_alike = recorded.task.options.sandbox and (recorded.confinement or "bubblewrap") == again.confinement
    was_alike &= {*recorded.task.options.allow_hosts} <= {*again.task.options.allow_hosts}
    if was_alike or not again.task.options.sandbox:
        return None
    failures = [*_new_failures(recorded, again)]
    for name, why in failures:
        if lacks_something_withheld(why):
            first = _HOSTS if lacks_the_network(why) else _PATHS
            return f"in the sandbox, {name} fails ({one_line(why, 200)}). Give {first}, or {_ALL}"
    submission = recorded.submission
    sources = [*submission.pinned_sources.values(), *(change.new or b"" for change in submission.changes or ())]
    on_the_base = [*_new_failures(recorded, again, "baseline"), *_other_failures_on_the_base(recorded, again)]
    if failures and (on_the_base or any(re.search(_LOOKS_OUTSIDE, source) for source in sources)):
        name, why = failures[0]
        return f"in the sandbox, {name} fails ({one_line(why, 200)}). Give {_PATHS}, {_HOSTS}, or {_ALL}"
    return None


def _new_failures(recorded: Facts, again: Facts, *roles: str) -> Iterator[tuple[str, str]]:
    """Yield each test or command that passed in a recorded run and does not in the same run here, with why."""
    for run in again.runs:
        if roles and run.label not in roles:
            continue
        earlier = [other for other in recorded.runs if other.label == run.label]
        if run.label in ("check", "build") and run.exit:
            if any(other.succeeded and other.command == run.command for other in earlier):
                yield f"the {run.label} `{run.command}`", _last_words(run)
        elif earlier:
            for test in sorted(earlier[0].results.passed() - run.results.passed()):
                if test in run.results.tests or run.results.failed_to_load(test) or not run.results.tests:
                    yield test, run.results.why(test) if run.results.started else _last_words(run)


def _other_failures_on_the_base(recorded: Facts, again: Facts) -> list[str]:
    """List the red tests that fail on the base with another kind of error than the recorded one."""

    def kinds(facts: Facts) -> dict[str, list[str]]:
        messages = (item for run in RedGreenRuns.of(facts).on_base[:1] for item in run.results.messages.items())
        return {test: re.findall(r"\w+", why)[:1] for test, why in messages}

    now = kinds(again)
    return [test for test, kind in kinds(recorded).items() if now.get(test, kind) != kind]


def _last_words(run: Run) -> str:
    return run.output[-400:].decode(errors="replace") or run.last_line
