"""A state that cannot be mended is set aside, so that nothing is lost and nothing stays stuck."""

import os
import time
from pathlib import Path

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.model.errors import BadData
from spike.session.state import Spike, store_path
from spike.system.locate import STATE, current_spike


def is_store_damaged(root: Path, thorough: bool) -> bool:
    """`thorough` also reads every snapshot."""
    try:
        Spike.find(root)
        if thorough and store_path(root).is_dir():
            ObjectStore(store_path(root)).git("fsck", "--no-dangling", "--no-progress")
    except (BadData, GitFailed):
        return True
    return False


def set_aside(root: Path) -> Path:
    """The snapshots and the open spike. The verdicts of earlier ones stay where they are."""
    aside = root / STATE / time.strftime("damaged-%Y%m%d-%H%M%S-" + os.urandom(2).hex(), time.gmtime())
    aside.mkdir()
    folder = Path(current[0]) if (current := current_spike(str(root))) else None
    unfinished = [folder] if folder and not (folder / "evidence/verdict.json").exists() else []
    for path in (root / STATE / "current", store_path(root), *unfinished):
        if os.path.lexists(path):
            path.rename(aside / path.name.replace(".git", "snapshots.git"))
    ObjectStore(store_path(root)).create()  # which keeps `git clean` away
    return aside
