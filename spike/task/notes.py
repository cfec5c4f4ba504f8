"""What the user is told about a task that has just been prepared.

The base is the code before the change, and the baseline is the suite's run on it. Tests run in a clean room, which is a
fresh copy of the project.
"""

from collections.abc import Iterable

from spike.git.ignored_files import IgnoredFiles
from spike.languages.conventions import is_built_extension, is_compiled
from spike.model.runs import Run
from spike.model.task import Task
from spike.model.text import listing


def stale_extensions(task: Task, files: Iterable[str], ignored_paths: Iterable[str]) -> list[str]:
    """List the ignored files that may have been compiled from the base's `files`, and that nothing will rebuild."""
    if task.options.build or not any(is_compiled(path) for path in files):
        return []
    return [path for path in ignored_paths if is_built_extension(path)]


def notes_on_copied_files(task: Task, ignored: IgnoredFiles, lacking: list[str], stale: list[str]) -> list[str]:
    """Say what the tests get besides the base. `lacking` are the user's files that no clean room holds."""
    notes = []
    if ignored.groups:
        notes.append(
            f"Git ignores {listing(ignored.groups, most=5)}, but the tests get a copy. "
            "The evidence will hold only what they use."
        )
    if too_large := [path for path in ignored.too_large if path in lacking]:
        notes.append(
            f"The tests run without {listing(too_large)}, which is too large to copy. If they need it, give --expose."
        )
    if stale:
        notes.append(
            f"The tests use {listing(stale)} as it is built now. For a fix in compiled code, give --build CMD."
        )
    if task.exposed:
        notes.append(f"The tests can use {listing(task.exposed, most=5)} here, but the evidence will not hold it.")
    if ignored.secret:
        notes.append(
            f"The tests get {listing(ignored.secret)}, but the evidence leaves it out, since it may hold secrets."
        )
    return notes


def notes_on_obstacles(doubtful_modules: list[str], missing_programs: list[str], scripts: list[str]) -> list[str]:
    """Warn of what would keep a sound fix from shipping: files whose edits do not count, and checks that cannot run."""
    notes = []
    if doubtful_modules:
        notes.append(
            f"Edits to {listing(doubtful_modules)} will be ignored, since it is named like a test. "
            "If it is code, give --source."
        )
    if missing_programs:
        notes.append(
            f"A check needs {listing(missing_programs)}, which is not on PATH. No verdict can be given without it."
        )
    if scripts:
        notes.append(
            f"Edits to {listing(scripts)} will be ignored, since it runs the tests. If it is code, give --source."
        )
    return notes


def notes_on_baseline(task: Task, baseline: Run) -> list[str]:
    """Warn of regressions that the suite cannot show."""
    notes = []
    if task.unloaded_files and task.pins_tests:
        notes.append(
            f"{listing(task.unloaded_files)} does not load yet, so breaking its other tests will only warn. "
            "To guard them, pin a test in a file of its own."
        )
    if not baseline.results.started and not baseline.succeeded:
        notes.append("The suite gives no per-test results and already fails, so it cannot show a regression.")
    return notes
