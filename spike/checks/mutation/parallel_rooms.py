"""Sharing the mutants out among several clean rooms, each of which is a fresh copy of the project.

A mutant is the change with one small mistake put in. Each further room has a process of its own, since the end of a run
ends every child that its process has adopted.
"""

import math
import multiprocessing
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized

from spike.checks.changed_code import new_code
from spike.checks.mutation.mutants import mutants_of, statements_by_fate, undone_hunks
from spike.checks.mutation.mutator import Mutator, NoScore, seconds_for_mutants, traced_suite
from spike.checks.mutation.record import Mutant, MutantResult, MutantResults
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.model.errors import SpikeError
from spike.model.submission import Submission
from spike.model.task import Task
from spike.room.room import open_room
from spike.room.workbench import Workbench


class MutantQueue:
    """The mutants of a change. Helper processes take them in turn from the start, and `finish` joins in."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        self._mutants = mutants_to_try(exam.facts)
        self._unclaimed_numbers: Iterator[int] = iter(
            range(len(self._mutants))
        )  # the numbers that this process is to try
        self._pipes: list[Connection] = []

    def start(self) -> None:
        """Start the helpers, if more than one room may run at a time. They end with the examination."""
        helpers = min(self._exam.bench.rooms_at_a_time - 1, len(self._mutants))
        if helpers:
            self._start_helpers(helpers)

    def finish(self) -> MutantResults | Inconclusive:
        """Try the mutants that are left in the examination's own room, and gather what all the rooms found."""
        try:
            return self._try_the_rest()
        except NoScore as reason:
            return Inconclusive(self._exam.room.masker.text(str(reason)))

    def _start_helpers(self, count: int) -> None:
        exam = self._exam
        context = multiprocessing.get_context("spawn")
        taken = context.Value("i", 0)  # a counter that all the processes share: how many mutants have been taken
        self._unclaimed_numbers = _unclaimed_numbers(taken, len(self._mutants))
        submission = replace(exam.submission, holdout=None)
        bench = exam.bench.for_another_process(exam.room.task)
        for _ in range(count):
            receiving_end, sending_end = context.Pipe(duplex=False)
            helper = context.Process(
                target=_run_helper, args=(self._mutants, exam.room.task, submission, bench, taken, sending_end)
            )
            helper.start()
            sending_end.close()
            exam.cleanups.callback(helper.join)
            exam.cleanups.callback(helper.terminate)
            self._pipes.append(receiving_end)

    def _try_the_rest(self) -> MutantResults:
        exam = self._exam
        mutator = Mutator(exam.room, exam.submission, traced_suite(exam.facts))
        deadline = time.monotonic() + self._seconds_allowed()
        results: dict[int, MutantResult] = {}
        left_out = set()
        for number in self._unclaimed_numbers:
            if time.monotonic() > deadline:
                left_out.add(number)
                continue
            exam.progress(f"Trying wrong versions of the change, {number + 1} of {len(self._mutants)}")
            results[number] = mutator.try_mutant(self._mutants[number])
        for pipe in self._pipes:
            with suppress(EOFError):
                results |= pipe.recv()

        # Whatever a helper took and never answered is tried here, where an error can be shown.
        tried = [
            results.get(number) or mutator.try_mutant(mutant)
            for number, mutant in enumerate(self._mutants)
            if number not in left_out
        ]
        return MutantResults(tried, len(left_out), statements_by_fate(new_code(exam.facts), tried))

    def _seconds_allowed(self) -> float:
        """Limit the time only in a review on this machine, and not if the score decides its verdict."""
        exam = self._exam
        if exam.prepared_baseline and exam.task.tests_from and exam.task.options.min_strength is None:
            return seconds_for_mutants(exam.facts)
        return math.inf


def mutants_to_try(facts: Facts) -> list[Mutant]:
    """Choose the mutants, and the hunks to revert. The seed is stored with the task, so a replay gets the same ones."""
    task = facts.task
    seed = task.base + task.test_sha256
    most = task.options.mutants
    return [*mutants_of(new_code(facts), seed, most), *undone_hunks(new_code(facts), seed, most)]


def _unclaimed_numbers(taken: "Synchronized[int]", count: int) -> Iterator[int]:
    """Yield the numbers below `count` that no other process has taken."""
    while True:
        with taken.get_lock():
            number = taken.value
            taken.value += 1
        if number >= count:
            return
        yield number


def _run_helper(
    mutants: list[Mutant],
    task: Task,
    submission: Submission,
    bench: Workbench,
    taken: "Synchronized[int]",
    pipe: Connection,
) -> None:
    """Be a helper process: try mutants in a room of one's own until none is left, and send back the results."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt, SpikeError, OSError), open_room(bench, task) as room:
        mutator = Mutator(room, submission)
        results = {number: mutator.try_mutant(mutants[number]) for number in _unclaimed_numbers(taken, len(mutants))}
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that the room is removed whole
        pipe.send(results)
