"""Sharing the mutants out among several clean rooms, each of which is a fresh copy of the project.

A mutant is the change with one small mistake put in. Each further room has a process of its own, since the end of a run
ends every child that its process has adopted.

Rooms that run together can slow each other down, or take each other's ports. So they give each mutant only a first
look, and whatever that leaves in doubt is tried again once they have ended. With --min-strength there is just one room.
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

from spike.checks.changed_code import new_code, new_program_code
from spike.checks.mutation.mutant_runs import NoScore
from spike.checks.mutation.mutants import mutants_of, statements_by_fate, undone_hunks
from spike.checks.mutation.mutator import Mutator, traced_suite
from spike.checks.mutation.record import Mutant, MutantResult, MutantResults
from spike.checks.suite.record import suite_seconds
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.model.changes import Change
from spike.model.errors import SpikeError
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.submission import Submission
from spike.model.task import Task
from spike.room.room import open_room
from spike.room.workbench import Workbench

# Where the clock may leave mutants out, this many are tried however slow they are. Only they can give a warning.
_ALWAYS_TRIED = 3


class MutantQueue:
    """The mutants of a change. Helper processes take them in turn from the start, and `finish` joins in."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        self._mutants = mutants_to_try(exam.facts)
        self._unclaimed_numbers: Iterator[int] = iter(())  # of the mutants that no helper has taken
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
            return self._masked(reason.gap)

    def _start_helpers(self, count: int) -> None:
        exam = self._exam
        context = multiprocessing.get_context("spawn")
        taken = context.Value("i", 0)  # a counter that all the processes share: how many mutants have been taken
        self._unclaimed_numbers = _unclaimed_numbers(taken, len(self._mutants))
        submission = replace(exam.submission, holdout=None, counter_tests={})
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
        deadline = time.monotonic() + (seconds_for_mutants(exam.facts) if self._may_leave_some_out else math.inf)
        first_looks = self._first_looks_beside_the_helpers(deadline)

        # From here on no other room is running, so no control of that time is used again.
        mutator = self._new_mutator()
        tried: list[MutantResult] = []
        cut_short_by = ""
        for number, mutant in enumerate(self._mutants):
            first = first_looks.get(number)
            if first and not mutator.is_in_doubt(first):
                tried.append(first)
                continue
            is_optional = self._is_optional(number, tried)
            if is_optional and (cut_short_by or time.monotonic() > deadline):
                continue
            self._show_progress(number)
            try:
                tried.append(mutator.second_look(mutant, first) if first else mutator.try_mutant(mutant))
            except NoScore as reason:
                if not is_optional:
                    raise
                cut_short_by = self._masked(reason.gap).why
        statements = statements_by_fate(_code_to_mutate(exam.facts), tried)
        return MutantResults(tried, len(self._mutants) - len(tried), statements, cut_short_by)

    def _first_looks_beside_the_helpers(self, deadline: float) -> dict[int, MutantResult]:
        """Join the helpers, if there are any, and wait until they have ended. Returns the results by number."""
        if not self._pipes:
            return {}
        results: dict[int, MutantResult] = {}
        mutator = self._new_mutator()
        with suppress(NoScore):  # another room may be to blame, so that mutant is tried again
            for number in self._unclaimed_numbers:
                if time.monotonic() > deadline:
                    break
                self._show_progress(number)
                results[number] = mutator.first_look(self._mutants[number])
        list(self._unclaimed_numbers)  # takes what is left, so that the helpers stop
        for pipe in self._pipes:
            with suppress(EOFError):
                results |= pipe.recv()
        return results

    @property
    def _may_leave_some_out(self) -> bool:
        """Whether this is a review on this machine, whose verdict the score does not decide."""
        exam = self._exam
        return bool(exam.prepared_baseline) and self._is_only_shown

    @property
    def _is_only_shown(self) -> bool:
        """Whether this is a review without --min-strength, or the replay of one."""
        task = self._exam.task
        return bool(task.tests_from) and task.options.min_strength is None

    def _is_optional(self, number: int, tried: list[MutantResult]) -> bool:
        """Tell whether every row of the verdict is settled without this mutant, by those that were tried before it."""
        if not self._is_only_shown or number < _ALWAYS_TRIED:
            return False
        return self._mutants[number].undoes or any(result.fate != "unbuilt" for result in tried)

    def _new_mutator(self) -> Mutator:
        return Mutator(self._exam.room, self._exam.submission, traced_suite(self._exam.facts))

    def _show_progress(self, number: int) -> None:
        total = len(self._mutants)
        self._exam.progress(f"Trying wrong versions of the change, {total - number} of {total} left")

    def _masked(self, gap: Inconclusive) -> Inconclusive:
        return replace(gap, why=self._exam.room.masker.text(gap.why))


def seconds_for_mutants(facts: Facts) -> float:
    """Allow the mutants a quarter of the suite's time. A quick suite leaves them up to a minute.

    Asking for more mutants than the default raises the time in proportion.
    """
    suite = suite_seconds(facts)
    scale = max(facts.task.options.mutants / DEFAULT_MUTANTS, 1)
    return max(suite / 4, 60 - 2 * suite) * scale


def mutants_to_try(facts: Facts) -> list[Mutant]:
    """Choose the mutants, and the hunks to revert. Every machine, and a replay, gets the same ones."""
    task = facts.task
    seed = task.seed
    most = task.options.mutants
    return [*mutants_of(_code_to_mutate(facts), seed, most), *undone_hunks(_code_to_mutate(facts), seed, most)]


def _code_to_mutate(facts: Facts) -> list[Change]:
    """Leave out what only looks like no part of the program, unless that could let a change past --min-strength."""
    return new_program_code(facts) if facts.task.options.min_strength is None else new_code(facts)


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
    """Be a helper process: give mutants a first look in a room of its own, and send back the results."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt, SpikeError, OSError), open_room(bench, task) as room:
        mutator = Mutator(room, submission)
        results = {number: mutator.first_look(mutants[number]) for number in _unclaimed_numbers(taken, len(mutants))}
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that the room is removed whole
        pipe.send(results)
