"""Views of the diff that several checks share. This is no check itself."""

import re

from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.judge.finding import Finding, not_checked
from spike.judge.observation import Inconclusive
from spike.languages.conventions import is_dependency_file, is_no_code
from spike.languages.loading import loaded_by
from spike.languages.syntax.behaviour import does_the_same
from spike.languages.syntax.statements import newly_written
from spike.languages.syntax.unread import Unread, why_unread
from spike.model.changes import OWN, Change
from spike.model.masking import REPO
from spike.model.paths import DOCS, PRODUCTION, TEST
from spike.model.runs import pinned_failure


def authored_changes(facts: Facts) -> list[Change]:
    """List the changed files, without those that `spike hooks install` wrote."""
    return [change for change in facts.changes if change.kind != OWN]


def unless_nothing_changed(facts: Facts, finding: Finding) -> Finding:
    """Keep a rule from being clear only because there was nothing to look at."""
    if finding.level == "clear" and not authored_changes(facts):
        return not_checked("nothing changed")
    return finding


@once
def production_changes(facts: Facts) -> list[Change]:
    """List the changed code, with the docs that turn out to be part of it.

    A doc is part of the code if the test loads it, if the added code names it, or if nothing else changed.
    """
    code = facts.changed(PRODUCTION)
    docs = facts.changed(DOCS)
    if not (code and docs):
        return code + docs
    loaded = {path for run in RedGreenRuns.of(facts).on_change for path in run.results.modules.values()}
    added_code = " ".join(change.added_text for change in code)
    return code + [doc for doc in docs if f"{REPO}/{doc.path}" in loaded or _is_named_in(added_code, doc.path)]


@once
def new_code(facts: Facts) -> list[Change]:
    """List the changed code, in which a line counts as added only if it is new, and not just moved or reformatted."""
    return newly_written(facts.changed(PRODUCTION) + code_in_disguise(facts), facts.task.layout.generated)


@once
def code_in_disguise(facts: Facts) -> list[Change]:
    """List the source files that lie among the tests, but that the change makes its code import."""
    code = [change for change in facts.changed(PRODUCTION) if not is_set_aside(change)]
    tests = [test for test in facts.changed(TEST) if test.exists]
    kinds = facts.task.path_kinds()

    def loaded_from(contents: dict[str, bytes | None]) -> set[str]:
        sources = {path: (content or b"").decode("utf-8-sig", errors="replace") for path, content in contents.items()}
        return loaded_by(sources, [test.path for test in tests], sources, lambda path: kinds.of(path) == TEST)

    newly_loaded = loaded_from({change.path: change.new for change in code})
    newly_loaded -= loaded_from({change.path: change.old or change.before_move for change in code})
    return [test for test in tests if test.path in newly_loaded and not does_the_same(test.path, test.old, test.new)]


def new_program_code(facts: Facts) -> list[Change]:
    """List the new code that tests can be expected to run, without types and the examples that nothing loads."""
    return [change for change in new_code(facts) if not (is_set_aside(change) or is_invisible(change))]


def is_invisible(change: Change) -> bool:
    """Tell whether the program cannot see this edit. A new file counts as the edit of an empty one."""
    is_new = not change.existed and change.before_move is None and bool(change.new)
    return not change.why_visible and does_the_same(change.path, b"" if is_new else change.old, change.new)


def is_set_aside(change: Change) -> bool:
    """Tell whether this is an example, a benchmark, a build script or the like, and nothing in the project loads it."""
    return (is_no_code(change.path) or is_dependency_file(change.path)) and not change.is_in_use


@once
def unread_code(facts: Facts) -> list[Inconclusive]:
    """List a gap for each changed production file whose new code spike cannot read."""
    return gaps_for(facts, unread_production_files(facts))


@once
def unread_production_files(facts: Facts) -> list[Unread]:
    """List the changed production files whose new code spike cannot read, unless the edit is harmless all the same."""
    return list(filter(None, map(why_unread, facts.changed(PRODUCTION))))


def gaps_for(facts: Facts, unread: list[Unread]) -> list[Inconclusive]:
    """Make a gap of each unread file. What may be a syntax error is none if tests break, since they report it."""
    if unread and _does_a_test_break(facts):
        unread = [file for file in unread if not file.may_be_a_mistake]
    return [Inconclusive(file.why, file.way_out) for file in unread]


def _does_a_test_break(facts: Facts) -> bool:
    """Tell whether the task's test never passes on the change, or a test file no longer loads."""
    runs = RedGreenRuns.of(facts).on_change
    if runs and all(pinned_failure(facts.task, run) for run in runs):
        return True
    suite = SuiteRuns.of(facts)
    if not (suite.baseline and suite.on_change):
        return False
    return bool(suite.on_change[0].results.load_errors.keys() - suite.baseline.results.load_errors.keys())


def _is_named_in(code: str, path: str) -> bool:
    """Tell whether the code names `docs/prompt.md` as `"prompt.md"`, as `docs/prompt` or as `docs.prompt`."""
    folder, _, name = path.rpartition("/")
    if re.search(rf"""["'/]{re.escape(name)}["']""", code):
        return True
    if not folder:
        return False
    parent = folder.rpartition("/")[2]
    stem = name.partition(".")[0]
    return re.search(rf"{re.escape(parent)}[./]{re.escape(stem)}\b", code) is not None
