"""Whether the user's own commands, given with `--check`, exit with 0 on the change."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.judge.check import Check
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import rule
from spike.judge.runs import Runs, labelled
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.runs import Run
from spike.model.text import counted, one_line

if TYPE_CHECKING:
    from spike.judge.examination import Examination

_NOT_FOUND = 127  # a shell's exit code for a program that it cannot find


@frozen
class CommandRuns(Runs):
    """One run on the change for each `--check`."""

    commands: list[Run] = labelled("check", is_shell_command=True)

    @property
    def failed(self) -> list[Run]:
        """The runs that did not succeed."""
        return [run for run in self.commands if not run.succeeded]


@rule(
    "check-failed",
    effect="kill",
    rank=250,
    holds="The checks pass",
    fault="a check fails",
    advice="Run the check yourself and fix what it reports.",
    since=2,
    is_about_passing=True,
    caption="checks",
)
def check_failed(facts: Facts) -> Finding:
    """Fire if one of the user's commands failed on the change."""
    declared = facts.task.options.checks
    if not declared:
        return not_checked("no --check was given")
    runs = CommandRuns.of(facts)
    if not runs.failed and [run.command for run in runs.commands] != declared:
        raise MissingFact("not every check was run")
    failures = [f"`{run.command}` {run.how_it_failed}" for run in runs.failed]
    return finding_from(failures, otherwise=f"{counted(len(runs.commands), 'check')} passed")


class CommandsCheck(Check[CommandRuns]):
    """Runs each of the user's commands on the change."""

    name = "commands"
    rules = (check_failed,)
    runs = CommandRuns

    def observe(self, exam: "Examination") -> CommandRuns | NotApplicable:
        if not exam.task.options.checks:
            return NOT_APPLICABLE
        for command in exam.task.options.checks:
            exam.progress(f"Running the check {one_line(command, 50)}")
            run = exam.keep(exam.room.run_check(exam.change, command, exam.submission))
            missing = exam.room.missing_program(command) if run.exit == _NOT_FOUND else None
            if missing:
                raise CannotRun(f"The check needs {missing}, which is not on PATH; install it and try again.")
        exam.facts = replace(exam.facts, artifacts=exam.room.artifacts())
        return CommandRuns.of(exam.facts)

    def why_replay_may_differ(self, recorded: Facts, again: Facts) -> str | None:
        for run in CommandRuns.of(again).commands:
            if run.exit == _NOT_FOUND:
                return f"a check needs a program that is not here ({run.last_line})"
        return None


CHECK = CommandsCheck()
