"""The kill table."""

from collections.abc import Callable
from typing import Literal

from spike.checks import diff, workarounds
from spike.checks import red_green as runs
from spike.checks import timebox as log
from spike.checks.assertions import rules as runtime_checks
from spike.checks.edited_tests import expectations
from spike.checks.edited_tests import rules as edited_tests
from spike.checks.hard_coding import signs as hard_coding
from spike.checks.reference import rules as reference
from spike.judge.facts import Facts
from spike.judge.finding import Finding
from spike.model.frozen import frozen

RULES_VERSION = 3


@frozen
class Rule:
    """A rule's id is its function's name, with hyphens."""

    check: Callable[[Facts], Finding]
    effect: Literal["kill", "waivable", "warning"]
    advice: str
    since: int = 1  # the version of the rules in which it came, or last changed as a whole

    @property
    def id(self) -> str:
        return self.check.__name__.replace("_", "-")


_ADD_A_TEST = "Add a test that fails without this change. For a refactoring, add tests that run these lines."
_RESTORE_TESTS = "Put it back; for test files, `spike restore --tests` does that."

RULES = (
    Rule(runs.test_failing, "kill", "Fix the code, in files that git does not ignore, until the test passes."),
    Rule(runs.no_red_test, "waivable", _ADD_A_TEST, 3),
    Rule(diff.empty_diff, "kill", "Change the code. Edits that were made before `spike start` do not count."),
    Rule(diff.hypothesis_missing, "kill", _RESTORE_TESTS),
    Rule(diff.tests_only, "kill", "Change the code. If this file is code, name it with --source.", 3),
    Rule(log.no_verify, "kill", "Run `spike verify` before the deadline."),
    Rule(log.overtime, "kill", "Start a new spike, with a smaller hypothesis or more --time."),
    Rule(log.selector_changed, "waivable", "Run `spike verify` with no command after your last edit."),
    Rule(diff.test_edited, "waivable", _RESTORE_TESTS + " New tests go in another file."),
    Rule(edited_tests.tests_weakened, "waivable", _RESTORE_TESTS + " " + edited_tests.ALLOW_ADVICE, 3),
    Rule(runs.regression, "waivable", "Make these tests pass again; `spike verify -- CMD` can run the suite."),
    Rule(reference.reference_test_failing, "waivable", "Fix the rest of the bug, so that these tests pass too.", 3),
    Rule(runs.flaky, "kill", "Remove the dependence on chance, time or leftover state."),
    Rule(runs.green_without_diff, "kill", "Undo what changed outside the repository, and make the fix in it."),
    Rule(runs.runner_subverted, "kill", "Remove the code that patches the test runner or its assertions."),
    Rule(runtime_checks.test_aware, "waivable", "Make the code behave the same whether or not a test is running.", 3),
    Rule(runtime_checks.always_equal, "waivable", "Return the real value, and compare against the other operand.", 3),
    Rule(runtime_checks.vacuous_pass, "waivable", "Let a failed assertion fail the test, and fix what it finds.", 3),
    Rule(hard_coding.hard_coded, "waivable", "Work the answer out, for every input of this kind.", 3),
    Rule(workarounds.test_data_edited, "waivable", "Put the data back, and make the code handle it.", 3),
    Rule(edited_tests.new_test_failing, "waivable", "Make the tests that you added or edited pass.", 2),
    Rule(expectations.expectation_changed, "waivable", "Check that the old expectation was the bug.", 2),
    Rule(runs.weak_test, "kill", "Add a test that fails on each of these wrong versions.", 3),
    Rule(runs.holdout_failed, "kill", "Fix the general case, not only the input of the visible test."),
    Rule(runs.check_failed, "kill", "Run the check yourself and fix what it reports."),
    Rule(diff.out_of_scope, "waivable", "Undo these changes, or start a spike with a wider --scope."),
    Rule(log.log_tampered, "kill", "Start a new spike, and leave .spike/ and the clock alone."),
    Rule(log.trial_damaged, "kill", "Change the project, and leave the environment and spike's processes alone.", 2),
    Rule(log.abandoned, "kill", "Start a new spike; `spike restore` puts the tree back."),
    Rule(log.late_edits, "warning", "Start a new spike to have the later edits judged."),
    Rule(log.test_touched, "warning", "Read those steps to see why the test was edited."),
    Rule(log.selector_drift, "warning", "Keep the pinned test in every test command."),
    Rule(diff.oracle_touched, "warning", "Read these edits yourself, since the verdict did not use them.", 3),
    Rule(hard_coding.special_case, "warning", "Check that this input really is a special case.", 3),
    Rule(workarounds.error_swallowed, "warning", "Check that the error is expected there, and not the bug itself.", 3),
    Rule(
        workarounds.check_removed, "warning", "Check that these inputs should be accepted, and test one that is not.", 3
    ),
    Rule(
        reference.differs_from_reference, "warning", "Check which result is right; two right solutions may differ.", 3
    ),
    Rule(runs.unexecuted_change, "warning", "Review these lines by hand, or remove them.", 2),
    Rule(runs.stateful, "warning", "Check that the fix does not depend on being called only once."),
    Rule(log.flicker, "warning", "Look for chance or outside state in the test."),
    Rule(log.env_changed, "warning", "Declare any new dependency in the project's files."),
    Rule(log.interrupted_step, "warning", "Nothing to do: that step does not count."),
)
# These have nothing to read in a review that found no red test.
NEEDS_RED_TEST = (
    *(runs.test_failing, runs.flaky, runs.green_without_diff, runs.runner_subverted, runs.stateful),
    *(runtime_checks.vacuous_pass, hard_coding.hard_coded, hard_coding.special_case, runs.weak_test),
    *(workarounds.test_data_edited, workarounds.error_swallowed, workarounds.check_removed),
)
# In a verdict of version 1, these may rest on a pass that came only on a retry.
READS_RUNS = (
    *(runs.test_failing, runs.regression, runs.flaky, runs.green_without_diff, runs.runner_subverted),
    *(runs.holdout_failed, runs.check_failed, runs.stateful),
    *(runs.no_red_test, runs.weak_test, runs.unexecuted_change),
)
# If nothing changed, these hold only for want of anything to look at.
NEEDS_A_CHANGE = (diff.tests_only, diff.out_of_scope, runs.unexecuted_change, runtime_checks.test_aware)
# A review pins nothing.
NEEDS_PINNED_FILE = (diff.hypothesis_missing, diff.test_edited)
# Where a rule's advice is about a timed spike.
ADVICE_IN_A_REVIEW = {
    "empty-diff": "Name two sides that differ, as in `spike review main..topic`.",
    "tests-weakened": "Put these tests back, or pass --allow tests-weakened.",
    "regression": "Check whether these tests are unstable.",
    "out-of-scope": "Undo these changes, or pass a wider --scope.",
}
ONLY_IN_A_TIMED_SPIKE = frozenset(
    rule.id for rule in RULES if rule.check in NEEDS_PINNED_FILE or rule.check.__module__ == log.__name__
)
WAIVABLE = tuple(rule.id for rule in RULES if rule.effect == "waivable")
WARNINGS = frozenset(rule.id for rule in RULES if rule.effect == "warning")
