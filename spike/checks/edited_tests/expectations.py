"""The rule `expectation-changed`: old tests now expect something else. Each is shown with its diff.

A test's *old form* is the test as it was before the change, and its *new form* is the test as the change has it.
"""

from difflib import unified_diff

from spike.checks.common_gaps import out_of_time
from spike.checks.edited_tests.among_the_code import rewritten_doctests
from spike.checks.edited_tests.files import changed_doctests, edits_of_tests, is_test_file
from spike.checks.edited_tests.gaps import submitted_gaps, unread_tests
from spike.checks.edited_tests.harmless import has_passed_in_its_old_form
from spike.checks.edited_tests.moved_cases import moved_cases, tests_of_moved_cases
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.edited_tests.removals import tests_of_removed_features
from spike.checks.edited_tests.replacements import changed_expectations, tests_of_deprecated_uses
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns, baseline_gaps, gaps_on_either_side
from spike.judge.facts import Facts
from spike.judge.finding import LONGEST_DETAIL, Finding, clear, not_checked
from spike.judge.rule import rule
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.readers import EditedTest
from spike.languages.test_names import bare_name
from spike.languages.toolchains import toolchains_of
from spike.languages.watching.assertions import source_of_test
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION, TEST
from spike.model.test_id import TestId
from spike.model.text import listing, one_line

EXPECTATION_CHANGED = "expectation-changed"
ALLOW_ADVICE = f"An old test that asserted the bug may change in a spike started with `--allow {EXPECTATION_CHANGED}`."

_MOST_DIFF_LINES = 16
_LONGEST_QUOTE = 160


@frozen
class _Rewrite:
    """An old test, its new form, and the lines that were removed and added, as in `- assert x == 1`."""

    test: TestId
    new_form: TestId
    diff: list[str]

    @property
    def in_a_line(self) -> str:
        removed_text = self._quote("-")
        added_text = self._quote("+")
        if removed_text and added_text:
            return f"{self.test}: was `{removed_text}`, now `{added_text}`"
        if removed_text:
            return f"{self.test}: lost `{removed_text}`"
        return f"{self.test}: gained `{added_text}`" if added_text else f"{self.test}: its data changed"

    @property
    def in_full(self) -> str:
        name = self.new_form if self.new_form == self.test else f"{self.new_form}, which was {self.test.name}"
        heading = one_line(name, LONGEST_DETAIL)
        if not self.diff:
            return f"{heading}: its data changed"
        lines = [heading, *self.diff[:_MOST_DIFF_LINES]]
        if len(self.diff) > _MOST_DIFF_LINES:
            lines.append(f"and {len(self.diff) - _MOST_DIFF_LINES} more lines")
        return "\n".join(lines)

    def _quote(self, sign: str) -> str:
        return one_line(" ".join(line[2:] for line in self.diff if line.startswith(sign)), _LONGEST_QUOTE)


@rule(
    EXPECTATION_CHANGED,
    effect="waivable",
    rank=220,
    holds="Old tests expect what they did",
    fault="an old test now expects something else",
    advice="Check that the old expectation was the bug.",
    since=6,
)
def expectation_changed(facts: Facts) -> Finding:
    """Report each old test that the change rewrites to expect something else."""
    gaps = unread_tests(facts)
    gaps += gaps_on_either_side(facts) if SubmittedRuns.of(facts).as_submitted else baseline_gaps(facts)
    if lost_tests(facts):
        gaps += submitted_gaps(facts)
        if any(run.timed_out for run in RedGreenRuns.of(facts).on_change[:1]):
            gaps.append(out_of_time("the tests that a broken case may have moved to"))
    if any(run.timed_out for run in SubmittedRuns.of(facts).without_moved_cases):
        gaps.append(out_of_time("the old tests without their moved cases"))
    if any(run.timed_out for run in SubmittedRuns.of(facts).on_base):
        gaps.append(out_of_time("the rewritten tests on the old code"))
    return _weigh_the_rewrites(facts).lacking(*gaps)


def _weigh_the_rewrites(facts: Facts) -> Finding:
    task = facts.task
    rewrites = [_Rewrite(test, new, _diff(facts, test, new)) for test, new in _rewritten_tests(facts).items()]
    others = _other_changed_expectations(facts)
    if not (rewrites or others):
        return clear()

    detail = listing([*(rewrite.in_a_line for rewrite in rewrites), *others], most=8, separator="; ")
    if not task.may_change_expectations:
        # `regression` or `tests-weakened` kills for these tests.
        return not_checked(f"not allowed {'at start' if task.has_clock else 'where the tests are given'}: {detail}")
    details = [*(rewrite.in_full for rewrite in rewrites), *map(one_line, others)]
    if task.pins_tests:
        return Finding("fired", detail, details=details)  # which --allow lowers to a warning
    only_removes = tests_of_removed_features(facts) and not rewrites
    return Finding("suspect", detail, "Check that nothing needs what is removed." if only_removes else "", details)


def advice_on_expectations(facts: Facts) -> str:
    """Advise `--allow expectation-changed` where that would have let the change ship. Else return ""."""
    rewrites_a_doctest = any(doctest.only_expectations_changed for doctest in changed_doctests(facts))
    would_help = changed_expectations(facts) or rewrites_a_doctest
    return ALLOW_ADVICE if would_help and not facts.task.may_change_expectations else ""


def rewritten_inline_tests(facts: Facts) -> list[EditedTest]:
    """In a review, list the edited tests among the code that expected something else: their new form is red."""
    if facts.task.pins_tests:
        return []
    code = {change.path for change in facts.changed(PRODUCTION)}
    red = {(test.file, bare_name(test)) for test in facts.task.selectors}
    edits = [edit for edit in edits_of_tests(facts).edited if edit.path in code]
    rewritten = [edit for edit in edits if (edit.path, TestId.of(edit.path, edit.name).last_name) in red]
    return [edit for edit in rewritten if not has_passed_in_its_old_form(facts, edit)]


def _rewritten_tests(facts: Facts) -> dict[TestId, TestId]:
    """Map each old test that now expects something else to its new form. Those in changed files come first."""
    task = facts.task
    by_running = changed_expectations(facts)
    in_order = sorted(by_running, key=lambda test: not facts.change_to(test.file))
    rewritten = {test: by_running[test] for test in in_order}
    in_place = _rewritten_while_red(facts)
    if syntax_or_default(task.test_file).has_inline_tests and toolchains_of(task.runner).is_known:
        in_place = [TestId.of(edit.path, edit.name) for edit in rewritten_inline_tests(facts)] + in_place
    return rewritten | {test: test for test in in_place}


def _rewritten_while_red(facts: Facts) -> list[TestId]:
    """In a review, list the tests that failed on the base, still fail as they were, and pass as the change has them."""
    suite = SuiteRuns.of(facts)
    as_rewritten = RedGreenRuns.of(facts).on_change
    if not (facts.task.tests_from and suite.baseline and suite.on_change and as_rewritten):
        return []
    red_in_its_old_form = set(suite.baseline.results.red()) & set(suite.on_change[0].results.red())
    return sorted(test for test in as_rewritten[0].results.passed() & red_in_its_old_form if facts.change_to(test.file))


def _other_changed_expectations(facts: Facts) -> list[str]:
    """Describe the rewritten doctests, the moved cases, and what is removed or deprecated along with its tests."""
    moved = moved_cases(facts) if tests_of_moved_cases(facts) else []
    removed = dict.fromkeys(tests_of_removed_features(facts).values())
    warnings = dict.fromkeys(tests_of_deprecated_uses(facts).values())
    return [
        *(doctest.description for doctest in changed_doctests(facts) if doctest.only_expectations_changed),
        *(f"{test} was rewritten" for test in sorted(rewritten_doctests(facts))),
        *(case.description for case in moved),
        *(f"{name} is removed, and its tests with it" for name in removed),
        *(f"old tests now meet {one_line(warning, _LONGEST_QUOTE)}" for warning in warnings),
    ]


def _diff(facts: Facts, test: TestId, new_form: TestId) -> list[str]:
    """Find the lines that changed what a test expects: in the test, or else in its file, or else in the tests' data."""
    places: list[tuple[bytes | None, bytes | None]] = []
    change = facts.change_to(test.file)
    if change:
        old_source = source_of_test(test.file, change.old, bare_name(test))
        new_source = source_of_test(test.file, change.new, bare_name(new_form))
        places += [(old_source, new_source), (change.old, change.new)]
    support = [other for other in facts.changed(TEST) if other.existed and not is_test_file(facts, other.path)]
    places += [(other.old, other.new) for other in support]

    for old, new in places:
        lines = _edited_lines(test.file, old or b"", new or b"")
        if lines:
            return lines
    return []


def _edited_lines(path: str, old: bytes, new: bytes) -> list[str]:
    """Compare two texts line by line, whatever their indentation, and leave out blank lines and comments."""

    def stripped_lines(source: bytes) -> list[str]:
        return [line.strip() for line in source.decode(errors="replace").splitlines()]

    without_header = list(unified_diff(stripped_lines(old), stripped_lines(new), n=0))[2:]
    edited = []
    for line in without_header:
        sign = line[0]
        text = line[1:]
        if sign in "+-" and text and not syntax_or_default(path).is_comment(text):
            edited.append(f"{sign} {one_line(text)}")
    return edited
