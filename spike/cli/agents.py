"""Declarations of the commands that wire a coding agent in."""

from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Json, finish
from spike.cli.plain import write_json
from spike.model.shape import as_data

AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="claude, codex, cursor or gemini.", show_default=False)]


def hooks(
    action: Annotated[str, typer.Argument(metavar="install|remove", show_default=False)],
    agent: AgentName,
    wants_json: Json = False,
) -> None:
    """Keep an agent working until the spike would ship, and away from the pinned test."""
    from spike.cli.terminal import say
    from spike.hooks.agents import AGENTS
    from spike.hooks.install import wire

    done = wire(action, agent, Path.cwd())
    if wants_json:
        write_json(as_data(done))
        return
    title, installs = AGENTS[agent].title, action == "install"
    if done.changed:
        say(f"{'Installed' if installs else 'Removed'} the hooks for {title}: {', '.join(done.changed)}")
    else:
        say(f"The hooks for {title} are {'already' if installs else 'not'} installed; nothing changed.")
    for step in done.todo:
        say(f"Next: {step}")


def hook(
    agent: AgentName,
    event: Annotated[str, typer.Argument(metavar="EVENT", help="stop or pre-tool.", show_default=False)],
) -> None:
    """What an agent's hooks call, with the event as JSON on stdin."""
    from spike.cli.hook import run_hook

    finish(run_hook([agent, event]))
