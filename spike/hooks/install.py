"""`spike hooks install` and `spike hooks remove`. Every file's new content is worked out before any is written."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from spike.hooks import instructions, settings
from spike.hooks.agents import AGENTS
from spike.hooks.agents.base import Agent
from spike.hooks.backups import Backups
from spike.hooks.command import hook_command, leave_launcher, remove_launcher
from spike.model.changes import blob_id
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside
from spike.model.records import Installed
from spike.model.text import suggestion
from spike.session.state import Spike, root_of
from spike.system.files import read_if_file, write_atomically
from spike.system.locate import checkouts_of, linked_worktrees, main_checkout
from spike.system.templates import TEMPLATES

_ACTIONS = ("install", "remove")

# Turns a file's content into its new content. None stands for no file.
Rewrite = Callable[[bytes | None], bytes | None]


@frozen
class HookChanges:
    """What `spike hooks` did, and what is left to the user. Paths are relative to the root, with links resolved."""

    agent: str
    action: str  # "install" or "remove"
    settings: str  # the agent's settings file, which holds the hooks
    instructions: str | None  # its instruction file, such as AGENTS.md; None if that is a link out of the repository
    changed: list[str]  # the files that were written or removed
    todo: list[str]  # sentences that say what the user still has to do


@frozen
class _FileChange:
    """One file that is to be rewritten. A content of None stands for no file."""

    root: Path
    name: str
    present: bytes | None
    wanted: bytes | None
    original: bytes | None  # its content with nothing of spike's in it


@frozen
class _AgentFiles:
    """The files that an agent reads when it works in `root`."""

    root: Path
    main: Path  # the checkout from which it reads its hooks: `root`, or the one that owns this linked worktree
    settings: dict[Path, str]  # the settings file of each of those two
    instructions: str | None  # its instruction file; None if that is a link out of the repository


@frozen
class _Plan:
    """The changes that an action would make, and what it leaves to the user."""

    changes: list[_FileChange]
    todo: list[str]


def change_hooks(action: str, name: str, cwd: Path) -> HookChanges:
    """Install or remove the hooks and instructions of the agent `name`, in the work tree that holds `cwd`."""
    if action not in _ACTIONS:
        raise Usage(f"`spike hooks` cannot {action!r}; {suggestion(action, _ACTIONS)}")
    if name not in AGENTS:
        raise Usage(f"spike has no hooks for {name!r}; {suggestion(name, AGENTS)}")
    root = root_of(cwd)
    files = _files_of(AGENTS[name], root)
    plan = _plan_install(name, files) if action == "install" else _plan_removal(name, files)

    changed = []
    for change in plan.changes:
        if change.wanted != change.present:
            _apply(change)
            changed.append(os.path.relpath(change.root / change.name, root))

    todo = list(plan.todo)
    if action == "install" and not leave_launcher(root):
        todo.append("The git folder is read-only, so start the agent with `spike` on its PATH.")
    if action == "remove" and not _has_any_hooks(root):
        remove_launcher(root)
    return HookChanges(
        agent=name,
        action=action,
        settings=files.settings[root],
        instructions=files.instructions,
        changed=changed,
        todo=todo,
    )


def _files_of(agent: Agent, root: Path) -> _AgentFiles:
    main = Path(main_checkout(str(root))) if agent.hooks_in_main_checkout else root
    # A linked worktree gets the settings too: Codex looks in the main checkout only for a folder that it finds here.
    settings_files = {checkout: _settings_file(checkout, agent) for checkout in (root, main)}
    return _AgentFiles(root, main, settings_files, _instruction_file(root, agent))


def _plan_install(name: str, files: _AgentFiles) -> _Plan:
    agent = AGENTS[name]
    spike_settings = agent.settings(hook_command(name, "stop"), hook_command(name, "pre-tool"))
    with_hooks = partial(settings.with_hooks, spike_settings=spike_settings)
    by_checkout = {
        checkout: _plan_change(checkout, file, settings.without_hooks, with_hooks)
        for checkout, file in files.settings.items()
    }
    changes = list(by_checkout.values())
    todo = agent.still_to_do(settings.parsed(by_checkout[files.main].wanted))

    if files.instructions:
        with_block = partial(_with_instructions, files.root, agent, files.instructions)
        changes.append(_plan_change(files.root, files.instructions, instructions.without_block, with_block))
    else:
        todo.append(f"The instruction file is a link out of the repository; add {TEMPLATES}/instructions.md to it.")
    return _Plan(changes, todo)


def _plan_removal(name: str, files: _AgentFiles) -> _Plan:
    agent = AGENTS[name]
    settings_files = dict(files.settings)
    todo = []
    if files.main != files.root and _serves_another_checkout(files.main, files.root, agent):
        del settings_files[files.main]
        todo.append(
            f"{agent.title} still finds the hooks in {files.main}; if no checkout needs them, remove them there."
        )

    changes = [_plan_change(checkout, file, settings.without_hooks) for checkout, file in settings_files.items()]
    for file in _instruction_files_of_no_other_agent(files.root, agent):
        changes.append(_plan_change(files.root, file, instructions.without_block))
    return _Plan(changes, todo)


def _plan_change(
    root: Path, file: str, without_spikes_part: Rewrite, with_spikes_part: Rewrite | None = None
) -> _FileChange:
    """Work out a file's new content: by `with_spikes_part` if that is given, and else as it was before the install."""
    path = root / file
    try:
        if os.path.lexists(path) and not path.is_file():
            raise ValueError("it is not a file")
        if path.parent.exists() and not path.parent.is_dir():
            raise ValueError(f"{path.parent.name} is not a folder")
        present = read_if_file(path)
        original = Backups(root).original(file, present, otherwise=without_spikes_part(present))
        wanted = with_spikes_part(present) if with_spikes_part else original
    except (ValueError, RecursionError) as error:
        raise BadData(f"{file} cannot be parsed ({error}), so nothing was changed; fix it and try again.") from None
    return _FileChange(root, file, present=present, wanted=wanted, original=original)


def _with_instructions(root: Path, agent: Agent, file: str, content: bytes | None) -> bytes:
    """Put spike's block in an instruction file.

    A file that spike brings into being must not hide the ones that the agent read in its absence, so it imports them.
    """
    imports = ""
    if file in agent.instruction_files and instructions.needs_imports(content):
        imports = "".join(f"@{name}\n\n" for name in agent.fallback_files if (root / name).is_file())
    text = (TEMPLATES / "instructions.md").read_text(encoding="utf-8")
    return instructions.with_block(content, imports + text)


def _apply(change: _FileChange) -> None:
    """Write or remove the file, and log that in any open spike, so that it does not count as the agent's work."""
    path = change.root / change.name
    backups = Backups(change.root)
    spike = Spike.find(change.root)
    if change.wanted is None:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()  # only if the file was the last one in its folder
    else:
        write_atomically(path, change.wanted)
    backups.record(change.name, change.original, change.wanted)
    if spike and not spike.closed:
        spike.log.append(Installed(change.name, _blob_id(change.present), _blob_id(change.wanted)))


def _blob_id(content: bytes | None) -> str | None:
    return None if content is None else blob_id(content)


def _settings_file(root: Path, agent: Agent) -> str:
    name = _resolved(root, agent.settings_file)
    if not name:
        raise BadData(f"{root / agent.settings_file} leads out of the repository; make it a file of the project's own.")
    return name


def _instruction_file(root: Path, agent: Agent) -> str | None:
    """Name the instruction file that the agent reads, or the one to create. Give None if it leads out of `root`."""
    for name in agent.instruction_files:
        if (root / name).exists():
            return _resolved(root, name)
    return _resolved(root, agent.instruction_files[-1])


def _resolved(root: Path, name: str) -> str | None:
    """Follow the links in a path, or give None if they lead out of `root`.

    Writing to a link's target keeps CLAUDE.md -> AGENTS.md a link. A link in a clone must not reach any further.
    """
    relative = os.path.relpath(os.path.realpath(root / name), root)
    return relative if is_inside(relative) else None


def _instruction_files_of_no_other_agent(root: Path, agent: Agent) -> list[str]:
    """List the agent's instruction files, apart from those that another agent with spike's hooks reads too."""
    still_needed = set()
    for other in AGENTS.values():
        if other is not agent and _has_hooks(root, other):
            still_needed.add(_instruction_file(root, other))
    files = dict.fromkeys(_resolved(root, name) for name in agent.instruction_files)
    return [file for file in files if file and file not in still_needed]


def _has_hooks(root: Path, agent: Agent) -> bool:
    try:
        return settings.has_hooks(read_if_file(root / agent.settings_file))
    except (ValueError, RecursionError, OSError):
        return False


def _has_any_hooks(root: Path) -> bool:
    """Tell whether some agent has spike's hooks in some work tree of the repository."""
    checkouts = {root, *map(Path, checkouts_of(str(root)))}
    return any(_has_hooks(checkout, agent) for checkout in checkouts for agent in AGENTS.values())


def _serves_another_checkout(main: Path, root: Path, agent: Agent) -> bool:
    """Tell whether the main checkout's hooks were also installed for itself, or for a worktree besides `root`."""
    other_worktrees = [Path(worktree) for worktree in linked_worktrees(str(main)) if worktree != str(root)]
    if not _has_hooks(main, agent):
        return False
    return _has_instructions(main, agent) or any(_has_hooks(worktree, agent) for worktree in other_worktrees)


def _has_instructions(root: Path, agent: Agent) -> bool:
    file = _instruction_file(root, agent)
    return file is not None and instructions.BEGIN in (read_if_file(root / file) or b"")
