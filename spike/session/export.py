"""Handing a closed spike's evidence out as a bundle. The state keeps its own copy, so `git clean` loses no verdict."""

import os
import shutil
from pathlib import Path

from spike.evidence.bundle.base_bundle import BASE_BUNDLE
from spike.evidence.bundle.checksums import SIGNATURE, SUMS, check_sums, file_digest, read_sums
from spike.evidence.bundle.delivery import complete, require_vacant
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.serialization import decode, encode
from spike.session.state import Spike
from spike.system.files import files_under, folder_appearing, read_if_file, write_atomically


@frozen
class _Exported:
    path: str


def last_export(root: Path, spike_folder: Path) -> Path | None:
    content = read_if_file(spike_folder / "exported.json")
    return None if content is None else root / decode(_Exported, content, "exported.json").path


def destination(spike: Spike, out: Path | None) -> Path:
    """Checked before any judging: it must be new, empty, or this very spike's bundle."""
    path = out.resolve() if out else last_export(spike.root, spike.folder) or spike.root / "evidence" / spike.task.id
    require_vacant(path, spike.root, spike.pin_id)
    return path


def export(spike: Spike, path: Path, thin: bool, key: Path | None) -> None:
    if key or not _is_current(spike, path, thin):
        with folder_appearing(path) as folder:
            shutil.copytree(spike.evidence, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
            complete(folder, spike.store, spike.task, thin, key)
            _keep_users_files(path, folder)
    kept = path.relative_to(spike.root) if path.is_relative_to(spike.root) else path
    write_atomically(spike.folder / "exported.json", encode(_Exported(str(kept))))


def _keep_users_files(old: Path, new: Path) -> None:
    """Those that somebody saved in the bundle that is being replaced. An edited one of ours is kept beside it."""
    try:
        sums = read_sums(old)
    except (BadData, OSError):
        sums = {name: file_digest(new / name) for name in files_under(new)}
    for name in files_under(old):
        is_regular = (old / name).is_file() and not (old / name).is_symlink()
        if name not in (SUMS, SIGNATURE) and not (is_regular and sums.get(name) == file_digest(old / name)):
            kept = new / (f"{name}.edited-{os.urandom(2).hex()}" if name in sums else name)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(old / name, kept, follow_symlinks=False)


def _is_current(spike: Spike, path: Path, thin: bool) -> bool:
    try:
        check_sums(path)
        sums = read_sums(path)
    except (BadData, OSError):
        return False
    has_base = sums.pop(BASE_BUNDLE, None) is not None
    # Asking again must not strip a signature.
    return sums == read_sums(spike.evidence) and (has_base != thin or (not thin and (path / SIGNATURE).exists()))
