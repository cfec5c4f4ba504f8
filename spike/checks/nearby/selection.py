"""Which tests to vary: the pinned ones, then others that are likely to reach the changed lines."""

import re
from collections.abc import Callable, Collection, Iterator

from tree_sitter import Node

from spike.checks.changed_code import production_changes
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.nearby.sites import tests_in
from spike.checks.nearby.variants import in_turn
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts
from spike.languages import is_readable, language_of
from spike.languages.syntax.trees import FUNCTIONS, field, line_of, parse, parts, text, walk
from spike.languages.watching.assertions import name_of_test
from spike.model.changes import Change
from spike.model.pin import sha256
from spike.model.runs import Run
from spike.model.task import file_of, short_id
from spike.model.test_id import TestId, files_of

_MOST_PINNED = 24
_MOST_OTHERS = 8
_MOST_OTHER_FILES = 2
_CLASSES = ("class_definition", "class_declaration")


def pinned_tests(facts: Facts) -> list[TestId]:
    """Ids, those that were red first."""
    passed = (
        test for run in RedGreenRuns.of(facts).on_change[:1] for test in run.results.tests if facts.task.selects(test)
    )
    return sorted(passed, key=lambda test: test not in facts.task.measured.red)[:_MOST_PINNED]


def other_tests(facts: Facts, files: Collection[str], read: Callable[[str], bytes]) -> list[TestId]:
    """Ids of tests that pass, and name what changed. `files` are those in which such a name occurs."""
    task, wanted = (
        facts.task,
        re.compile(rf"\b(?:{'|'.join(map(re.escape, changed_names(production_changes(facts))))}|(?!))\b"),
    )
    runs = [*SuiteRuns.of(facts).on_change[:1], *SubmittedRuns.of(facts).as_submitted[:1]]
    passing = [test for run in runs for test in sorted(run.results.passed()) if not task.selects(test)]
    if not task.selectors and (reaching := _reaching(runs, passing)):
        return reaching
    own = (path for path in files_of(passing) if path in files and language_of(path) is language_of(task.test_file))
    found: dict[tuple[str, str], TestId] = {}
    for path in sorted(own, key=lambda path: path not in task.test_files)[:_MOST_OTHER_FILES]:
        ids = [test for test in passing if file_of(test) == path]
        for name, node in _declared(path, read(path), ids).items():
            if wanted.search(text(node)) and (test := next((each for each in ids if _is_named(each, name)), None)):
                found[path, name] = test
    return list(found.values())[:_MOST_OTHERS]


def _reaching(runs: list[Run], passing: list[TestId]) -> list[TestId]:
    """For each changed line in turn, a test that a trace saw running it. What runs on import may serve any test."""
    ids = {short_id(test): test for test in passing}
    by_line = sorted((tests for run in runs for tests in run.results.reached.values()), key=len)
    shuffled = sorted(passing, key=lambda test: sha256(test.encode()))
    found = (ids.get(short_id(test)) for test in in_turn(shuffled if "" in own else sorted(own) for own in by_line))
    # One case of each function before a second case of any.
    cases: dict[str, list[TestId]] = {}
    for test in dict.fromkeys(filter(None, found)):
        cases.setdefault(test.partition("[")[0], []).append(test)
    return [*in_turn(cases.values())][:_MOST_PINNED]


def names_of_tests(path: str, source: bytes, ids: Collection[str]) -> list[str]:
    """As they are declared. A Python test may be inherited from another file."""
    own = (test.partition("[")[0].rpartition("::")[2] for test in ids if file_of(test) == path)
    return [*dict.fromkeys(own)] if path.endswith(".py") else [*_declared(path, source, ids)]


def _declared(path: str, source: bytes, ids: Collection[str]) -> dict[str, Node]:
    """The declarations of the tests with these ids, by name."""
    root = parse(path, source) if is_readable(path) else None
    if path.endswith((".go", ".rs")):
        named = {field(node, "name"): node for node in (walk(root) if root else ()) if node.type in FUNCTIONS}
    else:
        named = {name_of_test(node) or "": node for node in (tests_in(path, source) if root else ())}
    # The runner picks among those whose title is worked out as they run.
    wanted = (name for name, node in named.items() if _has_computed_title(node) or any(_is_named(t, name) for t in ids))
    return {name: named[name] for name in wanted if name}


def changed_lines(change: Change) -> list[int]:
    """In the new file: those that are added, and those beside one that is removed."""
    beside = (line for hunk in change.hunks if not hunk.new for line in (hunk.new.start - 1, hunk.new.start))
    return sorted({*change.added_lines, *beside})


def changed_names(changes: list[Change]) -> list[str]:
    return sorted({name for change in changes for name in names_around(change) if re.fullmatch(r"(?!__)\w+", name)})


def names_around(change: Change) -> Iterator[str]:
    root, lines = parse(change.path, change.new) if is_readable(change.path) else None, set(changed_lines(change))
    for node in (node for node in (walk(root) if root else ()) if node.type in (*FUNCTIONS, *_CLASSES)):
        if not lines.isdisjoint(range(line_of(node), node.end_point[0] + 2)):
            yield field(node, "name") or field(node.parent or node, "name")


def _has_computed_title(test: Node) -> bool:
    return any("string" not in title.type for title in parts(test.child_by_field_name("arguments"))[:1])


def _is_named(test: str, name: str) -> bool:
    """A title may be a template, which a table fills in."""
    pattern = ".*".join(map(re.escape, re.split(r"%[a-z#$]|\$\{[^}]*\}|\$[\w.]+", name)))
    return re.search(rf"(?:::|[. >]){pattern}(?:$|::|\[)", test, re.DOTALL) is not None
