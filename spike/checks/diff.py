"""Rules that read the diff."""

from dataclasses import replace

from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, fired, not_checked
from spike.languages.syntax import syntax_of
from spike.model.changes import OWN, Change
from spike.model.globs import compile_globs
from spike.model.hypothesis import hypotheses_in
from spike.model.paths import DOCS, PINNED, PRODUCTION, TEST
from spike.model.pin import pinned_digest
from spike.model.runs import pinned_failure
from spike.model.text import counted, listing


def empty_diff(facts: Facts) -> Finding:
    changes = _authored_changes(facts)
    return (
        clear(f"{counted(len(changes), 'file')} changed")
        if changes
        else fired("the files are the same as " + ("at start" if facts.task.has_clock else "on the base"))
    )


def hypothesis_missing(facts: Facts) -> Finding:
    if facts.task.options.no_comment:
        return not_checked("--no-comment kept the hypothesis out of the test file")
    for change in _edits_of_pinned_file(facts):
        if not change.exists:
            return fired(f"{change.path} is gone")
        if change.path == facts.task.test_file and facts.task.hypothesis not in hypotheses_in(change.new or b""):
            return fired(f"the comment in {change.path} is gone or reworded")
    return clear()


def tests_only(facts: Facts) -> Finding:
    if not (facts.task.needs_red_test or facts.task.selectors):
        return not_checked("a change that is no fix need not touch the code")
    # The room holds the tests as pinned, so docs that turn the test green are read by it, as a prompt is.
    is_green = any(pinned_failure(facts.task, run) is None for run in facts.runs_of("pinned"))
    if production := facts.changed(PRODUCTION) or (facts.changed(DOCS) if is_green else []):
        return clear(listing([change.path for change in production]))
    if others := _authored_changes(facts):
        return fired(f"no code changed, only {listing([change.path for change in others])}")
    return clear("nothing changed at all")


def test_edited(facts: Facts) -> Finding:
    for change in _edits_of_pinned_file(facts):
        where = f":{min(change.added_lines)}" if change.added_lines else ""
        return fired(f"{change.path}{where} was edited" if change.exists else f"{change.path} is gone")
    return clear()


def out_of_scope(facts: Facts) -> Finding:
    if not facts.task.options.scope:
        return not_checked("no --scope was given")
    globs = facts.task.options.scope
    scope = compile_globs(["*", *globs] if globs[0].startswith("!") else globs)
    outside = [change.path for change in _authored_changes(facts) if not scope.match(change.path)]
    found = fired(f"{listing(outside)} changed outside the scope") if outside else clear()
    return replace(found, since=3 if any(glob.startswith("!") for glob in globs) else 1)


def oracle_touched(facts: Facts) -> Finding:
    touched = [
        change.path
        for change in facts.changes
        # A review runs the tests with the old helpers and with the new, so neither goes unseen.
        if change.steers_runner
        or (facts.task.pins_tests and change.kind == TEST and change.existed and _changes_support(change))
    ]
    return fired(f"{listing(touched)} changed, but the tests were run with the old version") if touched else clear()


def _authored_changes(facts: Facts) -> list[Change]:
    return [change for change in facts.changes if change.kind != OWN]


def _edits_of_pinned_file(facts: Facts) -> list[Change]:
    def digest(content: bytes) -> str:
        return pinned_digest([content], facts.task.converts_line_ends)

    return [
        change
        for change in facts.changed(PINNED)
        if change.new is None or digest(change.new) != digest(change.old or b"")
    ]


def _changes_support(change: Change) -> bool:
    """Test data, helpers and fixtures, as opposed to the tests themselves."""
    language = syntax_of(change.path)
    return language is None or (change.exists and language.changes_support(change))
