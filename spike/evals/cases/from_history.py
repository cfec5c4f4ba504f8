"""`spike suite mine`: a case for each commit of a history whose tests go from red to green."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from spike.evals.cases.writing import Candidate, NewCase, SuiteFile
from spike.evals.suites.suite import CASE_KEYS, SUITE_KEYS, case_from, tables_for
from spike.evals.validation import require_valid
from spike.evidence.ignored_use import still_passes, used_ignored_files
from spike.git.objects import EMPTY_TREE
from spike.git.repository import Repository
from spike.languages.runners.base import PINNED, SUITE
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.paths import CONFIG, TEST
from spike.model.submission import Progress
from spike.model.text import counted, one_line
from spike.review.review import ReviewRequest, ReviewSetup, set_up_review
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.toolchain_paths import toolchain_paths
from spike.task.prepare import draft_task
from spike.task.settings import Settings, settings_from_table

_MAY_HOLD_TESTS = r"(?i)test|spec"
_TRAILER = r"(?m)^[\w-]+-[Bb]y: .*\n?"  # names people, and says nothing of the task


@frozen
class _Commit:
    id: str
    parent: str
    message: str

    @property
    def subject(self) -> str:
        return one_line(self.message.partition("\n")[0]) or "A commit"

    @property
    def name(self) -> str:
        return "-".join([*re.findall(r"[a-z0-9]+", self.subject.lower())[:5], self.id[:7]])


def mine(
    path: Path, repo: Path, limit: int, since: str | None, report: Callable[[Candidate], None], progress: Progress
) -> None:
    """Newest first, until the suite has `limit` cases of this history."""
    repository = Repository.around(repo.resolve())
    commits = [*_history(repository, since)]
    with SuiteFile.opened(path) as suite:
        _add_commits(commits, repository, suite, limit, report, progress)


def _add_commits(
    commits: list[_Commit],
    repository: Repository,
    suite: SuiteFile,
    limit: int,
    report: Callable[[Candidate], None],
    progress: Progress,
) -> None:
    held = 0
    for number, commit in enumerate(commits, 1):
        if held >= limit:
            break
        label = f"{commit.id[:7]} {one_line(commit.subject, 60)}"
        progress(f"Commit {number:,} of {len(commits):,}, {counted(held, 'case')} so far: {label}")
        if suite.has(commit.name) or any(_is_case_of(commit, case) for case in suite.cases):
            report(Candidate(label, "known", "the suite has it"))
        else:
            try:
                report(Candidate(label, "added", _add(commit, repository, suite), commit.name))
            except (Usage, BadData, CannotRun) as error:
                report(Candidate(label, "passed over", str(error), excerpt=error.excerpt))
                continue
        held += 1


def _history(repository: Repository, since: str | None) -> Iterator[_Commit]:
    if since and not re.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d(?:[T ].*)?|\d+[ .]\w+[ .]ago", since):
        raise Usage(f"--since {since} is no date; write it like 2025-01-31, or `6 months ago`.")
    if repository.head() is None:
        raise Usage(f"{repository.root} has no commits; give --repo a clone with its history.")
    after = [f"--since={since}{' 00:00' * (len(since) == 10 and '-' in since)}"] if since else []
    log = ("log", "-z", "--no-merges", "--min-parents=1", "--no-show-signature", "--format=%H %P %B", *after)
    for entry in filter(None, repository.git(*log).decode(errors="replace").split("\0")):
        commit, parent, message = entry.split(" ", 2)
        yield _Commit(commit, parent, re.sub(_TRAILER, "", message.replace("\r\n", "\n")).strip())


def _is_case_of(commit: _Commit, case: dict[str, object]) -> bool:
    """Whatever the user has renamed it to."""
    return case.get("base") == commit.parent and commit.id[:7] in f"{case.get('id')} {case.get('test-patch')}"


def _add(commit: _Commit, repository: Repository, suite: SuiteFile) -> str:
    paths = repository.text("diff-tree", "-r", "--name-only", commit.parent, commit.id)
    if not re.search(_MAY_HOLD_TESTS, paths):
        raise BadData("it changes no test")
    keys = {"id": commit.name, "repo": suite.relative(repository.root), "base": commit.parent}
    given = tables_for(keys, suite.table)
    request = ReviewRequest(f"{commit.parent}..{commit.id}", settings=_settings(given, suite.path))
    with set_up_review(request, repository.root, lambda stage: None) as stage, suite.drafting(keys) as case:
        if not stage.plan.tests:
            raise BadData("no test goes from red to green")
        case.keys |= {"test": stage.plan.tests, "hypothesis": commit.subject, "allow-import-error": True}
        _write_files(stage, case)
        if not any({"setup", "python"} & table.keys() for table in given):
            case.keys |= _environment(stage, repository.root, suite)
        case.keys["prompt"] = commit.message or commit.subject
        require_valid(case_from(case.keys, suite.table, suite.path, 1))
        suite.add(case)
    return counted(len(stage.plan.tests), "test")


def _settings(tables: list[dict[str, object]], suite: Path) -> Settings:
    """The suite's own, as far as they hold in the user's checkout."""
    merged = {key: value for table in reversed(tables) for key, value in table.items()}
    settings = settings_from_table(merged, suite.name, (*SUITE_KEYS, *CASE_KEYS))
    python = settings.python and suite.resolve().parent / os.path.expanduser(settings.python)
    return replace(settings, python=str(python) if python and python.exists() else settings.python, holdout=None)


def _write_files(stage: ReviewSetup, case: NewCase) -> None:
    """The tests, with whatever steers them, are given to the agent. The rest is the solution."""
    store, base, tree = stage.bench.store, stage.base.tree, stage.tree
    kinds = draft_task(stage.base, stage.plan, stage.bench, set(store.entries(base))).path_kinds()
    tests = {delta.path: delta.new for delta in store.deltas(base, tree) if kinds.of(delta.path) in (TEST, CONFIG)}
    if (with_tests := store.edited(base, tests)) == tree:
        raise BadData("it changes only tests")
    case.path("test-patch", "tests.patch").write_bytes(store.patch(base, with_tests))
    case.path("solution", "solution.patch").write_bytes(store.patch(with_tests, tree))
    if stage.base.ignored_files.tree != EMPTY_TREE:
        case.add_ignored_files(store, _ignored_files_in_use(stage))


def _ignored_files_in_use(stage: ReviewSetup) -> str:
    """Find the ignored files that the tests use. All were made from a later commit, so any other could tell the fix."""
    bench = stage.bench
    task = draft_task(stage.base, stage.plan, bench, set(bench.store.entries(stage.base.tree)))
    requests = [RunRequest("pinned", stage.tree, PINNED)]
    if not task.options.no_suite:
        requests.append(RunRequest("suite", stage.tree, SUITE))
    with open_room(bench, task) as room:
        trials = [still_passes(room.run_tests(request), request) for request in requests]
    return used_ignored_files(task, stage.tree, bench, trials).tree


def _environment(stage: ReviewSetup, root: Path, suite: SuiteFile) -> dict[str, object]:
    """The checkout's own packages, if it has any."""
    task = draft_task(stage.base, stage.plan, stage.bench, set())
    own = [path for path in toolchain_paths(stage.bench, task).packages if path.is_relative_to(root)]
    if task.toolchain.name == "python":
        return {"python": suite.relative(own[0] / "bin/python")} if own else {}
    links = [shlex.join(["ln", "-s", str(path), str(path.relative_to(root))]) for path in own if path.name != "target"]
    return {"setup": links} if links else {}
