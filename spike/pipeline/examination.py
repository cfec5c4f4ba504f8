"""An examination under way: its room, and the runs so far."""

from dataclasses import dataclass

from spike.model.errors import CannotRun
from spike.model.facts import Facts, Progress, Submission
from spike.model.paths import PRODUCTION
from spike.model.runs import Role, Run
from spike.model.task import Task
from spike.model.text import last_lines
from spike.room.room import Room
from spike.rules.static.python_lines import Lines, lines_to_trace


@dataclass
class Examination:
    task: Task
    submission: Submission
    room: Room
    progress: Progress
    runs: list[Run]

    def unreached(self) -> Lines:
        return lines_to_trace(self.facts().changed(PRODUCTION), [run.results.lines or {} for run in self.runs])

    def facts(self) -> Facts:
        return Facts(self.task, self.submission, self.runs)

    def load_working(self, tree: str) -> None:
        """For a tree whose build has worked before."""
        if (build := self.room.load(tree)) and not build.succeeded:
            message = "The pinned build no longer works here, even where it did before; fix the environment and retry."
            raise CannotRun(message, last_lines(build.output))

    def run(self, role: Role) -> Run:
        return self.keep(self.room.run_tests(role))

    def keep(self, run: Run) -> Run:
        self.runs.append(run)
        return run

    def runs_of(self, role: Role) -> list[Run]:
        return [run for run in self.runs if run.role == role]
