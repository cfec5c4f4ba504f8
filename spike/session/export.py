"""Copying a closed spike's evidence to a folder for the user, as a bundle: all that is needed to judge again.

spike's state keeps its own copy, so `git clean` loses no verdict.
"""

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
from spike.system.files import files_under, read_if_file, write_atomically
from spike.system.scratch import folder_appearing

EXPORTED = "exported.json"  # in the spike's folder


@frozen
class _Exported:
    """The stored record of where a bundle went. A path in the work tree is relative, since that may be moved."""

    path: str


def last_export(root: Path, spike_folder: Path) -> Path | None:
    """Tell where a spike's bundle was last written, if it ever was."""
    content = read_if_file(spike_folder / EXPORTED)
    if content is None:
        return None
    return root / decode(_Exported, content, EXPORTED).path


def default_destination(spike: Spike) -> Path:
    """Name the folder to which a spike's evidence goes without --out."""
    return spike.root / "evidence" / spike.task.id


def destination(spike: Spike, out: Path | None) -> Path:
    """Choose the bundle's folder, before any judging. It must be new, empty, or this very spike's bundle."""
    if out:
        path = out.resolve()
    else:
        earlier = last_export(spike.root, spike.folder)
        path = earlier or default_destination(spike)
    require_vacant(path, spike.root, spike.pin_id)
    return path


def export(spike: Spike, path: Path, thin: bool, key: Path | None) -> None:
    """Write the bundle to `path`, unless it is there already as it is wanted, and remember the place.

    A `thin` bundle leaves out the files of the base, the code before the change. `key` is an SSH key to sign it with.
    """
    if key or not _is_up_to_date(spike, path, thin):
        with folder_appearing(path) as folder:
            shutil.copytree(spike.evidence, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
            complete(folder, spike.store, spike.task, thin=thin, key=key)
            _keep_users_files(path, folder)
    remembered = path.relative_to(spike.root) if path.is_relative_to(spike.root) else path
    write_atomically(spike.folder / EXPORTED, encode(_Exported(str(remembered))))


def _is_up_to_date(spike: Spike, path: Path, thin: bool) -> bool:
    """Tell whether `path` holds an intact copy of this spike's evidence, with the base or without it as `thin` asks."""
    try:
        check_sums(path)
        sums = read_sums(path)
    except (BadData, OSError):
        return False
    has_base = sums.pop(BASE_BUNDLE, None) is not None
    if sums != read_sums(spike.evidence):
        return False
    if thin:
        return not has_base
    # A thin bundle that is signed stays thin, since asking again must not strip a signature.
    return has_base or (path / SIGNATURE).exists()


def _keep_users_files(old: Path, new: Path) -> None:
    """Copy over what somebody saved in the bundle that is being replaced. An edited file is kept beside spike's own."""
    try:
        sums = read_sums(old)
    except (BadData, OSError):
        sums = {name: file_digest(new / name) for name in files_under(new)}
    for name in files_under(old):
        if name in (SUMS, SIGNATURE) or _has_digest(old / name, sums.get(name)):
            continue
        copy = new / (f"{name}.edited-{os.urandom(2).hex()}" if name in sums else name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, copy, follow_symlinks=False)


def _has_digest(path: Path, digest: str | None) -> bool:
    return path.is_file() and not path.is_symlink() and file_digest(path) == digest
