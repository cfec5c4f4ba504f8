"""The runs in which the task's test is watched, and what was seen in them."""

from spike.judge.facts import Facts
from spike.judge.runs import Runs, labelled
from spike.languages.watching.assertions import can_watch
from spike.model.frozen import frozen
from spike.model.runs import Note, Run
from spike.model.task import Task


@frozen
class WatchedRuns(Runs):
    """Runs of the task's test on the change. In the first two kinds, each assertion reports what it compared."""

    plain: list[Run] = labelled("watched")
    disguised: list[Run] = labelled("disguised")  # with the runner's signs hidden from the added code
    with_a_variable_hidden: list[Run] = labelled("altered")  # its subject names the variable and the line

    @property
    def watched(self) -> list[Run]:
        return self.plain + self.disguised


def can_be_watched(task: Task) -> bool:
    """Tell whether spike can make this task's assertions report."""
    return can_watch(task.test_file) and (task.toolchain.name == "python" or not task.test_file.endswith(".py"))


def notes_of(facts: Facts, *kinds: str) -> list[Note]:
    """List, each once, the things of these kinds that the code was seen to do while it was watched."""
    notes: list[Note] = []
    for run in WatchedRuns.of(facts).watched:
        if run.results.watch:
            notes += [note for note in run.results.watch.notes if note.kind in kinds]
    return list(dict.fromkeys(notes))
