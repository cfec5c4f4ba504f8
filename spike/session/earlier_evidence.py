"""Finding the evidence of earlier verdicts that would give an agent the answer to its task."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spike.git.repository import Repository
from spike.git.snapshots import bundles_among, is_bundle
from spike.model.errors import BadData, CannotRun
from spike.model.pin import read_pin
from spike.model.submission import Holdout
from spike.model.task import Task, is_within
from spike.session.export import last_export
from spike.session.state import spike_folders
from spike.system.files import read_if_file


def earlier_answers(repository: Repository, tests: list[str]) -> list[Path]:
    """List the bundles that hold a holdout, or work on one of these tests, unless git tracks them."""
    tracked = _tracked_bundles(repository)
    found = (folder for folder in _bundles_of(repository.root) if folder not in tracked)
    return [folder for folder in found if (folder / "holdout").is_dir() or _is_about(_task_of(folder), tests)]


def require_no_committed_holdout(repository: Repository, holdout: Holdout | None, tests: list[str]) -> None:
    """Refuse if git tracks a bundle with the hidden tests for this task, since git would show them to the agent."""
    for folder in _tracked_bundles(repository):
        task = _task_of(folder)
        if task and task.holdout and (folder / "holdout").is_dir():
            is_the_same = holdout is not None and holdout.sha256 == task.holdout.sha256
            if is_the_same or _is_about(task, tests):
                raise CannotRun(
                    f"git tracks {folder.relative_to(repository.root)}/holdout, so those tests cannot be hidden from "
                    "the agent; work in a clone whose history lacks them, or give --no-sandbox to let it read them."
                )


def _bundles_of(root: Path) -> Iterator[Path]:
    """Yield each verdict that the state keeps, where it was written, and any other bundle in the working tree."""
    places = [*root.glob("*/pin.json"), *root.glob("evidence/**/pin.json")]
    found = [place.parent for place in places]
    for folder in spike_folders(root):
        found.append(folder / "evidence")
        with suppress(BadData):
            found += filter(None, [last_export(root, folder)])
    return filter(is_bundle, dict.fromkeys(found))


def _tracked_bundles(repository: Repository) -> list[Path]:
    return [repository.root / folder for folder in bundles_among(set(repository.tracked()))]


def _task_of(bundle: Path) -> Task | None:
    with suppress(BadData):
        return read_pin(read_if_file(bundle / "pin.json") or b"").task
    return None


def _is_about(task: Task | None, tests: list[str]) -> bool:
    theirs = task.selectors if task else []
    return any(is_within(test, other) or is_within(other, test) for test in tests for other in theirs)
