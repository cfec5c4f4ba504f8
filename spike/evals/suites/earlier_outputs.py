"""Recognising what earlier runs left in a folder. Each holds solutions, or other agents' work on the same cases."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spike.git.not_the_project import is_bundle


def outputs_in(folder: Path) -> Iterator[Path]:
    """Yield the outputs that lie in this folder, or in a folder directly below it."""
    for entry in _entries_of(folder):
        if _is_an_output(entry):
            yield entry
            continue
        members = _entries_of(entry)
        outputs = list(filter(_is_an_output, members))
        # A folder that holds anything else may be one that the agent needs.
        yield from [entry] if outputs and outputs == members else outputs


def _is_an_output(path: Path) -> bool:
    """Tell whether a path is an eval's results, a bundle of evidence, an exported Harbor task or a log of Inspect's."""
    with suppress(OSError):  # another user's folder
        is_an_eval = (path / "run.json").is_file() and (path / "trials").is_dir()
        is_a_task = (path / "task.toml").is_file() and (path / "tests/suite.toml").is_file()
        return is_an_eval or is_a_task or is_bundle(path) or (path.suffix == ".eval" and path.is_file())
    return False


def _entries_of(folder: Path) -> list[Path]:
    with suppress(OSError):
        return [folder / name for name in os.listdir(folder)]
    return []
