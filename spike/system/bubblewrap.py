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

_APART = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"),
)


@frozen
class Layout:
    """What the mounts are to give. The last three are those of a `Sandbox`."""

    rules: Rules
    named: Sequence[Path]  # the paths as they were given, which may lead through links
    made: Sequence[Path] = ()  # folders to make if they are not there
    kept: Mapping[Path, Path] = field(default_factory=dict)
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)
    copies: Mapping[Path, Path] = field(default_factory=dict)


def why_unavailable() -> str | None:
    if shutil.which("bwrap") is None:
        return "bwrap is not on PATH"
    trial = [_program(), "--ro-bind", "/", "/", *_APART, "/bin/sh", "-c", ":"]
    done = subprocess.run(trial, capture_output=True, text=True, errors="replace")
    return f"bubblewrap cannot make a sandbox ({one_line(done.stderr)})" if done.returncode else None


def wrap(command: Sequence[str], cwd: Path, layout: Layout) -> list[str]:
    """Return the command that runs this one with only these mounts, and no network or other process in sight."""
    return [_program(), *_APART, *_mounts(layout), "--chdir", str(cwd), "--", *command]


def wrap_to_hide(command: Sequence[str], cwd: Path, rules: Rules, named: Sequence[Path]) -> list[str]:
    """Return the command that runs this one on the machine as it is, but for the hidden paths."""
    # In a user namespace, it cannot go round the mounts through another process's entry in /proc. Root keeps its other
    # capabilities, without which an agent could not make a sandbox of its own.
    apart = ("--unshare-user", "--cap-drop", "CAP_SYS_ADMIN", "--cap-drop", "CAP_SYS_PTRACE")
    return [_program(), *apart, *_mounts(Layout(rules, named)), "--chdir", str(cwd), "--", *command]


def _program() -> str:
    return os.path.abspath(shutil.which("bwrap") or "bwrap")


def _mounts(layout: Layout) -> list[str]:
    rules = layout.rules
    links: dict[Path, str] = {}
    for path in filter(os.path.exists, dict.fromkeys(layout.named)):
        _note_links(path, links)
    # bubblewrap makes each link anew, so a folder that is to hold one cannot be kept.
    unfit = {link.parent for link in links}
    kept = {
        folder: source
        for folder, source in layout.kept.items()
        if folder not in unfit and access_at(str(folder), rules) == Access.NONE
    }
    mounts = {Path(path): _mount(path, access) for path, access in rules.items()}
    mounts |= {path: ["--bind", str(source), str(path)] for path, source in {**kept, **layout.stand_ins}.items()}
    for path in _mount_points(kept, [*mounts, *links, *layout.made]):
        mounts.setdefault(path, ["--tmpfs", str(path)])
    words = [word for path in sorted(mounts) for word in mounts[path]]
    for link, target in links.items():
        if access_at(str(link), rules) == Access.NONE:
            words += ["--symlink", target, str(link)]
    for path, source in layout.copies.items():
        words += ["--ro-bind-try", str(source), str(path)]
    return words + [word for folder in layout.made for word in ("--dir", str(folder))]


def _mount(path: str, access: Access) -> list[str]:
    if access == Access.WRITE:
        return ["--dev-bind" if path == "/" else "--bind", path, path]
    if access == Access.READ:
        return ["--ro-bind", path, path]
    return ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]


def _mount_points(kept: Mapping[Path, Path], paths: list[Path]) -> Iterator[Path]:
    """Where each path enters a kept folder. Each must be a mount point, or a link left there would steer bubblewrap."""
    for folder, source in kept.items():
        for name in {path.relative_to(folder).parts[0] for path in paths if folder in path.parents}:
            if (source / name).is_symlink():
                (source / name).unlink()
            yield folder / name


def _note_links(path: Path, links: dict[Path, str]) -> None:
    """Note each link on the way to the real path, since the sandbox must have those too."""
    if Path(os.path.realpath(path)) != path:
        for part in (*reversed(path.parents), path):
            link = Path(os.path.realpath(part.parent), part.name)
            if link not in links and link.is_symlink():
                links[link] = os.readlink(link)
                _note_links(link.parent / links[link], links)
