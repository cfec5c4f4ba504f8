"""The kind of each changed file, and so the kind that a reviewed change claims to be."""

import posixpath
import re
from functools import lru_cache

from spike.checks.changed_code import authored_changes, code_in_disguise, is_invisible, production_changes
from spike.checks.kind.summary import Kind
from spike.checks.red_green.record import has_passed
from spike.judge.facts import Facts, once
from spike.languages.conventions import dependency_sections, is_dependency_file, is_no_code
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.behaviour import does_the_same
from spike.languages.syntax.statements import Statement, edits, removed_names, rewritten
from spike.languages.visibility.base import FileEdit
from spike.languages.visibility.reasons import without_side_edits
from spike.model import sections
from spike.model.changes import Change
from spike.model.paths import CONFIG, DOCS, TEST

_MOST_DEMANDING_FIRST: tuple[Kind, ...] = ("refactor", "dependencies", "tests", "no-code")


@once
def files_by_kind(facts: Facts) -> dict[Kind, list[Change]]:
    """Group the changed files, the most demanding kind first. Code counts as `refactor`, which it has yet to prove."""
    groups: dict[Kind, list[Change]] = {kind: [] for kind in _MOST_DEMANDING_FIRST}
    for change in authored_changes(facts):
        kind = "refactor" if change in code_in_disguise(facts) else _kind_of_file(change)
        groups[kind].append(change)
    return {kind: changes for kind, changes in groups.items() if changes}


def claimed_kind(facts: Facts) -> Kind | None:
    """Tell what the change must prove itself to be. Returns None if nothing changed.

    A change that makes a failing test pass is a fix. Any other has the most demanding kind among its files.
    """
    if facts.task.selectors:
        return "fix"
    return next(iter(files_by_kind(facts)), None)


def changes_behaviour(facts: Facts) -> bool:
    """Tell whether the change could alter what the program does, by its code or by its dependencies."""
    kinds = files_by_kind(facts)
    return "refactor" in kinds or "dependencies" in kinds


def is_worth_comparing(facts: Facts) -> bool:
    """Tell whether there is changed code to compare with the old: a fix whose test passed, or a refactoring."""
    if facts.task.selectors:
        return has_passed(facts) and bool(production_changes(facts))
    return bool(code_to_compare(facts)) and not visible_edits(facts)


@once
def visible_edits(facts: Facts) -> list[Change]:
    """List the edits of imports, types, directives, versions and manifests that the program or its users can see.

    They are edits of no statement, so no mutant could show that the tests would notice a mistake in them. Left out are
    the imports that go together with what they imported.
    """
    compared = {change.path for change in code_to_compare(facts)}

    def follows_a_removal(change: Change) -> bool:
        if change.path in compared or not (change.old and change.new is not None):
            return False
        undone = without_side_edits(FileEdit(change.path, change.old, change.new))
        lost = {*re.findall(rb"\w+", undone)} - {*re.findall(rb"\w+", change.new)}
        return any(name.encode() in lost for name in removed_definitions(facts))

    code = files_by_kind(facts).get("refactor", [])
    return [change for change in code if change.why_visible and not follows_a_removal(change)]


@once
def code_to_compare(facts: Facts) -> list[Change]:
    """List the code whose behaviour a refactoring must keep. Both its new and its moved lines count as added.

    Left out are files that only moved, and those that only lose functions and classes.
    """
    code = files_by_kind(facts).get("refactor", [])
    only_moved = {
        change.before_move
        for change in code
        if change.before_move and not change.why_visible and does_the_same(change.path, change.before_move, change.new)
    }
    # A move is two changes: the new file knows what it held before, and the old one is gone with that content.
    code = [change for change in code if (change.before_move if change.exists else change.old) not in only_moved]
    removed = removed_names(code)
    return [rewritten(change) for change in code if not _only_removes(change, removed)]


@once
def removed_definitions(facts: Facts) -> set[str]:
    """Find the names of the functions and classes that the changed code no longer defines."""
    return removed_names(files_by_kind(facts).get("refactor", []))


def files_without_a_suite(facts: Facts) -> list[str]:
    """List the changed files of a project that lies beside all those whose suites are run."""
    folders = [facts.task.folder, *(project.folder for project in facts.task.other_projects)]
    prefixes = ["" if folder == "." else folder + "/" for folder in folders]

    def is_covered(path: str) -> bool:
        """Tell whether it lies in such a project, or in a folder above one, as a workspace's lock file does."""
        its_folder = path.removesuffix(posixpath.basename(path))
        return any(path.startswith(prefix) or prefix.startswith(its_folder) for prefix in prefixes)

    paths = [change.path for kind, changes in files_by_kind(facts).items() if kind != "no-code" for change in changes]
    return [path for path in paths if not (is_covered(path) or path in facts.task.bumped_submodules)]


@lru_cache(maxsize=4096)
def _kind_of_file(change: Change) -> Kind:
    path = change.path
    if change.is_submodule:
        return "dependencies"
    if change.why_visible:
        return "refactor"
    if _is_excused_by_its_path(change):
        return "no-code"
    if dependency_sections(path) and (change.old or change.new):
        return _kind_of_a_manifest(change)
    if is_invisible(change):
        return "no-code"
    if change.kind in (TEST, CONFIG) or _changes_only_inline_tests(change):
        return "tests"
    return "dependencies" if is_dependency_file(path) and not change.is_in_use else "refactor"


def _is_excused_by_its_path(change: Change) -> bool:
    """Tell whether this is a doc, an example or a tool's config, which neither the project nor its runner loads."""
    if change.is_in_use or change.kind == TEST:
        return False
    return change.kind == DOCS or (is_no_code(change.path) and not change.steers_runner)


def _kind_of_a_manifest(change: Change) -> Kind:
    """Tell the kind of a file such as `pyproject.toml`, of which only some sections list dependencies."""
    names = dependency_sections(change.path)
    if sections.split(change.path, change.old, names)[0] != sections.split(change.path, change.new, names)[0]:
        return "dependencies"
    return "tests" if change.steers_runner else "no-code"


def _changes_only_inline_tests(change: Change) -> bool:
    syntax = syntax_or_default(change.path)
    if not syntax.has_inline_tests:
        return False
    old_code = syntax.without_inline_tests(change.old).strip()
    new_code = syntax.without_inline_tests(change.new).strip()
    return does_the_same(change.path, old_code, new_code)


def _only_removes(change: Change, removed: set[str]) -> bool:
    """Tell whether a file only loses the `removed` definitions, and their mentions in imports and lists of exports."""
    old_statements, new_statements = edits(change)
    others = [statement for statement in old_statements if statement.shape and removed.isdisjoint(statement.owners)]
    syntax = syntax_or_default(change.path)
    if not all(syntax.imports_or_exports(statement.shape) for statement in others):
        return False
    old_lists = [_words(statement) for statement in others]
    # What came in their place may only be the same lists, shortened.
    if not all(any(_words(statement) < old_list for old_list in old_lists) for statement in new_statements):
        return False
    loses_a_definition = any(removed & statement.owners for statement in old_statements)
    return loses_a_definition or (bool(old_lists) and all(removed & old_list for old_list in old_lists))


def _words(statement: Statement) -> set[str]:
    return set(re.findall(r"\w+", statement.shape))
