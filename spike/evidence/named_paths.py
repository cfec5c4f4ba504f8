"""Finding the names of files and folders that a project's code mentions, and so may use without reading them."""

import re
from contextlib import suppress

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.model.paths import DOCS
from spike.model.task import Task

_PART_OF_A_COMMAND = r"""[^\s/'"=;&|]+"""  # `--data=build/a.db` has the parts `--data`, `build` and `a.db`
_SHORT_STRING = """["'`][^"'`]{1,200}["'`]"""  # with its quotes, as in `"build/a.db"`
_BETWEEN_PARTS_OF_A_STRING = r"[/{}]"  # braces too, as in `"{root}build/a.db"`


def names_in_the_code(store: ObjectStore, task: Task, tree: str) -> set[str]:
    """Collect the parts of whatever the tree's code or the task's commands write as a path."""
    commands = [*task.test_commands(), *task.options.checks]
    names = set(re.findall(_PART_OF_A_COMMAND, " ".join(commands)))
    kinds = task.path_kinds()
    with suppress(GitFailed):  # which is how grep says that it found none
        matches = store.git("grep", "-zIoE", _SHORT_STRING, tree)
        for match in matches.decode(errors="replace").splitlines():
            place, _, quoted = match.partition("\0")
            if kinds.of(place.removeprefix(f"{tree}:")) != DOCS:
                names.update(re.split(_BETWEEN_PARTS_OF_A_STRING, quoted[1:-1]))
    return names
