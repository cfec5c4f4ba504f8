"""The runs in which the task's test is watched, and what was seen in them.

In a watched run, each assertion reports what it compared, and spike takes notes of what the code does. `Note` lists
their kinds, such as "opened" for a file that the added code read.
"""

from dataclasses import field

from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Note, Run


@frozen
class WatchedRuns(Runs):
    """Runs of the task's test on the change. In the first two kinds, each assertion reports what it compared."""

    plain: list[Run] = labelled("watched")
    disguised: list[Run] = labelled("disguised")  # with whatever gives the runner away hidden from the added code
    with_a_variable_hidden: list[Run] = labelled("altered")  # `run.subject` names the variable and the line

    @property
    def watched(self) -> list[Run]:
        """The runs in which the assertions reported."""
        return self.plain + self.disguised


@frozen
class MissedRuns:
    """Why runs that hide something from the added code could not be made. It is stored only if there are any."""

    gaps: list[Inconclusive] = field(default_factory=list)


def notes_of(facts: Facts, *kinds: str) -> list[Note]:
    """List, each once, the things of these kinds that the code was seen to do while it was watched."""
    notes: list[Note] = []
    for run in WatchedRuns.of(facts).watched:
        if run.results.watch:
            notes += [note for note in run.results.watch.notes if note.kind in kinds]
    return list(dict.fromkeys(notes))
