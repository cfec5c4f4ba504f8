"""`spike hooks install` and `remove`. Every file is worked out before any is written."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike.hooks import instructions, settings
from spike.hooks.agents import AGENTS
from spike.hooks.agents.base import Agent
from spike.hooks.command import own_command
from spike.hooks.receipts import Receipts
from spike.model.changes import blob_id
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside
from spike.model.records import Installed
from spike.model.text import suggestion
from spike.session.state import Spike, root_of
from spike.system.files import read_if_file, write_atomically
from spike.system.locate import git_link
from spike.system.templates import TEMPLATES

Rewrite = Callable[[bytes | None], bytes | None]


@frozen
class Wiring:
    """Paths are relative to the root, with links resolved."""

    agent: str
    action: str
    settings: str
    instructions: str | None  # None where the file is a link out of the repository
    changed: list[str]
    todo: list[str]


@frozen
class _Change:
    name: str
    present: bytes | None
    wanted: bytes | None
    original: bytes | None  # with nothing of spike's in it


def wire(action: str, name: str, cwd: Path) -> Wiring:
    if action not in ("install", "remove"):
        raise Usage(f"`spike hooks` cannot {action!r}; {suggestion(action, ('install', 'remove'))}")
    if name not in AGENTS:
        raise Usage(f"spike has no hooks for {name!r}; {suggestion(name, AGENTS)}")
    agent, root = AGENTS[name], root_of(cwd)
    settings_file, instruction_file = _resolved(root, agent.settings_file), _instruction_file(root, agent)
    if settings_file is None:
        raise BadData(f"{agent.settings_file} leads out of the repository; make it a file of the project's own.")
    receipts = Receipts(_git_dir(root))

    def change(file: str, take_out: Rewrite, put_in: Rewrite | None = None) -> _Change:
        with _readable(root, file):
            present = read_if_file(root / file)
            original = receipts.original(file, present, otherwise=take_out(present))
            return _Change(file, present, put_in(present) if put_in else original, original)

    todo = []
    if action == "install":
        ours = agent.settings(*(f"{own_command()} hook {name} {event}" for event in ("stop", "pre-tool")))
        text = (TEMPLATES / "instructions.md").read_text(encoding="utf-8")
        changes = [change(settings_file, settings.without_hooks, lambda old: settings.with_hooks(old, ours))]
        todo = agent.still_to_do(settings.parsed(changes[0].wanted))
        if instruction_file:
            changes.append(
                change(instruction_file, instructions.without_block, lambda old: instructions.with_block(old, text))
            )
        else:
            todo.append(f"The instruction file is a link out of the repository; add {TEMPLATES}/instructions.md to it.")
    else:
        changes = [change(settings_file, settings.without_hooks)]
        changes += [change(file, instructions.without_block) for file in _read_by_no_other(root, agent)]
    changes = [change for change in changes if change.wanted != change.present]
    _apply(root, changes, receipts)
    return Wiring(name, action, settings_file, instruction_file, [change.name for change in changes], todo)


def _apply(root: Path, changes: list[_Change], receipts: Receipts) -> None:
    spike = Spike.find(root)
    for change in changes:
        path = root / change.name
        if change.wanted is None:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
        else:
            write_atomically(path, change.wanted)
        if change.wanted is None or change.wanted == change.original:
            receipts.drop(change.name)
        else:
            receipts.keep(change.name, change.original, change.wanted)
        if spike and not spike.closed:
            spike.log.append(Installed(change.name, _blob_id(change.present), _blob_id(change.wanted)))


@contextmanager
def _readable(root: Path, name: str) -> Iterator[None]:
    path = root / name
    try:
        if os.path.lexists(path) and not path.is_file():
            raise ValueError("it is not a file")
        if path.parent.exists() and not path.parent.is_dir():
            raise ValueError(f"{path.parent.name} is not a folder")
        yield
    except (ValueError, RecursionError) as error:
        raise BadData(f"{name} cannot be parsed ({error}), so nothing was changed; fix it and try again.") from None


def _resolved(root: Path, name: str) -> str | None:
    """Writing to the link's target keeps CLAUDE.md -> AGENTS.md a link. A clone's link must not reach any further."""
    relative = os.path.relpath(os.path.realpath(root / name), root)
    return relative if is_inside(relative) else None


def _instruction_file(root: Path, agent: Agent) -> str | None:
    names = agent.instruction_files
    return _resolved(root, next((name for name in names if (root / name).exists()), names[-1]))


def _read_by_no_other(root: Path, agent: Agent) -> list[str]:
    others = (other for other in AGENTS.values() if other is not agent and _is_wired(root, other))
    needed = {_instruction_file(root, other) for other in others}
    own = dict.fromkeys(_resolved(root, name) for name in agent.instruction_files)
    return [name for name in own if name and name not in needed]


def _is_wired(root: Path, agent: Agent) -> bool:
    try:
        return settings.has_hooks(read_if_file(root / agent.settings_file))
    except (ValueError, RecursionError, OSError):
        return False


def _git_dir(root: Path) -> Path:
    link = os.fsdecode(git_link(str(root / ".git")))
    return root / (link.removeprefix("gitdir:").strip() or ".git")


def _blob_id(content: bytes | None) -> str | None:
    return None if content is None else blob_id(content)
