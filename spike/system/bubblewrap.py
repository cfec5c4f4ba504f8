"""Confining a command with bubblewrap, which gives it namespaces and mounts of its own."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path

from spike.model.frozen import frozen
from spike.model.text import one_line
from spike.system.access import Access, Rules, access_at

_TO_CONFINE = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"),
)
# In a user namespace, a command cannot go round the mounts through another process's entry in /proc. Root keeps its
# other capabilities, without which an agent could not make a sandbox of its own.
_ONLY_TO_HIDE = ("--unshare-user", "--cap-drop", "CAP_SYS_ADMIN", "--cap-drop", "CAP_SYS_PTRACE")


@frozen
class Layout:
    """The file system that a confined command is to find."""

    rules: Rules  # what may be read or written, by real path
    named: Sequence[Path]  # the paths as they were given, which may lead through links
    made: Sequence[Path] = ()  # folders to make if they are not there
    kept: Mapping[Path, Path] = field(default_factory=dict)  # a folder that starts empty -> where it outlasts a run
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)  # a path -> what is found, and written, there instead
    copies: Mapping[Path, Path] = field(default_factory=dict)  # the same, read-only


def why_unavailable() -> str | None:
    """Try to make a sandbox, and say why if that fails."""
    if shutil.which("bwrap") is None:
        return "bwrap is not on PATH"
    command = [_program(), "--ro-bind", "/", "/", *_TO_CONFINE, "/bin/sh", "-c", ":"]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if trial.returncode:
        return f"bubblewrap cannot make a sandbox ({one_line(trial.stderr)})"
    return None


def wrap(command: Sequence[str], cwd: Path, layout: Layout) -> list[str]:
    """Return the command that runs this one with only these mounts, and no network or other process in sight."""
    return [_program(), *_TO_CONFINE, *_layout_options(layout), "--chdir", str(cwd), "--", *command]


def wrap_to_hide(command: Sequence[str], cwd: Path, rules: Rules, named: Sequence[Path]) -> list[str]:
    """Return the command that runs this one on the machine as it is, except that some paths are hidden."""
    return [_program(), *_ONLY_TO_HIDE, *_layout_options(Layout(rules, named)), "--chdir", str(cwd), "--", *command]


def _program() -> str:
    return os.path.abspath(shutil.which("bwrap") or "bwrap")


def _layout_options(layout: Layout) -> list[str]:
    """Return the options that build the layout. bubblewrap carries them out in order."""
    links: dict[Path, str] = {}
    for path in dict.fromkeys(layout.named):
        if os.path.exists(path):
            _note_links(path, links)
    mounts = _mounts(layout, links)
    options = []
    for path in sorted(mounts):  # a folder before what lies in it
        options += mounts[path]
    for link, target in links.items():
        if access_at(str(link), layout.rules) == Access.NONE:  # any other comes with its folder
            options += ["--symlink", target, str(link)]
    for path, source in layout.copies.items():
        options += ["--ro-bind-try", str(source), str(path)]
    for folder in layout.made:
        options += ["--dir", str(folder)]
    return options


def _mounts(layout: Layout, links: Mapping[Path, str]) -> dict[Path, list[str]]:
    """Map each mount point to the option that mounts it."""
    # bubblewrap makes each link anew, so a folder that is to hold one cannot be kept.
    folders_with_links = {link.parent for link in links}
    kept = {
        folder: source
        for folder, source in layout.kept.items()
        if folder not in folders_with_links and access_at(str(folder), layout.rules) == Access.NONE
    }
    mounts = {Path(path): _mount_for(path, access) for path, access in layout.rules.items()}
    for path, source in {**kept, **layout.stand_ins}.items():
        mounts[path] = ["--bind", str(source), str(path)]
    for path in _entrances_to_kept_folders(kept, [*mounts, *links, *layout.made]):
        mounts.setdefault(path, ["--tmpfs", str(path)])
    return mounts


def _mount_for(path: str, access: Access) -> list[str]:
    if access == Access.WRITE:
        return ["--dev-bind" if path == "/" else "--bind", path, path]
    if access == Access.READ:
        return ["--ro-bind", path, path]
    # A hidden path is covered with an empty folder, or with /dev/null.
    if os.path.isdir(path):
        return ["--tmpfs", path]
    return ["--ro-bind", os.devnull, path]


def _entrances_to_kept_folders(kept: Mapping[Path, Path], paths: list[Path]) -> Iterator[Path]:
    """Yield where each path enters a kept folder, and remove a link that an earlier run left there.

    Each entrance must be a mount point, or such a link would steer bubblewrap.
    """
    for folder, source in kept.items():
        for name in {path.relative_to(folder).parts[0] for path in paths if folder in path.parents}:
            if (source / name).is_symlink():
                (source / name).unlink()
            yield folder / name


def _note_links(path: Path, links: dict[Path, str]) -> None:
    """Note each link on the way to the real path, with its target, since the sandbox must have those too."""
    if Path(os.path.realpath(path)) == path:
        return
    for prefix in (*reversed(path.parents), path):
        link = Path(os.path.realpath(prefix.parent), prefix.name)
        if link not in links and link.is_symlink():
            links[link] = os.readlink(link)
            _note_links(link.parent / links[link], links)
