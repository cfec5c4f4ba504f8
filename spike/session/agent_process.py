"""The agent's process under `spike run`: its prompt, its environment and its deadline.

The agent is confined by what the spike's workbench (this machine's toolchain, and what runs are kept from) holds: a
full sandbox under --sandbox, or else one that only hides the answers, such as the holdout (hidden tests).
"""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from spike.languages.toolchains import toolchains_of
from spike.model.frozen import frozen
from spike.model.presets import Preset
from spike.session.agent_sandbox import confined_view, view_without_answers
from spike.session.prompt import for_agent
from spike.session.start import Started
from spike.system.agent_output import TRANSCRIPT_BYTES, AgentOutcome
from spike.system.clock import stamp
from spike.system.gateway import gateway
from spike.system.launchers import with_python_first, write_launcher
from spike.system.output import Capture
from spike.system.preset_launch import launch_as_worker
from spike.system.processes import run_command

_TICK_SECONDS = 0.1
_LAST_TICK_SECONDS = 5  # how long the last tick may take
_PLACEHOLDER = r"\{prompt\}|\{prompt_file\}"


@frozen
class AgentCommand:
    """How to start an agent."""

    # A command's words may hold `{prompt}` or `{prompt_file}`. If none does, the prompt comes on stdin.
    agent: list[str] | Preset
    cwd: Path
    more_prompt: str | None  # further text about the task, which is added to spike's own prompt
    exposed: tuple[Path, ...]  # further paths that a sandboxed agent may read
    holdout: str | None  # the path of the hidden tests, which no variable may give away


def run_agent(command: AgentCommand, started: Started, scratch: Path, tick: Callable[[float], None]) -> AgentOutcome:
    """Run an agent until it ends, or the spike's time does.

    Meanwhile another thread calls `tick` with the seconds that are left, and once more at the end.
    """
    spike = started.spike
    bench = started.bench
    stdout = Capture(keep=TRANSCRIPT_BYTES)
    stderr = Capture()
    agent = command.agent
    hosts = list(spike.task.options.allow_hosts)
    home = scratch / "agent-home"  # only some presets have one
    own_variables = {}
    if isinstance(agent, Preset):
        launch = launch_as_worker(agent, bench.sandbox, home, spike.root)
        words, own_variables = launch.words, launch.variables
        hosts += agent.hosts
    else:
        words = agent
    with gateway(hosts if bench.sandbox else ()) as proxy:
        began = spike.log.now()

        def seconds_left() -> float:
            return spike.pin.clock.seconds - stamp(spike.task.started, began).elapsed

        prompt = for_agent("loop", spike.task, seconds_left(), command.more_prompt)
        prompt_file = scratch / "prompt.md"
        prompt_file.write_text(prompt)
        argv = _with_prompt(words, prompt, prompt_file)
        has_no_placeholder = argv == words
        stdin_path = prompt_file if has_no_placeholder else Path(os.devnull)
        variables = _agent_variables(started, scratch / "bin", command.holdout) | own_variables
        exposed = [prompt_file, scratch / "bin", *command.exposed]
        if script := _script_outside_tree(argv, command.cwd, spike.root):
            exposed.append(script)

        with ExitStack() as stack:
            if bench.sandbox:
                sandbox = bench.sandbox.seeing(*exposed).writing(home)
                view = stack.enter_context(confined_view(spike, bench, sandbox, scratch))
                variables |= view.variables
                argv = proxy.wrap(view.sandbox, argv, command.cwd, variables)
            elif bench.hiding:  # a sandbox that only hides the answers
                view = view_without_answers(spike, bench, bench.hiding.seeing(*exposed).writing(home), scratch)
                variables |= view.variables
                argv = view.sandbox.wrap(argv, command.cwd, variables)
            stdin = stack.enter_context(open(stdin_path, "rb"))
            stack.enter_context(_repeating(lambda: tick(seconds_left())))
            finished = run_command(
                argv, command.cwd, variables, stdout, stderr, expired=lambda: seconds_left() <= 0, stdin=stdin
            )
        return AgentOutcome(words, finished, stdout, stderr, proxy.refused())


def _with_prompt(words: list[str], prompt: str, prompt_file: Path) -> list[str]:
    """Fill in the placeholders in one pass, since the prompt itself may hold one."""
    values = {"{prompt}": prompt, "{prompt_file}": str(prompt_file)}
    return [re.sub(_PLACEHOLDER, lambda placeholder: values[placeholder[0]], word) for word in words]


def _script_outside_tree(argv: list[str], cwd: Path, root: Path) -> Path | None:
    """Find the agent's script, as in `python -u ../agent.py`, if a sandbox would not show it anyway."""
    operands = [word for word in argv[1:] if not word.startswith("-")]
    if not operands:
        return None
    path = cwd / operands[0]
    if os.path.isfile(path) and not path.resolve().is_relative_to(root):
        return path
    return None


def _agent_variables(started: Started, programs: Path, holdout: str | None) -> dict[str, str]:
    """Build the agent's environment, with launchers in the folder `programs` first on its PATH.

    The launchers let it run this very spike, and the project's interpreter if one was chosen, without putting spike's
    own environment on its PATH. Any variable whose value is the holdout's path is left out.
    """
    spike = started.spike
    bench = started.bench
    inherited = bench.variables if bench.sandbox else os.environ
    giveaways = (holdout, os.path.abspath(holdout)) if holdout else ()
    variables = {name: value for name, value in inherited.items() if value not in giveaways}

    write_launcher(programs / "spike", [sys.executable, "-P", "-m", "spike"])
    search_path = variables.get("PATH", os.defpath)
    if bench.program:
        search_path = with_python_first(spike.host.program, programs, search_path)
        variables |= toolchains_of(spike.task.runner).import_variables(spike.root, spike.task.toolchain, variables)
    variables["PATH"] = os.pathsep.join([str(programs), search_path])
    return variables


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` again and again from another thread while the block runs, and once more when it has ended."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(_TICK_SECONDS):
            action()
        action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=_LAST_TICK_SECONDS)  # it may be stuck on a terminal that nobody reads
