"""The prompt of a challenger, which is a command, usually a model, that writes counter-tests against a change."""

from collections.abc import Sequence

from spike.checks.counter_tests.files import name_for_a_new_file
from spike.checks.mutation.summary import Survivor
from spike.languages.runners import runner_named
from spike.model.frozen import frozen
from spike.model.limits import KIB
from spike.model.task import Task
from spike.system.templates import render

# Together they leave room within the 128 KiB that one argument of a command may have.
_DIFF_BYTES = 64 * KIB
_TASK_TEXT_BYTES = 24 * KIB
_MOST_HINTS = 20


@frozen
class Places:
    """The paths that the prompt names. The defaults are the variables that hold them."""

    counter_tests: str = "$SPIKE_COUNTER_TESTS"
    diff: str = "$SPIKE_DIFF"
    base: str = "$SPIKE_BASE"
    change: str = "the current folder"
    on_base: str = "on-base"  # the two scripts that run a command on either side
    on_change: str = "on-change"


def challenger_prompt(
    task: Task | None,
    diff: bytes | None,
    places: Places,
    task_text: str = "",
    survivors: Sequence[Survivor] = (),
    unreached: Sequence[str] = (),
) -> str:
    """Fill in the prompt. Without a task and its diff, it refers to the variables that hold them.

    `survivors` are the small mistakes in the change that its tests miss, and `unreached` the added lines that no test
    runs, each as FILE:LINE.
    """
    return render(
        "prompts/challenger.md",
        task=task,
        task_text=_cut(task_text.encode(errors="replace"), _TASK_TEXT_BYTES).strip(),
        diff=None if diff is None else _cut(diff, _DIFF_BYTES),
        diff_is_cut=len(diff or b"") > _DIFF_BYTES,
        places=places,
        file_name=name_for_a_new_file(task.test_file) if task else "",
        folder=runner_named(task.runner).folder_for_new_tests(task) if task else "",
        survivors=survivors[:_MOST_HINTS],
        unreached=unreached[:_MOST_HINTS],
    )


def _cut(content: bytes, most: int) -> str:
    return content[:most].decode(errors="ignore")
