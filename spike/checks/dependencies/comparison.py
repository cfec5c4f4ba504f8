"""Finding the requirements that a change adds or alters, and those of them that no installed package meets.

The files are read from the git trees, since a lock file may be too large for the evidence to hold.
"""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from spike.checks.dependencies.record import Dependencies, UntriedVersion
from spike.checks.other_projects.runs import bench_for
from spike.git.objects import ObjectStore
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.languages import language_of_runner
from spike.languages.conventions import is_no_code, is_test_data_folder
from spike.languages.ecosystem import Ecosystem
from spike.languages.requirements import Requirement, Requirements
from spike.languages.toolchains import ecosystem_of
from spike.model.changes import SYMLINK
from spike.model.errors import CannotRun
from spike.model.paths import TEST
from spike.model.task import Project, Task
from spike.model.text import one_line

if TYPE_CHECKING:
    from spike.judge.examination import Examination

# What a reader raises for a file that does not parse, or whose tables have another shape than its format gives them.
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)

ReadBytes = Callable[[str], bytes]  # gives a file in one version of the project; it is empty if it is not there


def compare_with_installed(exam: "Examination") -> Dependencies | NotApplicable:
    """Compare the changed manifests and lock files of each project whose tests run with that project's packages."""
    task = exam.task
    store = exam.bench.store
    projects: list[Task | Project] = [task, *task.other_projects]
    records = []
    for project in projects:
        reader = language_of_runner(project.runner).requirements
        files = _files_to_compare(exam, project, reader)
        if not files:
            continue
        bench = bench_for(project, exam) if isinstance(project, Project) else exam.bench
        try:
            ecosystem = ecosystem_of(bench, project.runner, project.folder)
        except CannotRun:
            continue  # `regression` says that this project's suite could not be run
        read_old = partial(_content_in, store, task.base)
        read_new = partial(_content_in, store, exam.submission.tree)
        records.append(compare_files(files, read_old, read_new, reader, ecosystem))
    if not records:
        return NOT_APPLICABLE

    # Projects may share a lock file.
    untried = {version.describe(): version for record in records for version in record.untried}
    unreadable = {file for record in records for file in record.unreadable}
    return Dependencies(list(untried.values()), sorted(unreadable))


def compare_files(
    files: list[str], read_old: ReadBytes, read_new: ReadBytes, reader: Requirements, ecosystem: Ecosystem
) -> Dependencies:
    """Compare what these files newly ask for with the packages of one toolchain."""
    old: list[Requirement] = []
    new: list[Requirement] = []
    unreadable = []
    for path in files:
        with suppress(*_MALFORMED):  # then all that the file asks for now counts as new
            old += reader.asked_in(path, partial(_text_of, read_old), ecosystem.toolchain)
        try:
            new += reader.asked_in(path, partial(_text_of, read_new), ecosystem.toolchain)
        except _MALFORMED as error:
            if read_new(path) != read_old(path):
                unreadable.append(f"{path} ({one_line(str(error))})")

    untried = []
    for requirement, installed in reader.installed_versions(_added_or_altered(old, new), ecosystem).items():
        if not installed and not requirement.is_for_run_time:
            continue  # a tool or an extra that these tests do without
        if not any(reader.admits(requirement, version) for version in installed):
            version = UntriedVersion(requirement.package, requirement.versions, requirement.file, installed)
            if version not in untried:
                untried.append(version)
    return Dependencies(untried, unreadable)


def _text_of(read: ReadBytes, path: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ValueError(f"{path} must be saved as UTF-8") from None


def _added_or_altered(old: list[Requirement], new: list[Requirement]) -> list[Requirement]:
    """Leave out what was asked for before: in the same file, or in another from which it has only moved."""
    still_there = set(new)
    earlier: dict[tuple[str, str], list[Requirement]] = {}
    for requirement in old:
        earlier.setdefault((requirement.package, requirement.versions), []).append(requirement)

    def was_asked_before(requirement: Requirement) -> bool:
        for before in earlier.get((requirement.package, requirement.versions), []):
            was_as_needed = before.is_for_run_time or not requirement.is_for_run_time
            if was_as_needed and (before.file == requirement.file or before not in still_there):
                return True
        return False

    return [requirement for requirement in new if not was_asked_before(requirement)]


def _files_to_compare(exam: "Examination", project: Task | Project, reader: Requirements) -> list[str]:
    """List the project's changed manifests and lock files, and those that may include a changed file."""
    paths = {change.path for change in exam.facts.changes}
    if any(map(reader.may_be_included, paths)):
        paths.update(filter(reader.may_be_included, exam.bench.store.entries(exam.submission.tree)))
    kind_of = exam.task.path_kinds().of
    return [path for path in sorted(paths) if reader.reads(path) and _serves(path, project, exam.task, kind_of)]


def _serves(path: str, project: Task | Project, task: Task, kind_of: Callable[[str], str]) -> bool:
    """Tell whether a file says what this project's tests run with, and not its docs, a sample or another project."""
    folder = PurePosixPath(path).parent
    if PurePosixPath(project.folder).is_relative_to(folder):
        return True  # the project's own, or its workspace's
    language = language_of_runner(project.runner)
    projects: list[Task | Project] = [task, *task.other_projects]
    folders = [other.folder for other in projects if language_of_runner(other.runner) is language]
    if _nearest_above(folder, folders) != project.folder:
        return False
    way_down = folder.relative_to(project.folder).parts
    is_a_sample = any(map(is_test_data_folder, way_down)) or (kind_of(path) == TEST and len(way_down) > 1)
    return not (is_a_sample or is_no_code(path))


def _nearest_above(folder: PurePosixPath, candidates: Iterable[str]) -> str | None:
    above = [candidate for candidate in candidates if folder.is_relative_to(candidate)]
    return max(above, key=lambda candidate: len(PurePosixPath(candidate).parts), default=None)


def _content_in(store: ObjectStore, tree: str, path: str) -> bytes:
    """Read a file of a tree. A link, a missing file and one outside the repository are empty."""
    if path.startswith(("/", "..")):
        return b""
    entry = store.entries(tree, path).get(path)
    if entry is None or entry.mode == SYMLINK:
        return b""
    return store.read_blobs([entry.blob])[entry.blob]
