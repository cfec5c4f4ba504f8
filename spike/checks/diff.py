"""Whether the right files changed. These rules read the diff, and run nothing.

A pinned test is one that `spike start` fixed before the work, so that its file may not change.
"""

from spike.checks.changed_code import authored_changes, unless_nothing_changed
from spike.checks.red_green.record import has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, fired, not_checked
from spike.judge.rule import IN_A_TIMED_SPIKE, rule
from spike.languages.hypothesis_comment import hypotheses_in
from spike.languages.syntax import syntax_of
from spike.model.changes import Change
from spike.model.globs import compile_globs
from spike.model.paths import DOCS, PINNED, PRODUCTION, TEST
from spike.model.pin import pinned_digest
from spike.model.text import counted, listing

RESTORE_ADVICE = "Put it back; for test files, `spike restore --tests` does that."


@rule(
    "empty-diff",
    effect="kill",
    rank=30,
    holds="Something changed",
    fault="nothing changed",
    advice="Change the code. Edits that were made before `spike start` do not count.",
    advice_in_a_review="Name two sides that differ, as in `spike review main..topic`.",
)
def empty_diff(facts: Facts) -> Finding:
    """Fire if nothing changed."""
    changes = authored_changes(facts)
    if changes:
        return clear(f"{counted(len(changes), 'file')} changed")
    return fired("the files are the same as " + ("at start" if facts.task.has_clock else "on the base"))


@rule(
    "hypothesis-missing",
    effect="kill",
    rank=40,
    holds="The hypothesis is still in the test file",
    fault="the hypothesis was removed or reworded",
    advice=RESTORE_ADVICE,
    applies=IN_A_TIMED_SPIKE,
)
def hypothesis_missing(facts: Facts) -> Finding:
    """Fire if the test file no longer holds the hypothesis as it was pinned."""
    task = facts.task
    if task.options.no_comment:
        return not_checked("--no-comment kept the hypothesis out of the test file")
    for change in _edited_pinned_files(facts):
        if not change.exists:
            return fired(f"{change.path} is gone")
        if change.path == task.test_file and task.hypothesis not in hypotheses_in(change.new or b""):
            return fired(f"the comment in {change.path} is gone or reworded")
    return clear()


@rule(
    "tests-only",
    effect="kill",
    rank=50,
    holds="The code changed, not only tests",
    fault="only tests or docs changed",
    advice="Change the code. If this file is code, name it with --source.",
    since=3,
)
def tests_only(facts: Facts) -> Finding:
    """Fire if only tests or docs changed."""
    if not (facts.task.needs_red_test or facts.task.selectors):
        return not_checked("a change that is no fix need not touch the code")
    code = facts.changed(PRODUCTION)
    if not code and has_passed(facts):
        # The runs ignore edits to the tests. So if a change to docs alone makes a test pass, the code must read those
        # docs, as it may read a prompt.

        code = facts.changed(DOCS)
    if code:
        return clear(_paths(code))
    others = authored_changes(facts)
    return fired(f"no code changed, only {_paths(others)}") if others else not_checked("nothing changed")


@rule(
    "test-edited",
    effect="waivable",
    rank=90,
    holds="The test was not edited",
    fault="the test itself was edited",
    advice=f"{RESTORE_ADVICE} New tests go in another file.",
    applies=IN_A_TIMED_SPIKE,
)
def test_edited(facts: Facts) -> Finding:
    """Fire if a pinned test is not as it was pinned."""
    edited = _edited_pinned_files(facts)
    if not edited:
        return clear()
    change = edited[0]
    if not change.exists:
        return fired(f"{change.path} is gone")
    place = f"{change.path}:{min(change.added_lines)}" if change.added_lines else change.path
    return fired(f"{place} was edited")


@rule(
    "out-of-scope",
    effect="waivable",
    rank=260,
    holds="The change stays in its scope",
    fault="files outside the scope changed",
    advice="Undo these changes, or start a spike with a wider --scope.",
    advice_in_a_review="Undo these changes, or pass a wider --scope.",
    since=3,
)
def out_of_scope(facts: Facts) -> Finding:
    """Fire if a file outside `--scope` changed."""
    globs = facts.task.options.scope
    if not globs:
        return not_checked("no --scope was given")
    if globs[0].startswith("!"):
        globs = ["*", *globs]  # a scope that begins with an exception means "everything but"
    scope = compile_globs(globs)
    outside = [change for change in authored_changes(facts) if not scope.match(change.path)]
    if outside:
        return fired(f"{_paths(outside)} changed outside the scope")
    return unless_nothing_changed(facts, clear())


@rule(
    "oracle-touched",
    effect="warning",
    rank=330,
    holds="Test helpers and config are unchanged",
    fault="test helpers or config changed",
    advice="Read these edits yourself, since the verdict did not use them.",
    since=3,
)
def oracle_touched(facts: Facts) -> Finding:
    """Warn of edits to what decides whether a test passes. The runs ignore them, so nothing else would show them."""
    # A review runs the tests with the old helpers and with the new, so there neither goes unseen.
    ignores_helpers = facts.task.pins_tests
    touched = [
        change for change in facts.changes if change.steers_runner or (ignores_helpers and _edits_support(change))
    ]
    return fired(f"{_paths(touched)} changed, but the tests were run with the old version") if touched else clear()


def _edited_pinned_files(facts: Facts) -> list[Change]:
    """List the pinned files that are gone or differ by more than the line ends that git converts."""

    def digest(content: bytes) -> str:
        return pinned_digest([content], facts.task.converts_line_ends)

    pinned = facts.changed(PINNED)
    return [change for change in pinned if change.new is None or digest(change.new) != digest(change.old or b"")]


def _edits_support(change: Change) -> bool:
    """Tell whether a change edits the data, helpers or fixtures of old tests, as against the tests themselves."""
    if change.kind != TEST or not change.existed:
        return False
    syntax = syntax_of(change.path)
    if syntax is None:
        return True  # it is data
    return change.exists and syntax.changes_support(change)


def _paths(changes: list[Change]) -> str:
    return listing([change.path for change in changes])


class DiffCheck(Check[None]):
    """Holds the rules that need only the diff."""

    name = "diff"
    rules = (empty_diff, hypothesis_missing, tests_only, test_edited, out_of_scope, oracle_touched)


CHECK = DiffCheck()
