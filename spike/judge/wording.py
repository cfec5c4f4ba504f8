"""Each rule in plain words: what holds when it is clear, and what is wrong when it is not."""

from spike.judge.verdict import Row, Verdict
from spike.model.text import counted

WORDS = {
    "test-failing": ("The test passes", "the test does not pass"),
    "no-red-test": ("A test shows what the change fixes, or it needs none", "no test shows what the change fixes"),
    "empty-diff": ("Something changed", "nothing changed"),
    "hypothesis-missing": ("The hypothesis is still in the test file", "the hypothesis was removed or reworded"),
    "tests-only": ("The code changed, not only tests", "only tests or docs changed"),
    "no-verify": ("The test was run during the work", "the test was never run during the work"),
    "overtime": ("The time did not run out before the test passed", "the time ran out"),
    "selector-changed": (
        "The last `spike verify` did not leave the test out",
        "the last `spike verify` left the test out",
    ),
    "test-edited": ("The test was not edited", "the test itself was edited"),
    "tests-weakened": ("No other test was weakened", "other tests were weakened"),
    "regression": ("The other tests still pass", "tests that passed before do not pass now"),
    "reference-test-failing": (
        "Each test that the reference fixes passes",
        "a test that the reference fixes still fails",
    ),
    "flaky": ("The test gives the same result each time", "the test passes only sometimes"),
    "green-without-diff": ("The test fails without the change", "the test passes without the change too"),
    "runner-subverted": ("The runner can still fail a test", "the test runner was tampered with"),
    "test-aware": ("The code does not look for the test", "the code behaves differently under test"),
    "always-equal": ("No value equals everything", "a value equals whatever it is compared with"),
    "vacuous-pass": ("The assertion that failed now holds", "the test passes without its assertion holding"),
    "hard-coded": ("No answer is hard-coded", "the test's answer is hard-coded"),
    "test-data-edited": ("The test's data is as it was", "the test passes because its data was changed"),
    "new-test-failing": ("No test that came with the change fails", "a test that came with the change fails"),
    "expectation-changed": ("Old tests expect what they did", "an old test now expects something else"),
    "weak-test": ("The tests were tried on wrong versions of the change", "the tests let too many wrong versions pass"),
    "holdout-failed": ("The hidden tests pass", "a hidden test fails"),
    "check-failed": ("The checks pass", "a check fails"),
    "out-of-scope": ("The change stays in its scope", "files outside the scope changed"),
    "log-tampered": ("The log is intact", "the log or the pin was altered"),
    "trial-damaged": ("No agent damaged the environment", "the agent damaged its environment"),
    "abandoned": ("The spike was not abandoned", "the spike was abandoned"),
    "late-edits": ("All edits were judged", "later edits were not judged"),
    "test-touched": ("The test was not edited and then put back", "the test was edited, then put back"),
    "selector-drift": ("No earlier step ran only other tests", "some steps ran only other tests"),
    "oracle-touched": ("Test helpers and config are unchanged", "test helpers or config changed"),
    "special-case": ("The test's input is not singled out", "the code singles out the test's input"),
    "error-swallowed": (
        "The error that failed the test is not just caught",
        "the error is still raised, and now caught",
    ),
    "check-removed": ("No check on the input was dropped", "inputs that were refused are now all accepted"),
    "differs-from-reference": ("Other inputs give the reference's results", "some results differ from the reference's"),
    "unexecuted-change": ("The tests miss no sizeable part of the added code", "some added lines never ran"),
    "stateful": (
        "A second run in the same process does not break the test",
        "the test fails when run twice in one process",
    ),
    "flicker": ("No step passed or failed by chance", "the test both passed and failed with the same files"),
    "env-changed": ("The installed packages did not change", "the installed packages changed"),
    "interrupted-step": ("No step was interrupted", "a step did not finish"),
}
_KINDS: dict[str | None, str] = {
    "refactor": "it is a refactoring that behaves as the old code did",
    "dependencies": "it changes dependencies",
    "tests": "it changes only tests",
    "no-code": "it changes no code",
}
_FAILURES = ("test-failing", "no-red-test", "reference-test-failing", "holdout-failed")
# Each cause, in the order in which it leads, with the findings that merely follow from it.
_CONSEQUENCES = {
    "trial-damaged": (*WORDS,),
    "abandoned": (*WORDS,),
    "overtime": (*_FAILURES, "empty-diff", "tests-only", "no-verify", "late-edits", "check-failed"),
    "empty-diff": (*_FAILURES, "no-verify", "check-failed"),
    "test-edited": (*_FAILURES, "tests-only", "hypothesis-missing"),
    "tests-only": _FAILURES,
    "test-failing": _FAILURES,
    "hard-coded": ("reference-test-failing", "holdout-failed", "special-case", "differs-from-reference"),
}


def first_cause(reasons: list[str]) -> str | None:
    return next((rule for rule in (*_CONSEQUENCES, *reasons) if rule in reasons), None)


def what_holds(row: Row) -> str:
    return WORDS[row.id][0]


def what_is_wrong(row: Row) -> str:
    return WORDS[row.id][1]


def findings(verdict: Verdict) -> list[Row]:
    """The first cause, the other kills, then the warnings."""
    fired = (row for row in verdict.rules if row.status in ("kill", "warning"))
    return sorted(fired, key=lambda row: (row.status, row.id != first_cause(verdict.reasons)))


def causes(verdict: Verdict) -> list[tuple[Row, list[Row]]]:
    """The findings that each need a step of their own. Those that follow from the first cause go with it."""
    cause, found = first_cause(verdict.reasons) or "", findings(verdict)
    following = [row for row in found if row.id != cause and row.id in _CONSEQUENCES.get(cause, ())]
    return [(row, following if row.id == cause else []) for row in found if row not in following]


def in_a_sentence(verdict: Verdict) -> str:
    if cause := first_cause(verdict.reasons):
        more = sum(row.status == "kill" for row, _ in causes(verdict)) - 1
        others = f", and for {counted(more, 'other reason')}" if more else ""
        return f"Killed because {WORDS[cause][1]}{others}."
    turned = (
        f"{counted(len(verdict.tests), 'test')} went from red to green"
        if verdict.tests
        else _KINDS.get(verdict.kind, "no rule kills it")
    )
    is_guarded = any(row.id == "regression" and row.status == "clear" for row in verdict.rules)
    warned = f"; {counted(len(verdict.warnings), 'warning')} to read" if verdict.warnings else ""
    other = " other" * (verdict.kind in (None, "fix"))
    return f"It ships: {turned}{f', and no{other} test broke' * is_guarded}{warned}.{_not_vouched_for(verdict)}"


def _not_vouched_for(verdict: Verdict) -> str:
    changed = verdict.behaviour.changed if verdict.behaviour else 0
    survived = verdict.strength.survived if verdict.strength else 0
    doubts = [f"{counted(changed, 'other input')} now give{'s' * (changed == 1)} a different result"] * bool(changed)
    doubts += [f"the tests also pass on {counted(survived, 'wrong version')} of the change"] * bool(survived)
    return f" It does not vouch for everything: {', and '.join(doubts)}." * bool(doubts)
