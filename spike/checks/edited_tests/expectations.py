"""The rule `expectation-changed`: old tests that now expect something else, each with its diff."""

from difflib import unified_diff

from spike.checks.edited_tests.replacements import (
    changed_expectations,
    tests_of_deprecated_uses,
    tests_of_removed_names,
)
from spike.checks.edited_tests.rules import (
    ANY_LANGUAGE,
    changed_doctests,
    edits_of_tests,
    has_inline_tests,
    inline_changed_expectations,
    is_test_file,
)
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, not_checked
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import source_of_test
from spike.model.paths import TEST
from spike.model.runs import RED
from spike.model.task import file_of
from spike.model.text import code_line, listing, one_line

_MOST_DIFF_LINES = 16


def expectation_changed(facts: Facts) -> Finding:
    task, changed = facts.task, {change.path for change in facts.changes}
    rewritten = dict(sorted(changed_expectations(facts).items(), key=lambda pair: file_of(pair[0]) not in changed))
    if has_inline_tests(task.test_file) and task.toolchain.name != ANY_LANGUAGE:
        inline = (f"{edit.path}::{edit.name}" for edit in inline_changed_expectations(facts, edits_of_tests(facts)))
        rewritten |= {test: test for test in inline}
    rewritten |= {test: test for test in _rewritten_while_red(facts)}
    diffs = {test: _diff(facts, test, replacement) for test, replacement in rewritten.items()}
    removed, deprecated = tests_of_removed_names(facts), tests_of_deprecated_uses(facts)
    others = [said for said, turned in changed_doctests(facts) if turned]
    others += [f"{name} is removed, and its tests with it" for name in dict.fromkeys(removed.values())]
    others += [f"old tests now meet {one_line(warning, 160)}" for warning in dict.fromkeys(deprecated.values())]
    if not (diffs or others):
        return clear()
    said = listing([*(f"{test}: {_in_a_line(diff)}" for test, diff in diffs.items()), *others], 8, "; ")
    if not task.may_change_expectations:
        return not_checked(f"not allowed {'at start' if task.has_clock else 'where the tests are given'}: {said}")
    details = [*(_with_its_diff(test, rewritten[test], diff) for test, diff in diffs.items()), *map(one_line, others)]
    if task.pins_tests:
        return Finding("fired", said, details=details)
    advice = "Check that nothing needs what is removed." * bool(removed and not rewritten)
    return Finding("suspect", said, advice, 3 if removed or deprecated else 1, details)


def _rewritten_while_red(facts: Facts) -> list[str]:
    """Tests that failed on the base, still fail as they were written, and pass as the change has them."""
    if not facts.task.tests_from or facts.task.rules_version < 3:
        return []
    old_forms = [run.results for run in (*facts.runs_of("baseline")[:1], *facts.runs_of("suite")[:1])]
    own = (test for run in facts.runs_of("pinned")[:1] for test in sorted(run.results.passed()))
    red = (test for test in own if old_forms[1:] and all(each.tests.get(test) in RED for each in old_forms))
    return [test for test in red if any(change.path == file_of(test) for change in facts.changes)]


def _diff(facts: Facts, test: str, replacement: str) -> list[str]:
    """The lines that went and came: in the test itself, else in its file, else in the tests' data."""
    path = file_of(test)
    own = [change for change in facts.changes if change.path == path]
    pairs = [
        (source_of_test(path, c.old, bare_name(test)), source_of_test(path, c.new, bare_name(replacement))) for c in own
    ]
    others = [change for change in facts.changed(TEST) if change.existed and not is_test_file(facts, change.path)]
    pairs += [(change.old or b"", change.new or b"") for change in own + others]
    for sources in pairs:
        old, new = ([line.strip() for line in source.decode(errors="replace").splitlines()] for source in sources)
        edits = (line for line in [*unified_diff(old, new, n=0)][2:] if line[0] in "+-" and line[1:])
        if lines := [f"{line[0]} {code_line(line[1:])}" for line in edits if not line[1:].startswith(("#", "//"))]:
            return lines
    return []


def _in_a_line(diff: list[str]) -> str:
    went, came = (one_line(" ".join(line[2:] for line in diff if line[0] == sign), 160) for sign in "-+")
    if went and came:
        return f"was `{went}`, now `{came}`"
    return f"lost `{went}`" if went else f"gained `{came}`" if came else "its data changed"


def _with_its_diff(test: str, replacement: str, diff: list[str]) -> str:
    heading = replacement + f", which was {test.partition('::')[2]}" * (replacement != test)
    more = [f"and {len(diff) - _MOST_DIFF_LINES} more lines"] * (len(diff) > _MOST_DIFF_LINES)
    return "\n".join([one_line(heading, 900) + ": its data changed" * (not diff), *diff[:_MOST_DIFF_LINES], *more])
