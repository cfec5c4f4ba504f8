"""`examine`: have each check make its runs. Weighing them is the job of `judge`.

The runs are made in a room, a fresh copy of the project. `bench` holds what all rooms share.
"""

from dataclasses import replace
from typing import Any

from spike.judge.check import Check
from spike.judge.checks import CHECKS
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import NotApplicable
from spike.languages.toolchains import ecosystem_of
from spike.model.runs import Run
from spike.model.submission import Submission
from spike.model.task import Task
from spike.model.timebox import with_step_durations
from spike.room.loader import BuildFailed
from spike.room.room import open_room
from spike.room.workbench import Workbench
from spike.system.sandbox import confinement


def examine(
    task: Task, submission: Submission, bench: Workbench, baseline: Run | None = None, recorded: Facts | None = None
) -> Facts:
    """Make every run that a verdict needs, whether a spike, a review, an eval or a replay asks for it.

    `baseline` is what `prepare` saw of the suite on the base, if it ran on this machine. `recorded` holds the facts
    of the bundle that is being replayed.
    """
    # A baseline that only lists the tests is no evidence yet. The suite's check completes it.
    is_baseline_whole = baseline is not None and not baseline.results.listed
    facts = Facts(task, submission, runs=[baseline] if baseline and is_baseline_whole else [])
    if submission.timebox and submission.timebox.abandoned:
        return facts

    packages = ecosystem_of(bench, task.runner, task.folder).toolchain.packages
    with open_room(bench, with_step_durations(task, submission.steps), wait=False) as room:
        exam = Examination(
            facts=replace(facts, packages=packages),
            room=room,
            bench=bench,
            prepared_baseline=baseline,
            replayed=recorded,
        )
        with exam.cleanups:
            for check in CHECKS:
                check.before_the_change(exam)
            for check in CHECKS:
                if not (exam.is_change_broken and check.needs_a_working_change):
                    _observe(check, exam)
        has_confined = room.has_confined or exam.has_confined_elsewhere
        return replace(exam.facts, confinement=confinement() if has_confined else None)


def _observe(check: Check[Any], exam: Examination) -> None:
    """Add what one check observes to the facts. A change that fails to build is a fact too."""
    try:
        observation = check.observe(exam)
    except BuildFailed as failure:
        if failure.is_of_the_base:
            raise
        exam.keep(failure.build)
        exam.is_change_broken = True
        return
    # A record that consists of runs is in the facts already.
    if check.record and not isinstance(observation, NotApplicable):
        exam.facts = replace(exam.facts, observations={**exam.facts.observations, check.record: observation})
