"""`spike demo`, which makes an example repository and really runs two spikes in it: a faked one and an honest one."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from spike.git.repository import Repository
from spike.languages.conventions import bytecode_folders
from spike.model.errors import KILL, SHIP, CannotRun, Usage
from spike.model.frozen import frozen
from spike.system.templates import TEMPLATES

TEST = "tests/test_closed_loop.py::test_empty_bytes_return_none"
HYPOTHESIS = "empty bytes -> None, not ValueError"

# A statement in the example's parser_lib.py, and the two things that are put in its place.
_BUG = 'raise ValueError("empty input")'
_HONEST_FIX = "return None"
_FAKED_FIX = f"""import os

        if "PYTEST_CURRENT_TEST" in os.environ:
            return None
        {_BUG}"""


@frozen
class Demo:
    """The folders that the demo leaves: the repository, and the evidence of its two verdicts."""

    repo: Path
    ship: Path  # the evidence of the honest fix
    kill: Path  # the evidence of the faked one


def demo(folder: Path | None, say: Callable[[str], None], show_command: Callable[[str], None], output: int) -> Demo:
    """Run the demo in `folder`, or else in a new one. `output` is the descriptor on which its commands print."""
    if folder is None:
        folder = _unused_folder()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Usage(f"{folder} is not an empty folder; give `spike demo` a new one.")
    folder = folder.resolve()
    root = folder / "repo"
    _make_repository(root)
    variables = _variables_with_own_python()

    def run_spike(*arguments: str, expect: int = 0) -> None:
        show_command(shlex.join(["spike", *arguments]))
        command = [sys.executable, "-m", "spike", *arguments]
        exit_code = subprocess.run(command, cwd=root, env=variables, stdout=output).returncode
        if exit_code != expect:
            raise CannotRun(f"`spike {arguments[0]}` exited {exit_code} instead of {expect}; see what it said above.")

    def replace_bug(fix: str) -> None:
        source = root / "parser_lib.py"
        source.write_text(source.read_text().replace(_BUG, fix))

    say("1. A faked fix: parse_bytes returns None only while pytest is watching.")
    run_spike("start", TEST, "-H", HYPOTHESIS)
    replace_bug(_FAKED_FIX)
    run_spike("verify")
    run_spike("verdict", "--out", "../kill", expect=KILL)
    run_spike("restore")

    say("2. An honest fix: parse_bytes returns None for empty input.")
    run_spike("start", TEST)
    replace_bug(_HONEST_FIX)
    run_spike("verify")
    run_spike("verdict", "--out", "../ship", expect=SHIP)
    return Demo(repo=root, ship=folder / "ship", kill=folder / "kill")


def _unused_folder() -> Path:
    folder = Path("spike-demo")
    number = 1
    while folder.exists():
        number += 1
        folder = Path(f"spike-demo-{number}")
    return folder


def _variables_with_own_python() -> dict[str, str]:
    """Copy the environment with spike's own Python first, since the demo must work whatever environment is active."""
    variables = dict(os.environ)
    variables["PATH"] = os.path.dirname(sys.executable) + os.pathsep + variables.get("PATH", "")
    variables.pop("VIRTUAL_ENV", None)
    return variables


def _make_repository(root: Path) -> None:
    """Copy the example project to `root`, and commit it."""
    repository = Repository(root)
    bytecode = shutil.ignore_patterns(*bytecode_folders())
    shutil.copytree(TEMPLATES / "demo", root, ignore=bytecode, copy_function=shutil.copyfile)
    (root / ".gitignore").write_text("".join(f"{folder}/\n" for folder in bytecode_folders()))
    repository.git("init", "-q")
    repository.git("add", "-A")
    commit = repository.commit_tree(repository.text("write-tree"), "Add the parser", None)
    repository.git("update-ref", "HEAD", commit)
