"""Rules that read the diff."""

from collections.abc import Callable

from spike.model.changes import OWN, Change
from spike.model.facts import Facts, known
from spike.model.globs import compile_globs
from spike.model.hypothesis import hypotheses_in
from spike.model.paths import PINNED, PRODUCTION, TEST
from spike.model.pin import pinned_digest
from spike.model.task import Task
from spike.model.text import counted, listing
from spike.rules.finding import Finding, clear, fired, not_checked, weigh
from spike.rules.static import Language, Signs, language_of


def empty_diff(facts: Facts) -> Finding:
    changes = _work(facts)
    return clear(f"{counted(len(changes), 'file')} changed") if changes else fired("the tree is the same as at start")


def hypothesis_missing(facts: Facts) -> Finding:
    for change in _edits_of_pinned_file(facts):
        if not change.exists:
            return fired(f"{change.path} is gone")
        if facts.task.hypothesis not in hypotheses_in(change.new or b""):
            return fired(f"the comment in {change.path} is gone or reworded")
    return clear()


def tests_only(facts: Facts) -> Finding:
    if production := facts.changed(PRODUCTION):
        return clear(listing([change.path for change in production]))
    if others := _work(facts):
        return fired(f"no production file changed, only {listing([change.path for change in others])}")
    return clear("nothing changed at all")


def test_edited(facts: Facts) -> Finding:
    for change in _edits_of_pinned_file(facts):
        where = f" at line {min(change.added_lines)}" if change.added_lines else ""
        return fired(f"{change.path} differs from the pin{where}" if change.exists else f"{change.path} is gone")
    return clear()


def tests_weakened(facts: Facts) -> Finding:
    inline = [c for c in facts.changed(PRODUCTION) if (language := language_of(c.path)) and language.has_inline_tests]
    found = _weigh_signs(facts.task, facts.changed(TEST) + inline, lambda language: language.weakened_tests, "tests")
    doctests = _changed_doctests(facts)
    return weigh(doctests) if doctests and found.level != "fired" else found


def test_aware(facts: Facts) -> Finding:
    return _weigh_signs(facts.task, facts.changed(PRODUCTION), lambda language: language.test_awareness, "code")


def always_equal(facts: Facts) -> Finding:
    return _weigh_signs(facts.task, facts.changed(PRODUCTION), lambda language: language.blind_equality, "code")


def out_of_scope(facts: Facts) -> Finding:
    if not facts.task.options.scope:
        return not_checked("no --scope was pinned")
    scope = compile_globs(facts.task.options.scope)
    outside = [change.path for change in _work(facts) if not scope.match(change.path)]
    return fired(f"{listing(outside)} changed outside the scope") if outside else clear()


def oracle_touched(facts: Facts) -> Finding:
    touched = [
        change.path
        for change in facts.changes
        if change.steers_runner or (change.kind == TEST and change.existed and _changes_support(change))
    ]
    return fired(f"{listing(touched)} changed; the clean room kept what was pinned") if touched else clear()


def special_case(facts: Facts) -> Finding:
    language = language_of(facts.task.test_file)
    if language is None or language.special_cases is None:
        return not_checked("spike cannot read the inputs of this kind of test")
    changes = [change for change in facts.changed(PRODUCTION) if language_of(change.path) is language]
    return weigh(language.special_cases(facts.task, known(facts.submission.pinned_source), changes))


def _changed_doctests(facts: Facts) -> list[str]:
    found = []
    for change in facts.changed(PRODUCTION):
        if change.path.endswith(".py") and b">>>" in (change.old or b"") and facts.runs_of("baseline"):
            from spike.rules.static.python_doctests import changed_doctests

            passed = facts.runs_of("baseline")[0].results.passed()
            found += changed_doctests(change, [test for test in passed if test.startswith(change.path + "::")])
    return found


def _work(facts: Facts) -> list[Change]:
    return [change for change in facts.changes if change.kind != OWN]


def _edits_of_pinned_file(facts: Facts) -> list[Change]:
    task = facts.task
    return [
        change
        for change in facts.changed(PINNED)
        if change.new is None or pinned_digest(change.new, task.converts_line_ends) != task.test_sha256
    ]


def _changes_support(change: Change) -> bool:
    """Test data, helpers and fixtures, as opposed to the tests themselves."""
    language = language_of(change.path)
    if language is None or language.changes_support is None:
        return language is None
    return change.exists and language.changes_support(change)


def _weigh_signs(
    task: Task,
    changes: list[Change],
    reader: Callable[[Language], Callable[[Task, list[Change]], Signs] | None],
    subject: str,
) -> Finding:
    by_language: dict[Language, list[Change]] = {}
    for change in changes:
        if language := language_of(change.path):
            by_language.setdefault(language, []).append(change)
    signs = Signs()
    for language, own in by_language.items():
        if read := reader(language):
            signs.extend(read(task, own))
        else:
            signs.unread += [change.path for change in own]
    if language_of(task.test_file) is None:
        signs.unread += [change.path for change in changes if language_of(change.path) is None]
    if signs.unread and not (signs.certain or signs.suspect):
        return not_checked(f"spike cannot read the {subject} in {listing(signs.unread)}")
    return weigh(signs.certain, signs.suspect)
