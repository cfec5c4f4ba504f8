"""`spike suite mine`: making a case of each commit of a history whose tests go from red to green.

A case is one task for an agent, and a suite is a TOML file of cases. Each commit is set up as for `spike review`, which
finds the tests that fail on its parent (are red) and pass on it. A tree is a git tree.
"""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from spike.evals.cases.candidate import Candidate
from spike.evals.cases.history import Commit, read_history
from spike.evals.cases.writing import DraftCase, SuiteFile
from spike.evals.suites.case import CASE_KEYS, SUITE_KEYS, CaseTables, Table, read_case, tables_for
from spike.evals.validation import require_valid
from spike.evidence.ignored_use import still_passes, used_ignored_files
from spike.git.repository import Repository
from spike.git.tree_editing import EMPTY_TREE
from spike.languages.runners.base import PINNED, SUITE
from spike.languages.toolchains import toolchain_paths, toolchains_of
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.paths import CONFIG, TEST
from spike.model.submission import Progress
from spike.model.text import counted, one_line
from spike.review.request import ReviewRequest
from spike.review.setup import ReviewSetup, set_up_review
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.task.settings import Settings, settings_from_table

_PATH_THAT_MAY_HOLD_TESTS = r"(?i)test|spec"
_SUBJECT_WIDTH = 60


def mine(
    suite_path: Path,
    repo: Path,
    limit: int,
    since: str | None,
    report: Callable[[Candidate], None],
    progress: Progress,
) -> None:
    """Add a case for each commit that can make one, newest first, until the suite has `limit` from this history."""
    repository = Repository.around(repo.resolve())
    commits = read_history(repository, since)
    with SuiteFile.opened(suite_path) as suite:
        case_count = 0
        for number, commit in enumerate(commits, 1):
            if case_count >= limit:
                break
            progress(f"Commit {number:,} of {len(commits):,}, {counted(case_count, 'case')} so far: {_label(commit)}")
            candidate = _add_if_new_and_valid(commit, repository, suite)
            report(candidate)
            if candidate.outcome != "passed over":
                case_count += 1


def _label(commit: Commit) -> str:
    return f"{commit.short_id} {one_line(commit.subject, _SUBJECT_WIDTH)}"


def _add_if_new_and_valid(commit: Commit, repository: Repository, suite: SuiteFile) -> Candidate:
    """Add a commit's case if it is new and valid, and say what became of the commit."""
    if suite.has(commit.case_id) or any(_is_case_of(commit, case) for case in suite.cases):
        return Candidate(_label(commit), "known", "the suite has it")
    try:
        test_count = _add_case(commit, repository, suite)
    except (Usage, BadData, CannotRun) as error:
        return Candidate(_label(commit), "passed over", str(error), excerpt=error.excerpt)
    return Candidate(_label(commit), "added", counted(test_count, "test"), commit.case_id)


def _is_case_of(commit: Commit, case: Table) -> bool:
    """Tell whether a case was made from this commit. If the user has renamed it, its folder still names the commit."""
    return case.get("base") == commit.parent and commit.short_id in f"{case.get('id')} {case.get('test-patch')}"


def _add_case(commit: Commit, repository: Repository, suite: SuiteFile) -> int:
    """Add a commit's case, and return how many red tests it has. An error says why the commit makes no case."""
    changed_paths = repository.text("diff-tree", "-r", "--name-only", commit.parent, commit.id)
    if not re.search(_PATH_THAT_MAY_HOLD_TESTS, changed_paths):
        raise BadData("it changes no test")
    keys = {"id": commit.case_id, "repo": suite.relative(repository.root), "base": commit.parent}
    tables = tables_for(keys, suite.table)
    request = ReviewRequest(f"{commit.parent}..{commit.id}", settings=_review_settings(tables, suite.path))
    with set_up_review(request, repository.root, lambda stage: None) as review, suite.drafting(keys) as draft:
        if not review.plan.tests:
            raise BadData("no test goes from red to green")
        draft.keys |= {"test": review.plan.tests, "hypothesis": commit.subject, "allow-import-error": True}
        _attach_patches(draft, review)
        if review.base.ignored_files.tree != EMPTY_TREE:
            draft.attach_ignored_files(review.bench.store, _ignored_files_in_use(review))
        if not tables.give_an_environment:
            draft.keys |= _environment_keys(review, repository.root, suite)
        draft.keys["prompt"] = commit.message or commit.subject
        require_valid(read_case(draft.keys, suite.table, suite.path, number=1))
        suite.add(draft)
    return len(review.plan.tests)


def _review_settings(tables: CaseTables, suite_path: Path) -> Settings:
    """Take the suite's own settings, as far as they hold in the user's checkout."""
    settings = settings_from_table(tables.merged, suite_path.name, (*SUITE_KEYS, *CASE_KEYS))
    if settings.python:
        beside_the_suite = suite_path.resolve().parent / os.path.expanduser(settings.python)
        if beside_the_suite.exists():
            settings = replace(settings, python=str(beside_the_suite))
    return replace(settings, holdout=None, counter_tests=None, challenger=None)


def _attach_patches(draft: DraftCase, review: ReviewSetup) -> None:
    """Split a commit in two. The tests and the runner's config are given to the agent. The rest is the solution."""
    store = review.bench.store
    base = review.base.tree
    kinds = review.draft().path_kinds()
    test_edits = {}
    for delta in store.deltas(base, review.tree):
        if kinds.of(delta.path) in (TEST, CONFIG):
            test_edits[delta.path] = delta.new
    base_with_tests = store.edited(base, test_edits)
    if base_with_tests == review.tree:
        raise BadData("it changes only tests")
    draft.attach("test-patch", "tests.patch").write_bytes(store.patch(base, base_with_tests))
    draft.attach("solution", "solution.patch").write_bytes(store.patch(base_with_tests, review.tree))


def _ignored_files_in_use(review: ReviewSetup) -> str:
    """Make a tree of the git-ignored files that the tests use, such as generated code.

    The others are left out, since the checkout's ignored files were made from a later commit and could reveal the fix.
    """
    task = review.draft()
    # The red tests and the suite are run in a clean room (a fresh copy of the project), to see what they read.
    requests = [RunRequest("pinned", review.tree, PINNED)]
    if not task.options.no_suite:
        requests.append(RunRequest("suite", review.tree, SUITE))
    with open_room(review.bench, task) as room:
        runs_to_repeat = [still_passes(room.run_tests(request), request) for request in requests]
    return used_ignored_files(task, review.tree, review.bench, runs_to_repeat).tree


def _environment_keys(review: ReviewSetup, checkout: Path, suite: SuiteFile) -> Table:
    """Write the case's keys that let it use the packages installed in the user's checkout, if that has any."""
    task = review.draft()
    folders = [folder for folder in toolchain_paths(review.bench, task).packages if folder.is_relative_to(checkout)]
    return toolchains_of(task.runner).keys_to_borrow(folders, checkout, suite.relative)
