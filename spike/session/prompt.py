"""`spike prompt`, which fills in one of the templates in `templates/prompts/` for the open spike."""

import os
from pathlib import Path

from spike.model.errors import Usage
from spike.model.task import Task
from spike.model.text import suggestion
from spike.session.state import START_ONE, Spike
from spike.system.templates import render

PROMPTS = ("loop", "done", "reproduce", "visual", "verifier", "challenger")
_FOR_CHECKS = ("visual", "verifier")  # these are for a model that a `--check` command asks about the change
_DIFF_CHARACTERS = 200_000


def prompt(name: str, cwd: Path) -> str:
    """Fill in the prompt of this name."""
    if name not in PROMPTS:
        raise Usage(f"There is no prompt {name!r}; {suggestion(name, PROMPTS)}")
    if name == "reproduce":
        return render("prompts/reproduce.md")
    if name == "challenger":
        return _for_challenger(Spike.find(cwd))

    # A `--check` command runs in a fresh copy of the project, where no spike is open, so variables tell it the task.
    diff_file = os.environ.get("SPIKE_DIFF")
    if name in _FOR_CHECKS and diff_file:
        hypothesis = os.environ.get("SPIKE_HYPOTHESIS", "")
        commands = os.environ.get("SPIKE_COMMANDS", "")
        return _for_check(name, hypothesis, commands, Path(diff_file).read_bytes())

    spike = Spike.find(cwd)
    if spike is None or spike.closed:
        raise Usage(f"The {name} prompt is filled in for the open spike, and none is open; {START_ONE}.")
    task = spike.task
    if name in _FOR_CHECKS:
        diff = spike.store.patch(task.base, spike.snapshots.take(), binary=False)
        return _for_check(name, task.hypothesis, "\n".join(task.test_commands()), diff)
    seconds_left = spike.pin.clock.seconds - spike.log.freeze().now.elapsed
    return for_agent(name, task, seconds_left)


def for_agent(name: str, task: Task, seconds_left: float, more: str | None = None) -> str:
    """Fill in a prompt for the agent that does the work. `more` is further text about its task."""
    return render(f"prompts/{name}.md", task=task, seconds_left=seconds_left, more=more)


def _for_challenger(spike: Spike | None) -> str:
    """Give a running challenger its own prompt. Otherwise fill it in for the open spike, if there is one."""
    from spike.checks.counter_tests.prompt import Places, challenger_prompt

    if own_prompt := os.environ.get("SPIKE_PROMPT_FILE"):
        return Path(own_prompt).read_text("utf-8")
    if spike is None or spike.closed:
        return challenger_prompt(None, None, Places())
    diff = spike.store.patch(spike.task.base, spike.snapshots.take(), binary=False)
    return challenger_prompt(spike.task, diff, Places())


def _for_check(name: str, hypothesis: str, commands: str, diff: bytes) -> str:
    diff_text = diff.decode(errors="replace")
    return render(
        f"prompts/{name}.md",
        hypothesis=hypothesis,
        commands=commands,
        artifacts=os.environ.get("SPIKE_ARTIFACTS", "$SPIKE_ARTIFACTS"),
        diff=diff_text[:_DIFF_CHARACTERS],
        diff_is_cut=len(diff_text) > _DIFF_CHARACTERS,
    )
