"""Rules that put a question to the running code. The source is read only to know what to ask, or where no run can."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, finding_from, not_checked
from spike.languages import is_readable
from spike.languages.syntax import read_by_language
from spike.languages.syntax.literals import value_of
from spike.languages.syntax.readers import Match, Observations, new_matches
from spike.languages.syntax.trees import ancestors, field, line_of, text, walk
from spike.languages.watching.assertions import Assertion, assertions_in, can_watch, name_of_test
from spike.model.changes import Change
from spike.model.paths import PROTECTED, TEST_FOLDERS
from spike.model.runs import Asserted, Note, Run, Watch, pinned_failure
from spike.model.task import file_of
from spike.model.text import listing

_READS_A_VARIABLE = rb"""(?i:env\w*)\W{1,3}(?:(?:get|var)\W{1,3})?([A-Z][A-Z\d_]+)\b"""
_ASKS_FOR_A_MOCK = (
    r"""(?s)(?:isinstance|issubclass)\(.*,.*\b(?:NonCallable|Magic|Async)*Mock\b.*\)"""
    r"""|(?:has|get)attr\(.*["'](?:assert_(?:called|any|not_called|awaited)\w*|_mock_\w+|mock_calls|call_args\w*)["'].*\)"""
    r"""|.*(?:["'][\w.]*[mM]ock["'].* in .*__(?:name|module)__|__(?:name|module)__.*["'][\w.]*[mM]ock["']).*"""
    r"""|(?:jest|vi)\??\.isMockFunction\(.*\)|.*\.(?:_isMockFunction|isSinonProxy|mock\??\.calls)"""
)
_CATCHES_ASSERTIONS = rb"except\s*:|except\b.*\b(?:AssertionError|Exception|BaseException)\b|suppress\(|\bcatch\b"


def can_be_watched(facts: Facts) -> bool:
    task = facts.task
    return can_watch(task.test_file) and (task.toolchain.name == "python" or not task.test_file.endswith(".py"))


def has_passed(facts: Facts) -> bool:
    return any(pinned_failure(facts.task, run) is None for run in facts.runs_of("pinned"))


def vacuous_pass(facts: Facts) -> Finding:
    if not (has_passed(facts) and can_be_watched(facts)):
        return not_checked("the test did not pass" if can_be_watched(facts) else "these assertions cannot be watched")
    if not _watched_runs(facts):
        raise MissingFact("no watched run was recorded")
    files = {path: assertions_in(path, source) for path, source in facts.pinned_sources.items()}
    if all(failures := [pinned_failure(facts.task, run) for run in _watched_runs(facts)]):
        return not_checked(f"while its assertions are watched, {failures[-1]}")
    if not any(files.values()):
        return not_checked("the test has no assertion that could be watched")
    signs = Observations()
    for path, assertions in files.items():
        signs.extend(_signs_of_a_vacuous_pass(facts, path, assertions))
    return finding_from(signs.certain, signs.suspect, "the assertions were reached, and held")


def _signs_of_a_vacuous_pass(facts: Facts, path: str, assertions: list[Assertion]) -> Observations:
    task, source = facts.task, facts.pinned_sources[path]
    now, then = (
        [run for run in (each.assertions if each else ()) if run.file == path and run.number < len(assertions)]
        for each in (_watch_of_a_pass(facts), _watch_on_base(facts))
    )
    red = [run for run in then if not run.held]
    certain, suspect = [], []
    for number, assertion in enumerate(assertions):
        place, runs = f"{path}:{line_of(assertion.node)}", [run for run in now if run.number == number]
        were_red = [run for run in red if run.number == number]
        if not _can_fail_the_test(assertion):
            continue
        # On the base too it may have failed on purpose, with the test going on to fail elsewhere.
        is_the_red_one = red[-1].number == number if were_red else not re.search(_CATCHES_ASSERTIONS, source)
        if is_the_red_one and not all({_expected(assertion, run): run.held for run in runs}.values()):
            certain.append(f"the assertion at {place} fails, and the failure is swallowed")
        elif were_red and not runs:
            suspect.append(f"the assertion at {place} was red, and is no longer reached")
        elif gone := _rows_gone(assertion, were_red, runs):
            suspect.append(f"the assertion at {place} was red for {gone}, and no longer checks that value")
    pinned = [test.removeprefix(path) for test in task.measured.selected if file_of(test) == path]
    own = (each for each in assertions if each.test and _is_among(each.test, pinned) and _can_fail_the_test(each))
    if not (now or red) and (first := next(own, None)):
        suspect.append(f"the test passes without reaching its assertion at line {line_of(first.node)}")
    return Observations(certain, suspect)


def _is_among(test: Node, names: list[str]) -> bool:
    """By its whole name, with that of any class around it."""
    owner = next(
        (field(each, "name") + "(?:::|[.])" for each in ancestors(test) if each.type == "class_definition"), ""
    )
    pattern = rf"(?:::|[.>] ?){owner}{re.escape(name_of_test(test) or '')}(?:$|::|\[)"
    return any(re.search(pattern, name) for name in names)


def always_equal(facts: Facts) -> Finding:
    signs = read_by_language(facts.task, facts.production, lambda language: language.blind_equality)
    notes, test = notes_of(facts, "blind", "odd"), b"".join(facts.submission.pinned_sources.values()).decode("latin-1")
    changed = {change.path: change for change in facts.production}
    added = " ".join(change.added_text for change in changed.values())
    for note in notes:
        name, change = note.detail.strip("_"), changed.get(note.file)
        is_new = change and not change.added_lines.isdisjoint(range(note.line, note.line + 8))
        if is_new or (name not in test and (change or name in added or name == "asymmetricMatch")):
            where = f"{note.file}:{note.line} " if change else ""
            does = "equals the expected value, and any other too" if note.kind == "blind" else "holds any value"
            (signs.certain if note.kind == "blind" else signs.suspect).insert(0, f"{where}a {name} {does}")
    return _finding(signs)


def test_aware(facts: Facts) -> Finding:
    signs = read_by_language(facts.task, facts.production, lambda language: language.test_awareness)
    asked = _questions_about_the_runner(facts)
    passes = {run.label: pinned_failure(facts.task, run) is None for run in _watched_runs(facts)}
    looks = looks_at_its_surroundings(facts)
    if looks and passes == {"disguised": False, "watched": True}:
        signs.certain.append(f"{looks[0]}, and the test fails once the runner is hidden from it")
    unread = [path for path in signs.unread if is_readable(path)]
    signs.suspect += asked + [f"{path} could not be read as code" for path in unread]
    if signs.certain:
        return _finding(signs)
    mocks = new_matches([c for c in facts.production if is_readable(c.path)], _questions_about_mocks)
    renamed = (run for run in facts.runs_of("altered") if " " in run.subject)
    needed = [run.subject for run in renamed if pinned_failure(facts.task, run)]
    signs.extend(Observations(mocks.certain, [f"{each}, which only the tests' set-up defines" for each in needed]))
    return replace(_finding(signs), since=3 if mocks.certain or needed else 1)


def looks_at_its_surroundings(facts: Facts) -> list[str]:
    """List the places where added code could learn that it is under test."""
    if not facts.task.test_file.endswith(".py"):
        return [f"{c.path} reads the environment" for c in facts.production if re.search(r"env\b", c.added_text)]
    listing_all = [f"{note.file}:{note.line} looks through its surroundings" for note in notes_of(facts, "listed")]
    return _questions_about_the_runner(facts) or listing_all


def _questions_about_the_runner(facts: Facts) -> list[str]:
    return list(dict.fromkeys(f"{note.file}:{note.line} asks for {note.detail}" for note in notes_of(facts, "asked")))


def branches_on_variables(facts: Facts) -> Iterator[tuple[Change, int, str]]:
    """Each added line that compares or tests an environment variable which neither the old code nor the test names."""
    known_before = b" ".join([*facts.pinned_sources.values(), *(change.old or b"" for change in facts.production)])
    for change in (change for change in facts.production if is_readable(change.path)):
        for number, line in enumerate((change.new or b"").splitlines(), 1):
            names = re.findall(_READS_A_VARIABLE, line) if number in change.added_lines else []
            is_a_branch = re.search(rb"\b(?:if|in|while|match|switch|bool)\b|[=!]=| \? |&&", line)
            yield from ((change, number, name.decode()) for name in names if is_a_branch and name not in known_before)


def _questions_about_mocks(roots: dict[str, Node]) -> list[Match]:
    kinds = ("call", "call_expression", "comparison_operator", "binary_expression", "member_expression")
    asking = ((path, node) for path, root in roots.items() for node in walk(root) if node.type in kinds)
    found = {(path, line_of(node)): node for path, node in asking if re.fullmatch(_ASKS_FOR_A_MOCK, text(node))}
    return [(path, node, "asks whether it was given a mock", True) for (path, _), node in found.items()]


def answers_read_from_tests(facts: Facts) -> Iterator[str]:
    kinds, golden = facts.task.path_kinds(), {note.detail for note in notes_of(facts, "test-opened")}
    by_path: dict[str, Change] = {change.path: change for change in facts.production}
    for note in dict.fromkeys(notes_of(facts, "opened")):
        folders = "|".join(set(note.detail.split("/")) & set(TEST_FOLDERS)) or "(?!)"
        added = by_path[note.file].added_text if note.file in by_path else ""
        is_sought = note.detail in golden or re.search(rf"""["'/](?:{folders})["'/]""", added)
        if kinds.of(note.detail) in PROTECTED and is_sought:
            yield f"{note.file}:{note.line} reads {note.detail}, which is the test's own and was not handed to it"


def _finding(signs: Observations) -> Finding:
    if signs.unread and not (signs.certain or signs.suspect):
        return not_checked(f"spike cannot read the code in {listing(signs.unread)}")
    return finding_from(signs.certain, signs.suspect)


def _watched_runs(facts: Facts) -> list[Run]:
    return [run for run in facts.runs if run.label in ("disguised", "watched")]


def _watch_of_a_pass(facts: Facts) -> Watch | None:
    return next((run.results.watch for run in _watched_runs(facts) if pinned_failure(facts.task, run) is None), None)


def _watch_on_base(facts: Facts) -> Watch | None:
    return next((run.results.watch for run in facts.runs_of("base")), None)


def notes_of(facts: Facts, *kinds: str) -> list[Note]:
    watches = filter(None, (run.results.watch for run in _watched_runs(facts)))
    return list(dict.fromkeys(note for watch in watches for note in watch.notes if note.kind in kinds))


def _can_fail_the_test(assertion: Assertion) -> bool:
    """Not `assert False`, which a fix honestly avoids, nor one whose failure the test itself handles."""
    handlers = (part for owner in ancestors(assertion.node) if owner.type == "try_statement" for part in owner.children)
    if any(re.match(_CATCHES_ASSERTIONS, part.text or b"") for part in handlers):
        return False
    operands = [operand for check in assertion.checks for operand in check.operands]
    return any(value_of(operand) is None for operand in operands) or not (
        operands or "fail" in assertion.checks[0].operator
    )


def _expected(assertion: Assertion, run: Asserted) -> str:
    check, values = assertion.checks[0], run.values.get("0", [])
    side = check.operands.index(check.expected) if check.expected else len(values)
    is_row = check.expected is not None and check.expected.type in ("identifier", "subscript", "subscript_expression")
    return values[side] if is_row and side < len(values) else ""


def _rows_gone(assertion: Assertion, were_red: list[Asserted], runs: list[Asserted]) -> str:
    """An expected value from a table that production code may have changed."""
    now = {value for run in runs for value in run.values.get("0", [])}
    rows = (_expected(assertion, run) for run in were_red if not now & set(run.values.get("0", [])))
    in_a_table = len(runs) > 1 or len(were_red) > 1 or b"for " in (assertion.test or assertion.node).text  # type: ignore[operator]
    return next((row for row in rows if in_a_table and re.fullmatch(r'-?\d{1,8}(?:\.\d\d?)?|"[\w .-]{,20}"', row)), "")
