"""The commands that run a coding agent, prompt it or install its hooks.

Each imports what it needs only when it runs, so that the other commands start quickly. Their docstrings are the help.
"""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Exit, Hypothesis, Json, NoSandbox, Out, Sign, Thin, with_settings, without_sandbox
from spike.cli.plain import write, write_json
from spike.languages import is_readable
from spike.model.errors import Usage
from spike.model.presets import preset_named
from spike.model.serialization import as_data
from spike.task.settings import Settings

AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="claude, codex, cursor or gemini.", show_default=False)]


def hooks(
    action: Annotated[str, typer.Argument(metavar="install|remove", show_default=False)],
    agent: AgentName,
    wants_json: Json = False,
) -> None:
    """Keep an agent working until the spike would ship, and away from the pinned test."""
    from spike.cli.terminal import say
    from spike.hooks.agents import AGENTS
    from spike.hooks.install import change_hooks

    done = change_hooks(action, agent, Path.cwd())
    if wants_json:
        write_json(as_data(done))
        return
    title = AGENTS[agent].title
    installs = action == "install"
    if done.changed:
        verb = "Installed" if installs else "Removed"
        say(f"{verb} the hooks for {title}: {', '.join(done.changed)}")
    else:
        state = "already installed" if installs else "not installed"
        say(f"The hooks for {title} are {state}; nothing changed.")
    for step in done.todo:
        say(f"Next: {step}")


def hook(
    agent: AgentName,
    event: Annotated[str, typer.Argument(metavar="EVENT", help="stop or pre-tool.", show_default=False)],
) -> None:
    """What an agent's hooks call, with the event as JSON on stdin."""
    from spike.cli.hook import run_hook

    raise Exit(run_hook([agent, event]))


@with_settings("run")
def run(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="TEST... [-- AGENT_CMD...]",
            help="Tests as FILE::NAME. The agent gets the prompt as {prompt}, {prompt_file} or on stdin.",
            show_default=False,
        ),
    ],
    settings: Settings,
    agent: Annotated[
        str | None,
        typer.Option(metavar="PRESET", help="Run claude, codex or gemini, with :MODEL if wanted."),
    ] = None,
    hypothesis: Hypothesis = None,
    out: Out = None,
    sign: Sign = None,
    thin: Thin = False,
    no_sandbox: NoSandbox = False,
    wants_json: Json = False,
) -> None:
    """Start a spike, let an agent work until the deadline, and judge it."""
    from spike.cli import show_verdict, terminal
    from spike.cli.show_run import RunDisplay
    from spike.evidence.bundle.delivery import Delivery
    from spike.publish import announce
    from spike.room.workbench import Withheld
    from spike.session.run import AgentRunRequest, run
    from spike.session.start import StartRequest

    test_count = _count_of_tests(words) if agent is None or "--" in sys.argv else len(words)
    tests = words[:test_count]
    agent_command = words[test_count:]
    if agent is not None and agent_command:
        raise Usage("--agent takes the place of the agent's command; give one of them.")
    if no_sandbox:
        settings = without_sandbox(settings)
    start = StartRequest(tests, hypothesis, settings, withheld=Withheld(hides=not no_sandbox))
    request = AgentRunRequest(start, agent_command if agent is None else preset_named(agent), Delivery(out, sign, thin))
    with terminal.progress() as progress:
        judged = run(request, Path.cwd(), progress, RunDisplay(progress), announce)
    raise Exit(show_verdict.show_judged(judged, wants_json, is_preview=judged.evidence is None))


def _count_of_tests(words: list[str]) -> int:
    """Count the words that name tests. The parser drops the `--` that ends them, so it is looked for in `sys.argv`.

    Without a `--`, only the first word is a test. The same holds if the second word is a program and not a source file,
    as in `spike run TEST my-agent -- x`, since the `--` then belongs to the agent's command.
    """
    if "--" not in sys.argv:
        return 1
    if len(words) > 1 and shutil.which(words[1]) and not is_readable(words[1]):
        return 1
    after_the_dashes = sys.argv[sys.argv.index("--") + 1 :]
    return max(len(words) - len(after_the_dashes), 1)


def prompt(
    name: Annotated[str, typer.Argument(metavar="NAME", help="loop, done, reproduce, visual, verifier or challenger.")],
    wants_json: Json = False,
) -> None:
    """Print a prompt template, filled in for the open spike."""
    from spike.session.prompt import prompt

    filled = prompt(name, Path.cwd())
    if wants_json:
        write_json({"name": name, "prompt": filled})
    else:
        write(filled)
